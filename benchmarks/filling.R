# The R side of filling.py: Rscript filling.R METHOD M ITERATIONS IN.csv OUT.csv
# Writes the filled tables one under another, and prints the CPU seconds of the imputation alone.
given <- commandArgs(TRUE)
table <- read.csv(given[4], na.strings = "", stringsAsFactors = TRUE, check.names = FALSE)
package <- c(pmm = "mice", missforest = "missForest", knn = "VIM")[[given[1]]]
suppressMessages(library(package, character.only = TRUE))
set.seed(1)
time <- system.time(filled <- suppressWarnings(switch(given[1],
  pmm = complete(mice(table, m = as.integer(given[2]), maxit = as.integer(given[3]),
                      method = "pmm", printFlag = FALSE), "long")[names(table)],
  missforest = missForest(table, num.threads = 1)$ximp,
  knn = kNN(table, k = 5, imp_var = FALSE)
)))
write.csv(filled, given[5], row.names = FALSE)
cat("\n", package, as.character(packageVersion(package)), time[[1]] + time[[2]], "\n")
