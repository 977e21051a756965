"""The report of `fsel efa`."""

from collections.abc import Sequence

from fsel.analyses.check.text import Json
from fsel.diagnostics import counted, listing
from fsel.render.fit_summary import measure_lines
from fsel.render.sample import sample_lines
from fsel.render.text import number, p_equals, page, paragraph, section, table

METHOD_NAMES = {
    "ml": "maximum likelihood",
    "pc": "principal components",
    "pf": "one-step principal factors",
    "ipf": "iterated principal factors",
    "uls": "unweighted least squares",
    "alpha": "alpha factoring",
    "harris": "Harris components",
    "image": "image components",
}
SALIENT = 0.3
_FACTORS_ACROSS = 7


def efa_report(result: Json) -> str:
    title = f"{counted(len(result['factors']), 'factor')} by {METHOD_NAMES[result['method']]}, from {result['matrix']}s"
    return page(
        section(title, data_lines(result), paragraph(_rotation(result))),
        _warning(result),
        _loadings(result),
        _correlations(result),
        _fit(result["measures"]) if result["converged"] else "",
        _rivals(result["rotation"]),
    )


def data_lines(result: Json) -> str:
    """The rows and every column used."""
    lines = sample_lines(result["data"])
    if result["data"]["ordered"]:
        lines += "\n" + paragraph("The factors are extracted from the correlations of the latent responses.")
    elif result["data"]["rows_incomplete"]:
        lines += "\n" + paragraph("The factors are extracted from the EM covariance matrix.")
    return lines + "\n" + paragraph(f"Items ({len(result['items'])}): {', '.join(result['items'])}.")


def _rotation(result: Json) -> str:
    rotation = result["rotation"]
    if rotation["name"] == "none":
        return "Not rotated."
    details = ["oblique" if rotation["oblique"] else "orthogonal"]
    details += [f"{name} {rotation[name]:g}" for name in ("power", "epsilon") if rotation[name] is not None]
    return (
        f"Rotation: {rotation['name']} ({', '.join(details)}), {'with' if rotation['normalize'] else 'without'} "
        f"Kaiser's row weights; best of {counted(rotation['starts'], 'start')}, seed {result['seed']}."
    )


def _warning(result: Json) -> str:
    if not result["converged"]:
        return section("NOT CONVERGED", paragraph("The numbers below show where the search stopped. Do not use them."))
    if result["heywood"]:
        return section("INADMISSIBLE", paragraph(f"Heywood case in {listing(result['heywood'])}."))
    return ""


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + _FACTORS_ACROSS) for first in range(0, count, _FACTORS_ACROSS)]


def _marked(values: Sequence[float]) -> list[str]:
    return [number(value) + ("*" if abs(value) >= SALIENT else " ") for value in values]


def _loadings(result: Json) -> str:
    tables = []
    for block in _blocks(len(result["factors"])):
        rows = [[row["item"], *_marked(row["values"][block]), number(row["uniqueness"])] for row in result["loadings"]]
        for label, name in (("variance", "explained"), ("share", "share")):
            rows.append([label, *(number(factor[name]) + " " for factor in result["variance"][block]), ""])
        tables.append(table(["", *(f"{name} " for name in result["factors"][block]), "unique"], rows))
    kind = "pattern" if result["rotation"]["oblique"] else "loadings"
    return section(f"Standardized {kind} (* marks {SALIENT:.2f} or more in size)", page(*tables))


def _correlations(result: Json) -> str:
    if not result["rotation"]["oblique"]:
        return ""
    names, matrix = result["factors"], result["factor_correlations"]
    tables = (
        table(["", *names[block]], ([name, *map(number, row[block])] for name, row in zip(names, matrix, strict=True)))
        for block in _blocks(len(names))
    )
    return section("Factor correlations", page(*tables))


def _fit(m: Json) -> str:
    residuals = paragraph(f"Root mean square residual correlation {number(m['rmsr'])}.")
    if "chisq" not in m:
        return section("Fit", residuals)
    lines = [measure_lines(m), residuals]
    if m["df"] > 0:
        corrected = f"χ² = {number(m['chisq_bartlett'])}, {p_equals(m['pvalue_bartlett'])}"
        lines.insert(1, paragraph(f"With Bartlett's correction, {corrected}."))
    return section("Fit", *lines)


def _rivals(rotation: Json) -> str:
    if len(rotation["optima"]) < 2:
        return ""
    lines = [
        paragraph(
            f"criterion {optimum['criterion']:.5g}, from {counted(optimum['starts'], 'start')}: "
            + (
                f"moves {listing(optimum['moved'])}"
                if optimum["moved"]
                else "no item moves"
                if place
                else "shown above"
            ),
            indent="    ",
            first="  ",
        )
        for place, optimum in enumerate(rotation["optima"])
    ]
    return section("Rival optima of the rotation (lower is better; --json has their loadings)", *lines)
