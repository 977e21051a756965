"""The fit measures of one model, in words."""

from fsel.estimators.base import Estimator
from fsel.render.document import Json
from fsel.render.numerals import number, p_equals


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
