"""The fit measures of one model, and the verdict that the usual cut-offs give."""

from fsel.analyses.check.text import Json
from fsel.diagnostics import listing
from fsel.render.text import number, p_equals, paragraph, section, table

_CUTOFFS = {"cfi": (0.95, 0.90), "rmsea": (0.06, 0.08), "srmr": (0.08, 0.10)}
"""For good fit (Hu and Bentler 1999), and for acceptable fit."""


def fit_summary(fit: Json) -> str:
    measures = headline(fit["measures"])
    if not fit["converged"]:
        return section(
            "Fit: NOT CONVERGED", paragraph("The numbers below show where the search stopped. Do not use them.")
        )
    word, reasons = verdict(measures)
    if not fit["admissible"]:
        word, reasons = f"{word}, but INADMISSIBLE", f"{reasons} Some estimates are impossible: see the warnings."
    return section(f"Fit: {word}", measure_lines(measures), paragraph(reasons), paragraph(_basis(fit)))


def headline(measures: Json) -> Json:
    """The measures with the one version of each that suits the estimator."""
    versions = ("_robust", "_scaled") if _leads_with_robust(measures) else ("_scaled",)
    return {name: measures[next((name + v for v in versions if name + v in measures), name)] for name in measures}


def scaling(measures: Json) -> str:
    """Which versions `headline` takes."""
    if "chisq_scaled" not in measures:
        return ""
    return f"χ² is scaled{' and shifted' * ('chisq_shift' in measures)}, and {_indices_used(measures)}"


def _indices_used(measures: Json) -> str:
    return f"CFI, TLI and RMSEA are the {'robust' if _leads_with_robust(measures) else 'scaled'} versions."


def _leads_with_robust(measures: Json) -> bool:
    """With ordered items the scaled indices are the customary ones, and the robust ones often do not exist."""
    return measures.get("cfi_robust") is not None and "chisq_shift" not in measures


def _basis(fit: Json) -> str:
    measures = fit["measures"]
    if "chisq_scaled" not in measures:
        return "χ² is Browne's residual test, which assumes normal data." if fit["estimator"] == "uls" else ""
    if measures["chisq_scaling_factor"] is None:
        return ""
    text = f"χ² is {number(measures['chisq'])} scaled by {number(measures['chisq_scaling_factor'])}"
    text += f" and shifted by {number(measures['chisq_shift'])}" if "chisq_shift" in measures else ""
    text += f"; {_indices_used(measures)}"
    if "chisq_shift" in measures:
        text += " The cut-offs were made for continuous items, and tend to be lenient here."
        if measures.get("cfi_robust") is not None:
            cfi, rmsea = number(measures["cfi_robust"]), number(measures["rmsea_robust"])
            text += f" On their footing CFI is {cfi} and RMSEA {rmsea} (robust versions)."
    return text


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


def measure_lines(m: Json) -> str:
    test = f"χ² = {number(m['chisq'])} on {m['df']} df" + (f", {p_equals(m['pvalue'])}" if m["df"] > 0 else "")
    interval = f"(90% CI {number(m['rmsea_ci_lower'])} to {number(m['rmsea_ci_upper'])})"
    lines = [
        f"{test}; {m['npar']} free parameters",
        f"CFI {number(m['cfi'])}   TLI {number(m['tli'])}   "
        f"RMSEA {number(m['rmsea'])} {interval}   SRMR {number(m['srmr'])}",
        "   ".join(f"{label} {number(m[name], 2)}" for name, label in _CRITERIA.items() if m.get(name) is not None),
    ]
    return table((), ([line] for line in lines if line))


_CRITERIA = {"logl": "log-likelihood", "aic": "AIC", "bic": "BIC", "abic": "aBIC"}
