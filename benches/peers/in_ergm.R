# Does the job in the current folder with ergm.
suppressMessages(library(ergm))
job <- jsonlite::fromJSON("job.json")
nodes <- read.csv("nodes.csv")
ties <- read.csv("ties.csv") + 1
first_mode <- if (is.null(job$first_mode)) FALSE else job$first_mode
net <- network.initialize(nrow(nodes), directed = job$directed, bipartite = first_mode)
add.edges(net, ties$tail, ties$head)
for (name in names(nodes)) set.vertex.attribute(net, name, nodes[[name]])
model <- as.formula(paste("net ~", job$formula))
constraints <- as.formula(paste("~", if (is.null(job$constraints)) "." else job$constraints))
invisible(simulate(net ~ edges, coef = -9, control = control.simulate.formula(MCMC.burnin = 1)))
counts <- list()
if (!is.null(job$counts)) {
  suppressMessages(library(ergm.count))
  set.edge.attribute(net, "count", job$counts)
  counts <- list(response = "count", reference = as.formula(paste("~", job$reference)))
}
set.seed(job$seed)

seconds <- system.time(values <- switch(job$task,
  simulate = unclass(as.matrix(simulate(
    model, coef = job$coef, nsim = job$draws, constraints = constraints, output = "stats",
    control = control.simulate.formula(MCMC.burnin = 0, MCMC.interval = job$interval)
  ))),
  fit = coef(do.call(ergm, c(counts, list(
    formula = model, constraints = constraints, estimate = toupper(job$method),
    eval.loglik = job$loglik
  )))),
  gof = {
    gof(model, coef = job$coef, constraints = constraints, control = control.gof.formula(
      nsim = job$draws, MCMC.burnin = job$interval, MCMC.interval = job$interval
    ))
    numeric()
  }
))[["elapsed"]]
result <- list(seconds = jsonlite::unbox(seconds), values = unname(values))
writeLines(jsonlite::toJSON(result, digits = NA), "result.json")
