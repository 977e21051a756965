# Makes lavaan_values.json. Run from the project's root: Rscript tests/estimators/ml/make_lavaan_values.R
library(lavaan)

m3 <- "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9\n"
case <- function(model, data = "holzinger", incomplete = NULL, ...) {
  list(model = model, data = data, incomplete = I(as.character(incomplete)), options = list(...))
}
cases <- list(
  cfa = case(m3),
  higher_order = case(paste0(m3, "g =~ visual + textual + speed"), std_lv = TRUE),
  bifactor = case("g =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9",
                  orthogonal = TRUE),
  mimic = case(paste0(m3, "visual + speed ~ sex + ageyr\nx3 ~ sex"), meanstructure = TRUE),
  sem = case(paste(readLines("examples/democracy.fa"), collapse = "\n"), "democracy"),
  feedback = case("x4 ~ x9 + x5\nx9 ~ x4 + x8 + x1\nx4 ~~ x9"),
  growth = case("i =~ 1*y1 + 1*y3 + 1*y5 + 1*y7\ns =~ 0*y1 + 0*y3 + 1*y5 + 1*y7\ni + s ~ x1", "democracy", growth = TRUE),
  constraints = case(paste0("visual =~ NA*x1 + a*x1 + b*x2 + c*x3\ntextual =~ x4 + d*x5 + e*x6\n",
                            "a + b + c == 3\nd*e == 1\nratio := a / exp(b)")),
  fiml = case(m3, incomplete = c("x2", "x5", "x6", "x9")),
  fiml_covariates = case("f =~ x4 + x5 + x6\nf ~ x1 + x9", incomplete = c("x1", "x5", "x9")),
  groups = case(m3, group = "school", group_equal = c("loadings", "intercepts"))
)

measures <- c("npar", "chisq", "df", "pvalue", "baseline.chisq", "baseline.df", "cfi", "tli", "logl",
              "unrestricted.logl", "aic", "bic", "bic2", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper",
              "rmsea.pvalue", "srmr")

results <- lapply(cases, function(one) {
  data <- read.csv(sprintf("examples/%s.csv", one$data))
  # The k-th column in `incomplete` loses every row whose number is a multiple of k + 4.
  for (k in seq_along(one$incomplete)) data[seq_len(nrow(data)) %% (k + 4) == 0, one$incomplete[k]] <- NA
  options <- one$options[names(one$options) != "growth"]
  names(options) <- gsub("_", ".", names(options))
  if (length(one$incomplete)) options$missing <- "ml.x"
  fit <- do.call(if (isTRUE(one$options$growth)) "growth" else "sem",
                 c(list(one$model, data, bad.marker.crit = 0), options))
  stopifnot(lavInspect(fit, "converged"))
  rows <- parameterEstimates(fit)
  std <- standardizedSolution(fit)
  if (is.null(rows$group)) rows$group <- ifelse(rows$op == ":=", 0, 1)
  rows <- cbind(rows[c("lhs", "op", "rhs", "group", "est", "se")], std_all = std$est.std, std_se = std$se)
  values <- as.list(fitMeasures(fit, measures))
  names(values) <- sub("bic2", "abic", gsub(".", "_", measures, fixed = TRUE))
  # With incomplete in covariates, lavaan's baseline fixes their moments at other values than its model does.
  if (length(intersect(one$incomplete, lavNames(fit, "ov.x")))) values$baseline_chisq <- NULL
  indices <- modindices(fit, sort. = TRUE)
  # A covariate's moments are fixed, so freeing one, or a path into it, changes what is fitted.
  indices <- indices[!(indices$lhs %in% lavNames(fit, "ov.x")), ]
  if (is.null(indices$group)) indices$group <- 1
  c(one, list(measures = values, parameters = rows,
              modindices = head(indices[c("lhs", "op", "rhs", "group", "mi", "epc")], 5)))
})

json <- jsonlite::toJSON(c(list(lavaan = as.character(packageVersion("lavaan"))), results),
                         dataframe = "columns", auto_unbox = TRUE, digits = I(8), na = "null")
writeLines(gsub('("[a-z_]+":\\{"(model|npar|lhs)")', "\n\\1", json), "tests/estimators/ml/lavaan_values.json")
