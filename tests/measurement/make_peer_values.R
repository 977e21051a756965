# Writes peer_values.json. Run from this folder with lavaan 0.7-2 and psych: Rscript make_peer_values.R
library(lavaan)
raw <- read.csv("../../examples/holzinger.csv")
items <- paste0("x", 1:9)
m3 <- "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9"
block <- 'efa("b")*f1 + efa("b")*f2 + efa("b")*f3 =~ x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9'
incomplete <- raw
for (j in 1:9) incomplete[seq(j, 301, by = 10 + j), items[j]] <- NA
ordinal <- raw
ordinal[items] <- lapply(raw[items], function(x) as.integer(x > median(x)) + as.integer(x > quantile(x, 0.8)))
shown <- c(1:9, 297:301)

scored <- function(fit, method) {
  scores <- lavPredict(fit, method = method, assemble = TRUE)
  unname(as.matrix(as.data.frame(scores)[shown, lavNames(fit, "lv")]))
}
both <- function(fit) list(regression = scored(fit, "regression"), bartlett = scored(fit, "Bartlett"))
errors <- function(fit, method) as.vector(attr(lavPredict(fit, method = method, se = "standard"), "se")[[1]][1, ])

plain <- sem(m3, raw)
omega <- sem(paste(
  "visual =~ x1 + a*x2 + b*x3; textual =~ x4 + x5 + x6; speed =~ x7 + x8 + x9",
  "visual ~~ v*visual; x1 ~~ e1*x1; x2 ~~ e2*x2; x3 ~~ e3*x3",
  "logit := log((1 + a + b)^2 * v / (e1 + e2 + e3))",
  sep = "\n"
), raw)
categorical <- sem(m3, ordinal, ordered = items)
alpha <- psych::alpha(raw[items[4:6]])
values <- list(
  plain = both(plain),
  incomplete = both(sem(m3, incomplete, missing = "ml")),
  groups = both(sem(m3, raw, group = "school", group.equal = c("loadings", "intercepts"))),
  esem = both(sem(block, raw)),
  ordinal = list(regression = scored(categorical, "EBM")),
  se = list(regression = errors(plain, "regression"), bartlett = errors(plain, "Bartlett")),
  omega = plogis(unlist(subset(parameterEstimates(omega), lhs == "logit")[c("est", "ci.lower", "ci.upper")])),
  categorical_omega = as.numeric(unlist(semTools::compRelSEM(categorical, obs.var = FALSE))),
  alpha = c(alpha$total$raw_alpha, unlist(alpha$feldt[c("lower.ci", "upper.ci")])),
  item_total = alpha$item.stats$r.drop,
  alpha_if_dropped = alpha$alpha.drop$raw_alpha,
  ordinal_alpha = psych::alpha(unclass(lavCor(ordinal[items[4:6]], ordered = items[4:6])))$total$raw_alpha,
  skew = psych::skew(raw[items], type = 1),
  kmo = psych::KMO(raw[items])$MSA,
  item_kmo = psych::KMO(raw[items])$MSAi,
  bartlett = psych::cortest.bartlett(cor(raw[items]), 301)$chisq,
  mardia = semTools::mardiaKurtosis(raw[items])[["b2d"]] * (301 / 300)^2  # its covariances have divisor n - 1
)
writeLines(jsonlite::toJSON(values, digits = 6, auto_unbox = TRUE), "peer_values.json")
