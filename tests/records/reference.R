# Makes reference.csv (synthetic) and reference.json. Run in this folder: Rscript reference.R
suppressMessages({library(survey); library(mice); library(jsonlite)})
set.seed(7)
n <- 300
d <- data.frame(stratum = rep(1:5, each = 60), psu = rep(1:6, 50), w = round(runif(n, 1, 4), 1),
                x = round(rnorm(n), 2), g = sample(c("a", "b", "c"), n, TRUE))
d$u <- round(d$x + (d$g == "b") + rnorm(n), 2)
d$v <- round(d$u - d$x / 2 + rnorm(n), 2)
d$y <- rbinom(n, 1, plogis(d$x - 0.5 + (d$g == "c")))
full <- d
d$y[runif(n) < plogis(d$x - 1)] <- NA
d$u[runif(n) < plogis(d$x - 1)] <- NA
d$v[runif(n) < 0.2] <- NA
write.csv(d, "reference.csv", row.names = FALSE, na = "", quote = FALSE)

out <- list(versions = sapply(c("survey", "mice", "naniar", "nnet", "pROC", "cluster"),
                              function(p) as.character(packageVersion(p)), simplify = FALSE))
known <- !is.na(d$y)
design <- subset(svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE), known)
out$mean <- c(coef(svymean(~y, design)), SE(svymean(~y, design)))
out$by <- unname(as.matrix(svyby(~y, ~g, design, svymean)[, 2:3]))
fit <- svyglm(y ~ x + g, design, family = quasibinomial, control = list(epsilon = 1e-13))
out$glm <- unname(cbind(coef(fit), SE(fit)))

# Weighting, with the sandwich of the stacked equations by numerical derivatives.
X <- model.matrix(~ x + g, d)
response <- glm(known ~ x + g, binomial, d)
p <- fitted(response)
y0 <- ifelse(known, d$y, 0)
equations <- function(t) {
  q <- drop(plogis(X %*% t[-1]))
  cbind(known / q * (y0 - t[1]), X * (known - q))
}
at <- c(weighted.mean(y0, known / p), coef(response))
slope <- sapply(1:5, function(j) {
  h <- 1e-6 * (1:5 == j)
  colSums(equations(at + h) - equations(at - h)) / 2e-6
})
out$ipw <- c(at[1], sqrt(n * var(equations(at) %*% t(solve(slope)))[1, 1]))
risk <- predict(glm(y ~ x + g, binomial, d), d, type = "response")
phi <- risk + known / p * (y0 - risk)
out$aipw <- c(mean(phi), sd(phi) / sqrt(n))

out$pool <- unclass(pool.scalar(c(1.2, 1.9, 1.4, 0.8), c(0.3, 0.2, 0.4, 0.3), n = 40, k = 2))[c("qbar", "t", "df", "fmi")]
out$little <- as.list(naniar::mcar_test(d[c("x", "u", "v")]))
classes <- nnet::multinom(factor(g) ~ x + w, d, trace = FALSE, reltol = 1e-14)
out$multinomial <- unname(fitted(classes)[1:5, ])
out$hand_till <- as.numeric(pROC::multiclass.roc(factor(d$g), fitted(classes))$auc)
out$wilson <- prop.test(7, 40, correct = FALSE)$conf.int[1:2]
out$clopper_pearson <- binom.test(7, 40)$conf.int[1:2]

small <- transform(d[c("x", "g", "u", "v")], g = factor(g))
gower <- as.matrix(cluster::daisy(small, "gower"))
donors <- which(!is.na(d$u))
out$knn <- sapply(which(is.na(d$u)), function(i) {
  away <- gower[i, donors]
  mean(d$u[donors[away <= sort(away)[5] + 1e-6]])
})
for (method in c("pmm", "norm")) {
  imputed <- mice(transform(small, y = factor(d$y)), m = 200, maxit = 10, printFlag = FALSE,
                  defaultMethod = c(method, "logreg", "polyreg", "polr"))
  means <- sapply(complete(imputed, "all"), function(t) c(mean(t$u), mean(t$v), mean(t$y == 1)))
  out[[method]] <- list(mean = rowMeans(means), sd = apply(means, 1, sd))
}
write_json(out, "reference.json", digits = 12, auto_unbox = TRUE)
