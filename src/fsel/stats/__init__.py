"""Sample statistics: moments, EM, polychoric correlations and their asymptotic covariance Γ."""
