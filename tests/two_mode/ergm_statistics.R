# Writes ergm_statistics.json: ergm's statistics of one small two-mode network. Run it in this folder.
suppressMessages(library(ergm))
rows <- c("1101000", "1110000", "0101100", "0000000", "1101010", "0010000", "0111100", "1000000", "1100010")
incidence <- do.call(rbind, lapply(strsplit(rows, ""), as.integer))
nodes <- list(
  g = strsplit("abacbabcabbaabdb", "")[[1]], h = strsplit("uvvuuvuvvyxxyxyx", "")[[1]],
  x = c(3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 1, 2)
)
with_nodes <- function(net) {
  for (name in names(nodes)) set.vertex.attribute(net, name, nodes[[name]])
  net
}
two_mode <- with_nodes(network(incidence, bipartite = 9, directed = FALSE, matrix.type = "bipartite"))
square <- as.matrix(two_mode, matrix.type = "adjacency", expand.bipartite = TRUE)
undirected <- with_nodes(network(square, directed = FALSE))
square[10:11, ] <- 0
directed <- with_nodes(network(square))

each_mode <- function(terms) c(gsub("#", 1, gsub("@", 2, terms)), gsub("#", 2, gsub("@", 1, terms)))
terms <- list(
  two_mode = c(each_mode(c(
    "b#degree(0:3)", "b#degree(1:2, by='g')", "b#degree(2:3, by='g', levels=-1)", "b#concurrent",
    "b#concurrent(by='g')", "b#degrange(1, 3)", "b#degrange(c(1, 2), c(3, Inf), by='g')",
    "b#mindegree(1:3)", "b#star(1:3)", "b#star(2:3, attr='g')", "b#starmix(2, 'g')",
    "b#starmix(2, 'g', diff=FALSE)", "gwb#degree(0.5, TRUE)", "gwb#degree(0.5, TRUE, attr='g')",
    "gwb#degree", "b#dsp(0:3)", "gwb#dsp(0.7, fixed=TRUE)", "gwb#dsp", "b#cov('x')", "b#cov(~x^2)",
    "b#cov(~x-mean(x))", "b#factor('g')", "b#factor('h', levels=TRUE)", "b#factor(c('g', 'h'))",
    "b#sociality", "b#sociality(nodes=2:3)", "b#nodematch('g')", "b#nodematch('g', diff=TRUE)",
    "b#nodematch('g', levels=1)", "b#nodematch('g', alpha=0.5)", "b#nodematch('g', alpha=0)",
    "b#nodematch('g', beta=0.5)", "b#nodematch('g', beta=0)", "b#nodematch('g', diff=TRUE, beta=0.3)",
    "b#nodematch('g', byb@attr='h')", "b#nodematch('g', diff=TRUE, byb@attr='h')",
    "b#nodematch('g', alpha=0.5, byb@attr='h')", "b#nodematch('g', beta=0.5, byb@attr='h')",
    "b#factordistinct('g')", "b#factordistinct('g', levels=-1)", "b#covrange('x')", "b#covrange(~x/3)",
    "b#twostar('g')", "b#twostar('g', 'h')", "b#twostar('g', 'g', b#levels=-1, b@levels=c(3, 1))",
    "b#twostar('g', 'h', levels2=c(4, 2))", "b#twostar('h', 'g', base=2:3)"
  )),
  "edges + density + meandeg + isolates + concurrent + concurrentties + twopath + degree1.5",
  "degree(0:2)", "kstar(2:3)", "degree(1, by='g')", "nodematch('g')", "nodematch('g', diff=TRUE)",
  "nodefactor('g')", "nodecov('x') + absdiff('x') + smalldiff('x', 2)", "absdiffcat('x')",
  "diff('x')", "diff('x', dir='b2-b1', sign.action='posonly')", "diff('x', pow=0, dir='b1-b2')",
  "diff('x', pow=2)", "diff('x', pow=3)", "nodemix('g')", "nodemix('h', levels2=TRUE)",
  "nodemix('g', b1levels=1:2, b2levels=-1)", "nodemix('h', levels2=matrix(c(TRUE, FALSE, TRUE, TRUE), 2))",
  "sociality", "dsp(0:2)", "nsp(0:2)", "gwdsp(0.5, TRUE)", "gwnsp(0.5, TRUE)", "cycle(c(4, 6))",
  "triadcensus", "balance + opentriad"),
  undirected = c(
    "degree(1:2, by='g')", "concurrent(by='g')", "gwdegree(0.5, TRUE, attr='g')",
    "degrange(1, 3, by='g')", "degrange(2, by='g', levels=1)"
  ),
  directed = c(
    "mutual(same='g')", "mutual(same='g', diff=TRUE)", "mutual(same='g', levels=2)",
    "idegree(0:2, by='g')", "odegree(0:2, by='g')", "idegrange(1, 3, by='g')", "odegrange(2, by='g')",
    "gwidegree(0.5, TRUE, attr='g')", "gwodegree(0.5, TRUE, attr='g')"
  )
)
json <- function(x) jsonlite::toJSON(x, digits = NA, auto_unbox = TRUE)
lines <- unlist(lapply(names(terms), function(kind) sapply(terms[[kind]], function(term) {
  json(list(kind, term, as.list(summary(as.formula(paste(kind, "~", term))))))
})))
writeLines(c(
  sprintf('{"incidence": %s, "nodes": %s, "statistics": [', json(incidence), json(nodes)),
  paste(lines, collapse = ",\n"), "]}"
), "ergm_statistics.json")
