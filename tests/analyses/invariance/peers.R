# Writes peers.json. Run from the project's root: Rscript tests/analyses/invariance/peers.R
suppressMessages({library(lavaan); library(semTools)})
data <- read.csv("examples/holzinger.csv")
model <- "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
items <- paste0("x", 1:9)
kinds <- list(character(0), "loadings", c("loadings", "intercepts"), c("loadings", "intercepts", "residuals"))

chain <- function(fits) {
  differences <- sapply(seq_along(fits)[-1], function(i) lavTestLRT(fits[[i - 1]], fits[[i]])[2, "Chisq diff"])
  list(chisq = sapply(fits, fitMeasures, "chisq"), df = sapply(fits, fitMeasures, "df"), chisq_diff = differences)
}
steps <- function(data, ...) lapply(kinds, function(kind) cfa(model, data, group = "school", group.equal = kind, ...))

plain <- steps(data)
incomplete <- data
for (j in 1:9) incomplete[(seq_len(301) + 3 * j) %% 17 == 0, items[j]] <- NA
partial <- cfa(model, data, group = "school", group.equal = kinds[[3]], group.partial = c("x3~1", "x7~1"))
means <- subset(parameterEstimates(partial), op == "~1" & group == 2 & !lhs %in% items)

ordinal <- data
for (item in items) ordinal[[item]] <- findInterval(rank(data[[item]], ties.method = "first"), c(70, 150, 230))
wu <- function(kind, parameterization = "delta") {
  measEq.syntax(model, data = ordinal, ordered = items, group = "school", group.equal = kind, ID.fac = "std.lv",
                ID.cat = "Wu.Estabrook.2016", parameterization = parameterization, return.fit = TRUE)
}
order <- c("thresholds", "loadings", "intercepts", "residuals")

found <- list(
  source = paste("lavaan", packageVersion("lavaan"), "and semTools", packageVersion("semTools")),
  intercept_scores = tail(lavTestScore(plain[[3]])$uni$X2, 9),
  loading_scores = lavTestScore(plain[[2]])$uni$X2,
  means = list(est = means$est, se = means$se),
  mlm = chain(steps(data, estimator = "MLM")),
  mlr_incomplete = chain(steps(incomplete, estimator = "MLR", missing = "ml")),
  ordinal = chain(lapply(0:3, function(k) wu(if (k) order[1:k] else ""))),
  ordinal_strict = chain(lapply(3:4, function(k) wu(order[1:k], "theta")))
)
jsonlite::write_json(found, "tests/analyses/invariance/peers.json", digits = 6, auto_unbox = TRUE, pretty = TRUE)
