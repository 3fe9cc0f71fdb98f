# Writes prediction.json, from synthetic data: Rscript prediction.R
suppressMessages({library(smcfcs); library(glmnet); library(e1071); library(pROC)})
set.seed(8)
n <- 300
z <- rnorm(n)
group <- sample(c("a", "b", "c"), n, TRUE)
x <- 0.4 * z + 0.5 * (group == "c") + rnorm(n)
d <- data.frame(
  x, z, u = rnorm(n), v = rnorm(n), group,
  y = rbinom(n, 1, plogis(-0.5 + x - 0.6 * z + 0.7 * (group == "b"))),
  curved = x + 0.5 * x^2 - 0.5 * z + rnorm(n),
  first = x + rnorm(n, 0, 0.6), second = x + rnorm(n, 0, 0.6), biased = 1 + 0.8 * x + rnorm(n, 0, 0.6)
)
d[sapply(d, is.double)] <- round(d[sapply(d, is.double)], 2)
d$second[151:n] <- NA
d$validated <- ifelse(runif(n) < 0.3 + 0.2 * d$y, d$x, NA)
d$holed <- ifelse(runif(n) < 0.25, NA, d$group)

pooled <- function(imputed, formula, family) {
  fits <- lapply(imputed$impDatasets, function(own) glm(formula, family, own))
  estimates <- sapply(fits, coef)
  between <- apply(estimates, 1, var)
  list(estimate = rowMeans(estimates), between = between, m = length(fits),
       within = rowMeans(sapply(fits, function(fit) diag(vcov(fit)))))
}
quietly <- function(call) { capture.output(value <- suppressWarnings(call)); value }

table <- with(d, data.frame(y, x = validated, z, group = factor(holed), biased))
uses <- matrix(0, 5, 5)
uses[2, 3:5] <- uses[4, c(2, 3, 5)] <- 1
validation <- quietly(smcfcs(table, "logistic", "y ~ x + z + group", c("", "norm", "", "mlogit", ""), uses, 30, 15))

table <- with(d, data.frame(curved, x = NA_real_, z, first, second))
readings <- matrix(0, 5, 5)
readings[2, 4:5] <- 1
replicates <- quietly(smcfcs(table, "lm", "curved ~ x + z + I(x^2)", c("", "latnorm", "", "", ""),
                             m = 30, numit = 20, errorProneMatrix = readings))

numbers <- as.matrix(d[c("x", "z", "u", "v", "first")])
bayes <- with(d, data.frame(validated, z, holed = factor(holed)))
three <- predict(naiveBayes(d[c("x", "z")], factor(d$group)), d, "raw")
jsonlite::write_json(list(
  data = as.list(d),
  validation = pooled(validation, y ~ x + z + group, binomial),
  replicates = pooled(replicates, curved ~ x + z + I(x^2), gaussian),
  glm = summary(glm(y ~ first * z + group, binomial, d))$coefficients[, 1:2],
  lasso = as.vector(coef(glmnet(numbers, d$y, "binomial", lambda = 0.03, thresh = 1e-12))),
  step = as.list(coef(step(glm(y ~ x + z + u + v + first, binomial, d), trace = 0))),
  bayes = predict(naiveBayes(bayes, factor(d$y), laplace = 1), bayes[1:40, ], "raw")[, 2],
  hand_till = as.numeric(multiclass.roc(d$group, three)$auc),
  delong = as.numeric(ci.auc(d$y, d$x, quiet = TRUE))
), "prediction.json", digits = 8, na = "null", auto_unbox = TRUE)
