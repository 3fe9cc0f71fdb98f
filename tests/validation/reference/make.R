# Writes R's Wilcoxon p-values for synthetic paired differences. Run from this folder.
set.seed(1)
cases <- list()
for (n in c(6, 20, 49, 50, 120)) for (digits in c(6, 1, 0)) {
  d <- round(rnorm(n, 0.4, 1.5), digits)
  cases[[length(cases) + 1]] <- list(differences = d, p = suppressWarnings(wilcox.test(d)$p.value))
}
jsonlite::write_json(cases, "wilcoxon.json", digits = 12, auto_unbox = TRUE)
