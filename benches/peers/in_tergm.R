# Does the panel job in the current folder with tergm.
suppressMessages(library(tergm))
job <- jsonlite::fromJSON("job.json")
nodes <- read.csv("nodes.csv")
ties <- read.csv("ties.csv") + 1
wave <- function(own) {
  net <- network.initialize(nrow(nodes), directed = job$directed)
  add.edges(net, own$tail, own$head)
  for (name in names(nodes)) set.vertex.attribute(net, name, nodes[[name]])
  net
}
waves <- unname(lapply(split(ties, ties$wave), wave))
tiny <- network.initialize(4, directed = FALSE)
invisible(simulate(tiny ~ Form(~edges) + Persist(~edges), coef = c(0, 0), dynamic = TRUE))
set.seed(job$seed)

seconds <- system.time(values <- switch(job$task,
  tergm = coef(tergm(
    as.formula(paste("waves ~", job$formula)), estimate = "CMLE", eval.loglik = FALSE
  )),
  dynamic = as.numeric(simulate(
    as.formula(paste("waves[[1]] ~", job$formula)), coef = job$coef, dynamic = TRUE,
    time.slices = job$steps, monitor = ~edges, output = "stats"
  ))
))[["elapsed"]]
result <- list(seconds = jsonlite::unbox(seconds), values = unname(values))
writeLines(jsonlite::toJSON(result, digits = NA), "result.json")
