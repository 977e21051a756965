"""One model's fit in a word: by the test, by the indices allowing for the sample's size, and by local misfit."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array, Mask, correlations
from fsel.algebra.ram import observed_moments
from fsel.comparison.criteria import GOOD_FIT, HIGHER_IS_BETTER, passes
from fsel.diagnostics import listing
from fsel.estimators.base import Estimation

_ACCEPTABLE = {"cfi": 0.90, "rmsea": 0.08, "srmr": 0.10}
_LARGE_RESIDUAL, _NOTABLE_RESIDUAL = 0.20, 0.15
_SPLIT = 0.035
"""The mean residual correlation, in residual SDs, at which a factor's items form two clusters."""
_IMPRECISE = 0.10
"""An upper limit of RMSEA beyond this leaves poor fit open (MacCallum, Browne and Sugawara 1996)."""


class FitVerdict(NamedTuple):
    word: str
    """good, acceptable, flawed in part, uncertain, poor, not testable or unknown"""
    text: str


def fit_verdict(fit: Estimation) -> FitVerdict:
    measures = {name: float(value[0]) for name, value in fit.estimator.headline(fit.measures).items()}
    if measures["df"] <= 0:
        return FitVerdict("not testable", "With 0 degrees of freedom the data cannot contradict the model.")
    if np.isnan(measures["pvalue"]):
        return FitVerdict("unknown", "The test could not be computed: see the warnings.")
    fair = _allowing_for_size(fit, measures)
    rejected, short, poor = fair["pvalue"] < 0.05, _missed(fair, GOOD_FIT), _missed(fair, _ACCEPTABLE)
    test = f"The χ² test {'rejects' if rejected else 'does not reject'} exact fit."
    if (rejected, short, poor) != (
        measures["pvalue"] < 0.05,
        _missed(measures, GOOD_FIT),
        _missed(measures, _ACCEPTABLE),
    ):
        values = listing(f"{name.upper()} is {fair[name]:.3f}" for name in _ACCEPTABLE)
        test = f"Allowing for the sizes of the sample and the model, {values}. So corrected, t{test[1:]}"
    flaws, largest = _local_misfit(fit)
    if poor:
        advice = "--modindices and --residuals show where." if rejected else "The sample may be too small to tell."
        return FitVerdict(
            "poor" if rejected else "uncertain",
            " ".join([test, f"By the usual cut-offs, {listing(poor)}.", *flaws, advice]),
        )
    overall = (
        f"Short of the usual cut-offs for good fit: {listing(short)}."
        if short
        else "CFI, RMSEA and SRMR meet the usual cut-offs."
    )
    if flaws:
        return FitVerdict("flawed in part", " ".join([test, overall, *flaws]))
    if not short and (
        largest >= _LARGE_RESIDUAL
        or (not rejected and measures["rmsea_ci_upper"] > _IMPRECISE and largest > _IMPRECISE)
    ):
        return FitVerdict(
            "uncertain",
            f"{test} {overall} But a residual correlation is {largest:.2f}, and the sample is too "
            "small to tell if that is chance.",
        )
    return FitVerdict("acceptable" if short else "good", f"{test} {overall}")


def _missed(measures: Mapping[str, float], cutoffs: Mapping[str, float]) -> list[str]:
    missed = (
        name
        for name in _ACCEPTABLE
        if not np.isnan(measures[name]) and not passes(name, np.array(measures[name]), cutoffs[name])
    )
    return [
        f"{name.upper()} is {'below' if name in HIGHER_IS_BETTER else 'above'} {cutoffs[name]:.2f}" for name in missed
    ]


def _allowing_for_size(fit: Estimation, measures: Mapping[str, float]) -> dict[str, float]:
    """χ² by the factor of Yuan, Tian and Yanagihara (2015), and SRMR less what sampling alone adds to it."""
    model, n, df = fit.solution.model, fit.solution.moments.n.mean(), measures["df"]
    chisq, fair = float(fit.measures["chisq"][0]), dict(measures)
    misfit = measures["rmsea"] ** 2 * df * n
    if fit.estimator.has_likelihood:
        factor = max(0.5, (n - 2.381 - 0.361 * len(model.observed) - 0.006 * model.npar / model.table.groups) / (n - 1))
        left = max(0.0, misfit - (1 - factor) * chisq)
        fair |= {"rmsea": np.sqrt(left / (df * n)), "cfi": 1 - (1 - measures["cfi"]) * left / (misfit or 1)}
        misfit, chisq = left, factor * chisq
        if "chisq_shift" not in measures:  # a shifted test does not reject too often as it is
            fair["pvalue"] = float(special.chdtrc(df, factor * measures["chisq"]))
    else:
        chisq = measures["chisq"]
    return fair | {"srmr": measures["srmr"] * np.sqrt(min(1.0, misfit / (chisq or 1)))}


def _local_misfit(fit: Estimation) -> tuple[list[str], float]:
    """Flaws that chance does not explain, in words, and the largest residual correlation."""
    model, moments, flaws, largest = fit.solution.model, fit.solution.moments, [], 0.0
    implied = correlations(observed_moments(model.layout, fit.solution.values[0])[1])
    residuals = np.nan_to_num(correlations(moments.cov[0]) - implied) * ~moments.unseen[0]
    for group, (own, n) in enumerate(zip(residuals, moments.n[0], strict=True)):
        error, where = _inflation(fit) / np.sqrt(n), fit.sample.where(group)
        one, other = np.unravel_index(np.abs(own).argmax(), own.shape)
        size, chance = abs(own[one, other]), -special.ndtri(0.01 / residuals.size) * error
        largest = max(largest, size)
        if size > max(_NOTABLE_RESIDUAL, chance):
            flaws.append(
                f"The model misses the correlation of {model.observed[one]} and "
                f"{model.observed[other]}{where} by {size:.2f}."
            )
        for factor, names in model.table.roles.indicators.items():
            items = [model.observed.index(name) for name in names if name in model.observed]
            if (
                len(items) > 3
                and (clusters := _clusters(own[np.ix_(items, items)], implied[group][np.ix_(items, items)], error))
                is not None
            ):
                parts = (
                    listing((model.observed[item] for item in np.array(items)[clusters == side]), 6)
                    for side in (True, False)
                )
                flaws.append(
                    f"The items of {factor}{where} form two clusters, which may be two factors: {'; '.join(parts)}."
                )
    return flaws[:3], float(largest)


def _inflation(fit: Estimation) -> float:
    """How much more a correlation varies than it would with complete, normal data."""
    answered = fit.solution.moments.answered[0].mean() / fit.solution.moments.n.mean()
    ratio = fit.measures.get("chisq_scaling_factor", [1.0])[0]
    return float(np.sqrt(np.fmax(1.8 if fit.estimator.for_ordered else ratio, 1)) / answered)


def _clusters(residuals: Array, implied: Array, error: float) -> Mask | None:
    """The signs of the residuals' first eigenvector, if its eigenvalue is well beyond chance."""
    unique = np.sqrt(np.clip(1 - np.abs(implied - np.eye(len(implied))).sum(0) / (len(implied) - 1), 0.2, 1))
    values, vectors = np.linalg.eigh(residuals / np.outer(unique, unique))
    signs = vectors[:, -1] * vectors[0, -1] > 0
    clear = values[-1] - 2 * np.sqrt(len(implied) - 2) * error > _SPLIT * len(implied)
    return signs if clear and min(signs.sum(), (~signs).sum()) > 1 else None
