# Writes glmnet_step.json, R's answers on synthetic data. Run in this folder: Rscript glmnet_step.R
library(glmnet)
set.seed(1)
glmnet.control(fdev = 0, devmax = 1)

case <- function(n, p, forced) {
  x <- matrix(rnorm(n * p), n) + 0.8 * rnorm(n)
  x <- signif(sweep(x, 2, 10^(seq_len(p) %% 3), "*"), 5)
  y <- round(drop(scale(x)[, 2:6] %*% c(1, -0.8, 0.5, 0.3, 0.2)) + rnorm(n), 3)
  fold <- sample(rep(1:10, length.out = n))
  weights <- replace(rep(1, p), forced, 0)
  fit <- glmnet(x, y, penalty.factor = weights, thresh = 1e-20, maxit = 1e8)
  cv <- cv.glmnet(x, y, lambda = fit$lambda, foldid = fold, penalty.factor = weights,
                  thresh = 1e-20, maxit = 1e8)
  lasso <- which(fit$beta[, cv$index[1]] != 0)
  frame <- data.frame(x, y)
  backward <- function(k) {
    start <- lm(reformulate(names(frame)[lasso], "y"), frame)
    lowest <- reformulate(c("1", names(frame)[forced]))
    end <- step(start, scope = list(lower = lowest), direction = "backward", k = k, trace = 0)
    I(match(attr(terms(end), "term.labels"), names(frame)) - 1)
  }
  shown <- seq(1, 100, by = 3)
  list(
    x = x, y = y, fold = fold, forced = I(forced - 1),
    # glmnet rescales the weights to sum to p.
    alphas = fit$lambda * p / sum(weights), best = cv$index[1] - 1, shown = shown - 1,
    path = t(as.matrix(fit$beta))[shown, ], lasso = I(unname(lasso) - 1),
    step = list("2" = backward(2), "6" = backward(6))
  )
}

cases <- list(tall = case(60, 12, integer()), forced = case(50, 14, c(1, 9)),
              wide = case(36, 40, integer()))
jsonlite::write_json(cases, "glmnet_step.json", digits = I(9), auto_unbox = TRUE)
