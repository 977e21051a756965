# Vuong's tests from lavaan's casewise log-likelihoods, scores and information, for test_comparison.py.
# Run from the project's root: Rscript tests/analyses/compare/vuong_reference.R
library(lavaan)
data <- read.csv("examples/holzinger.csv")
base <- "visual =~ x1 + x2 + x3\ntextual =~ x4 + x5 + x6\nspeed =~ x7 + x8 + x9\n"
fits <- lapply(c("x7 ~~ x8", "visual =~ x9\nx3 ~~ x5"), function(extra)
  cfa(paste0(base, extra), data, information = "observed"))
gains <- lavInspect(fits[[2]], "loglik.casewise") - lavInspect(fits[[1]], "loglik.casewise")
spread <- sum((gains - mean(gains))^2)
scores <- cbind(lavScores(fits[[1]]), lavScores(fits[[2]]))
bread <- lav_matrix_bdiag(vcov(fits[[1]]), -vcov(fits[[2]]))
weights <- Re(eigen(crossprod(scores) %*% bread)$values)^2
imhof <- Vectorize(function(u)
  sin(sum(atan(weights * u)) / 2 - spread * u / 2) / (u * prod((1 + (weights * u)^2)^0.25)))
tail <- 0.5 + integrate(imhof, 0, 500, subdivisions = 100000, rel.tol = 1e-10)$value / pi
cat("VUONG_Z, VUONG_P =", sum(gains) / sqrt(spread), ",", tail, "\n")
