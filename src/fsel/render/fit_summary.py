"""The fit measures of one model, and the verdict that the usual cut-offs give."""

from fsel.diagnostics import listing
from fsel.estimators.base import Estimator
from fsel.render.document import Json
from fsel.render.numerals import number, p_equals

_CUTOFFS = {"cfi": (0.95, 0.90), "rmsea": (0.06, 0.08), "srmr": (0.08, 0.10)}
"""For good fit (Hu and Bentler 1999), and for acceptable fit."""


def verdict(measures: Json) -> tuple[str, str]:
    """One word, and the reasons for it."""
    if measures["df"] <= 0:
        return "not testable", "With 0 degrees of freedom the data cannot contradict the model."
    if measures["pvalue"] is None:
        return "unknown", "The test could not be computed: see the warnings."
    rejected = measures["pvalue"] < 0.05
    test = "The χ² test rejects exact fit." if rejected else "The χ² test does not reject exact fit."
    short, poor = _missed(measures, 0), _missed(measures, 1)
    if poor:
        word = "poor" if rejected else "uncertain"
        advice = "--modindices and --residuals show where." if rejected else "The sample may be too small to tell."
        return word, f"{test} By the usual cut-offs, {listing(poor)}. {advice}"
    if short:
        return "acceptable", f"{test} Short of the usual cut-offs for good fit: {listing(short)}."
    return "good", f"{test} CFI, RMSEA and SRMR meet the usual cut-offs."


def _missed(measures: Json, level: int) -> list[str]:
    missed = []
    for name, cutoffs in _CUTOFFS.items():
        value, cutoff = measures.get(name), cutoffs[level]
        if value is not None and (value < cutoff if name == "cfi" else value > cutoff):
            missed.append(f"{name.upper()} is {'below' if name == 'cfi' else 'above'} {cutoff:.2f}")
    return missed


def measure_lines(m: Json) -> list[str]:
    test = f"χ² = {number(m['chisq'])} on {m['df']} df" + (f", {p_equals(m['pvalue'])}" if m["df"] > 0 else "")
    limits = f"(90% CI {number(m['rmsea_ci_lower'])} to {number(m['rmsea_ci_upper'])})"
    criteria = {"logl": "log-likelihood", "aic": "AIC", "bic": "BIC", "abic": "aBIC"}
    return [
        f"{test}; {m['npar']} free parameters",
        f"CFI {number(m['cfi'])}   TLI {number(m['tli'])}   RMSEA {number(m['rmsea'])} {limits}   "
        f"SRMR {number(m['srmr'])}",
        "   ".join(f"{label} {number(m[name], 2)}" for name, label in criteria.items() if m.get(name) is not None),
    ]


def scaling(estimator: Estimator, measures: Json, figures: bool = False) -> str:
    """What the test statistic is, and which versions of the indices lead."""
    if "chisq_scaled" not in measures:
        return estimator.test_note
    version, shifted = estimator.leading_version(measures).strip("_"), "chisq_shift" in measures
    test = f"χ² is scaled{' and shifted' * shifted}, and"
    if figures and measures["chisq_scaling_factor"] is not None:
        shift = f" and shifted by {number(measures['chisq_shift'])}" if shifted else ""
        test = f"χ² is {number(measures['chisq'])} scaled by {number(measures['chisq_scaling_factor'])}{shift};"
    return f"{test} CFI, TLI and RMSEA are the {version} versions."


def leniency(estimator: Estimator, measures: Json) -> str:
    if not estimator.for_ordered:
        return ""
    text = "The cut-offs were made for continuous items, and tend to be lenient here."
    if measures.get("cfi_robust") is not None:
        cfi, rmsea = number(measures["cfi_robust"]), number(measures["rmsea_robust"])
        text += f" On their footing CFI is {cfi} and RMSEA {rmsea} (robust versions)."
    return text
