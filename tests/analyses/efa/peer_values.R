# Writes peer_values.json. Run from the project's root: Rscript tests/analyses/efa/peer_values.R
suppressMessages({library(psych); library(GPArotation); library(lavaan)})
set.seed(1)
data <- read.csv("examples/holzinger.csv")[paste0("x", 1:9)]
r <- cor(data)
arranged <- function(loadings) {
  loadings <- unclass(loadings)
  loadings <- sweep(loadings, 2, sign(colSums(loadings)), "*")
  unname(loadings[, order(-colSums(loadings^2))])
}
ml <- factanal(data, 3, rotation = "none", control = list(opt = list(factr = 10)))
a <- unclass(ml$loadings)
axes <- function(...) arranged(fa(r, 3, rotate = "none", min.err = 1e-12, ...)$loadings)
target <- ifelse(diag(3)[rep(1:3, each = 3), ] == 1, NA, 0)
rotated <- function(f, ...) arranged(f(a, ..., eps = 1e-7, maxit = 1e4, randomStarts = 30)$loadings)
values <- list(
  methods = list(
    ml = arranged(a), pc = arranged(principal(r, 3, rotate = "none")$loadings), pf = axes(fm = "pa", max.iter = 1),
    ipf = axes(fm = "pa", max.iter = 1e4), uls = axes(fm = "pa", max.iter = 1e4),
    alpha = axes(fm = "alpha", max.iter = 1e4)
  ),
  rotations = list(
    varimax = rotated(Varimax, normalize = TRUE), quartimax = rotated(quartimax, normalize = TRUE),
    equamax = rotated(cfT, kappa = 3 / 18, normalize = TRUE), parsimax = rotated(cfT, kappa = 2 / 10, normalize = TRUE),
    oblimin = rotated(quartimin), geomin = rotated(geominQ, delta = 0.01), target = rotated(targetQ, Target = target)
  ),
  bartlett = unname(ml$STATISTIC),
  measures = as.list(fitMeasures(efa(data, 3, output = "lavaan"), c("npar", "chisq", "df", "cfi", "tli", "rmsea", "srmr", "aic", "bic"))),
  map = vss(r, 4, n.obs = 301, plot = FALSE)$map
)
jsonlite::write_json(values, "tests/analyses/efa/peer_values.json", digits = 7, auto_unbox = TRUE)
