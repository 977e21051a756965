# Writes lavaan_values.json. Run from this folder with lavaan 0.7-2: Rscript make_lavaan_values.R
library(lavaan)
raw <- read.csv("../../examples/holzinger.csv")
items <- paste0("x", 1:9)
block <- 'efa("b")*f1 + efa("b")*f2 + efa("b")*f3 =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9'
mixed <- 'efa("b")*f1 + efa("b")*f2 =~ x1 + x2 + x3 + x4 + x5 + x6\nspeed =~ x7 + x8 + x9\nspeed ~ f1 + f2'
mimic <- paste(block, "f1 + f2 + f3 ~ ageyr + sex", sep = "\n")
zeros <- kronecker(diag(3), rep(1, 3))
target <- list(target = 0 * zeros, target_mask = 1 - zeros)
ordinal <- raw
ordinal[items] <- lapply(raw[items], function(x) as.integer(x > median(x)) + as.integer(x > quantile(x, 0.8)))

# lavaan's two kinds of standard error differ after an oblique rotation; those by the delta method are stored.
case <- function(model, data = raw, more = list(), errors = "delta", starts = 0, steps = 150, ...) {
  set.seed(1)
  fit <- sem(model, data, rotation.se = errors, rotation.args = c(list(gpa_tol = 1e-7, max_iter = steps, rstarts = starts), more), ...)
  rows <- parameterEstimates(fit)
  if (is.null(rows$group)) rows$group <- 1
  rows <- rows[rows$op %in% c("=~", "~", "~~", "~1"), c("lhs", "op", "rhs", "group", "est", "se")]
  list(measures = as.list(unclass(fitMeasures(fit, c("chisq", "df")))), parameters = as.list(rows))
}

values <- list(
  geomin = case(block, starts = 15),
  epsilon = case(block, more = list(geomin_epsilon = 0.5)),
  oblimin = case(block, rotation = "oblimin"),
  orthogonal = case(block, more = list(orthogonal = TRUE), errors = "bordered"),
  varimax = case(block, rotation = "varimax"),
  target = case(block, rotation = "pst", more = target),
  mixed = case(mixed),
  mimic = case(mimic, rotation = "oblimin", steps = 1500),
  mlm = case(block, estimator = "MLM", rotation = "oblimin"),
  scalar = case(block, group = "school", group.equal = c("loadings", "intercepts"), rotation = "oblimin"),
  ordinal = case(block, ordinal, ordered = items, rotation = "varimax", errors = "bordered")
)
writeLines(jsonlite::toJSON(values, digits = 6, auto_unbox = TRUE), "lavaan_values.json")
