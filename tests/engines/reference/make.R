# Writes the outside references for the engine tests. All data here are synthetic except `bcg`,
# the BCG vaccine trials of Colditz et al. (1994) as shipped with metafor.
# Run from this folder: Rscript make.R
suppressMessages({library(rjags); library(metafor); library(jsonlite)})
members <- read.csv("../../../gbdimpute/reference/tables/members.csv", na.strings = "")
set.seed(1)
cluster <- as.integer(factor(members$who_subregion))
x <- round(matrix(rnorm(194 * 2), 194), 3)
truth <- 1 + x %*% c(0.6, -0.4) + rnorm(14, 0, 0.9)[cluster] + rnorm(194, 0, 0.7)
rate <- signif(exp(truth[, 1]), 5)

code <- "model {
  for (i in 1:194) { y[i] ~ dnorm(u[cluster[i]] + use * inprod(x[i, ], b), pow(sigma, -2)) }
  for (g in 1:14) { u[g] ~ dnorm(a, pow(tau, -2)) }
  for (j in 1:2) { b[j] ~ dnorm(0, 1e-6) }
  a ~ dnorm(0, 1e-6); sigma ~ dunif(0, 10); tau ~ dt(0, 1, 1) T(0, )
}"
long_run <- function(n, method) {
  seen <- sort(sample(194, n))
  y <- replace(rep(NA, 194), seen, log(rate[seen]))
  starts <- lapply(1:4, function(k) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = k, a = 1))
  data <- list(y = y, x = x, cluster = cluster, use = as.integer(method == "mixed"))
  model <- jags.model(textConnection(code), data, starts, n.chains = 4, quiet = TRUE)
  update(model, 5000, progress.bar = "none")
  asked <- setdiff(1:194, seen)[seq(1, 194 - n, length.out = 30)]
  draws <- as.matrix(coda.samples(model, sprintf("y[%d]", asked), 100000, progress.bar = "none"))
  quantiles <- t(apply(draws[, sprintf("y[%d]", asked)], 2, quantile, c(0.025, 0.5, 0.975)))
  list(method = method, seen = members$iso3[seen], asked = members$iso3[asked],
       quantiles = unname(quantiles))
}
runs <- list(long_run(110, "random"), long_run(110, "mixed"), long_run(12, "random"), long_run(12, "mixed"))
write_json(list(iso3 = members$iso3, x = x, rate = rate, runs = runs), "jags.json",
           digits = 6, auto_unbox = TRUE)

bcg <- escalc("RR", ai = tpos, bi = tneg, ci = cpos, di = cneg, data = dat.bcg)
summary_of <- function(fit, ...) {
  list(tau = sqrt(fit$tau2), b = I(coef(fit)), se = I(fit$se),
       blup = blup(fit)$pred, blup_se = blup(fit)$se, new = with(unclass(predict(fit, ...)), c(pred, pi.lb, pi.ub)))
}
write_json(list(y = c(bcg$yi), v = bcg$vi, latitude = bcg$ablat,
                plain = summary_of(rma(yi, vi, data = bcg)),
                moderated = summary_of(rma(yi, vi, mods = ~ablat, data = bcg), newmods = 30)),
           "metafor.json", digits = 10, auto_unbox = TRUE)
