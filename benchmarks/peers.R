# The paper's validation as its own tools run it: the median, random and mixed methods, each
# refitted for every held-out country, with the covariates selected again in each fold.
# Rscript peers.R jags|lme4 TABLE.csv OUT.csv
arguments <- commandArgs(TRUE)
suppressMessages({library(glmnet); if (arguments[1] == "jags") library(rjags) else library(lme4)})
data <- read.csv(arguments[2])
x <- as.matrix(data[grep("^x[0-9]+$", names(data))])
y <- log(data$value)
cluster <- as.integer(factor(data$who_subregion))
set.seed(1)

choose <- function(i) {
  beta <- coef(cv.glmnet(x[-i, ], y[-i], nfolds = 10), s = "lambda.min")[-1, 1]
  frame <- data.frame(y = y[-i], x[-i, beta != 0, drop = FALSE])
  attr(terms(step(lm(y ~ ., frame), k = 6, trace = 0)), "term.labels")
}
by_jags <- function(i, columns) {
  fixed <- if (length(columns)) "+ inprod(x[i, ], b)" else ""
  slopes <- if (length(columns)) sprintf("for (j in 1:%d) { b[j] ~ dnorm(0, 1e-6) }", length(columns)) else ""
  code <- sprintf("model {
    for (i in 1:%d) { y[i] ~ dnorm(u[cluster[i]] %s, pow(sigma, -2)) }
    for (g in 1:%d) { u[g] ~ dnorm(a, pow(tau, -2)) }
    a ~ dnorm(0, 1e-6); sigma ~ dunif(0, 10); tau ~ dt(0, 1, 1) T(0, ); %s }",
    length(y), fixed, max(cluster), slopes)
  given <- list(y = replace(y, i, NA), cluster = cluster)
  if (length(columns)) given$x <- x[, columns, drop = FALSE]
  # The paper's two chains of 20,000, of which the first 15,000 are discarded.
  model <- jags.model(textConnection(code), given, n.chains = 2, n.adapt = 1000, quiet = TRUE)
  update(model, 14000, progress.bar = "none")
  median(as.matrix(coda.samples(model, sprintf("y[%d]", i), 5000, progress.bar = "none")))
}
by_lme4 <- function(i, columns) {
  frame <- data.frame(y = y, cluster = cluster, x)
  fit <- suppressMessages(lmer(reformulate(c(columns, "(1 | cluster)"), "y"), frame[-i, ]))
  predict(fit, frame[i, ], allow.new.levels = TRUE)
}
by_median <- function(i) {
  rule <- function(rows) {
    peers <- rows[data$gems_cluster[rows] == data$gems_cluster[i]]
    median(data$value[if (length(peers)) peers else rows])
  }
  others <- seq_along(y)[-i]
  quantile(replicate(1000, rule(sample(others, replace = TRUE))), c(0.025, 0.975))
  log(rule(others))
}
fit <- if (arguments[1] == "jags") by_jags else by_lme4
predicted <- t(sapply(seq_along(y), function(i) c(by_median(i), fit(i, NULL), fit(i, choose(i)))))
errors <- colMeans(abs(predicted - y))
write.csv(data.frame(model = c("median", "random", "mixed"), mae_log = errors), arguments[3], row.names = FALSE)
