"""Bayesian estimation. `target.make_target` joins a model, data and priors; `run.sample` gives its `Posterior`."""
