# Writes statnet.rda, the R objects that test_interchange.py reads.
library(network)

friends <- network.initialize(4, directed = TRUE)
network.vertex.names(friends) <- c("Jos\u00e9", "b", "c", "d")
friends %v% "age" <- c(7, NA, 9, 8)
friends %v% "club" <- c("x", "y", NA, "x")
add.edges(friends, c(4, 1, 3), c(1, 2, 1))
friends %e% "times" <- c(1, 2, 5)
delete.edges(friends, 1)
friends[2, 3] <- NA
friends %n% "km" <- matrix(1:16, 4)

clubs <- network(matrix(c(1, 0, 0, 1, 1, 0), 2), bipartite = 2, directed = FALSE)
adjacency <- matrix(c(0, 1, 0, 0), 2, dimnames = list(c("p", "q"), c("p", "q")))
ties <- data.frame(from = "q", to = factor("p"))
save(friends, clubs, adjacency, ties, file = "statnet.rda")
