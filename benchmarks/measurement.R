# smcfcs on the table of measurement.py: Rscript measurement.R DATA OUT M
suppressMessages(library(smcfcs))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
m <- as.integer(arguments[3])

impute <- function(design, sweeps) {
  if (design == "validation") {
    data <- table[c("y", "x", "z", "biased")]
    uses <- matrix(0, 4, 4)
    uses[2, c(3, 4)] <- uses[3, c(2, 4)] <- 1
    return(smcfcs(data, "logistic", "y ~ x + z", c("", "norm", "norm", ""), uses, m, sweeps))
  }
  data <- transform(table[c("y", "x", "z", "first", "second")], x = NA_real_)
  readings <- matrix(0, 5, 5)
  readings[2, 4:5] <- 1
  smcfcs(data, "logistic", "y ~ x + z", c("", "latnorm", "norm", "", ""),
         m = m, numit = sweeps, errorProneMatrix = readings)
}

set.seed(1)
results <- NULL
for (design in c("validation", "replicates")) for (sweeps in c(10, 40)) {
  seconds <- system.time({
    capture.output(tables <- suppressWarnings(impute(design, sweeps))$impDatasets)
    fits <- lapply(tables, function(own) glm(y ~ x + z, binomial, own))
  })
  estimates <- sapply(fits, coef)
  within <- rowMeans(sapply(fits, function(fit) diag(vcov(fit))))
  between <- apply(estimates, 1, var)
  results <- rbind(results, data.frame(
    design, sweeps, term = c("intercept", "x", "z"), estimate = rowMeans(estimates),
    se = sqrt(within + (1 + 1 / m) * between), mc_error = sqrt(between / m),
    seconds = sum(seconds[1:2])
  ))
}
write.csv(results, arguments[2], row.names = FALSE)
