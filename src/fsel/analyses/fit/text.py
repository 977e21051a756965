"""The report of `fsel fit`: what was fitted, the verdict, then the estimates."""

from collections.abc import Callable, Iterator, Sequence

from fsel.analyses.check.text import Json, parameter_name
from fsel.analyses.describe.text import interval
from fsel.analyses.fit.cutoffs_text import cutoffs_section
from fsel.analyses.fit.rotation_text import rotation_sections
from fsel.diagnostics import listing
from fsel.render.fit_summary import fit_summary
from fsel.render.sample import group_suffix, sample_lines
from fsel.render.text import estimate, number, page, paragraph, probability, section, table

_ESTIMATORS = {
    "ml": "maximum likelihood",
    "mlm": "maximum likelihood, robust errors and Satorra-Bentler test (MLM)",
    "mlr": "maximum likelihood, robust errors and Yuan-Bentler test (MLR)",
    "gls": "generalized least squares",
    "uls": "unweighted least squares",
    "wlsmv": "diagonally weighted least squares, robust errors (WLSMV)",
}
_SHOWN = 12
_NOTABLE_RESIDUAL = 0.1
_NOTABLE_INDEX = 3.84


def fit_report(fit: Json) -> str:
    return page(
        section(f"{fit['name']}: {_ESTIMATORS[fit['estimator']]}", sample_lines(fit["data"])),
        fit_summary(fit),
        cutoffs_section(fit),
        _by_group(fit),
        section("Advice", *map(paragraph, fit.get("advice", ()))),
        _bootstrap(fit),
        *rotation_sections(fit),
        *_estimates(fit),
        *reliability_sections(fit),
        _residuals(fit),
        _modindices(fit),
    )


def _by_group(fit: Json) -> str:
    groups = fit.get("by_group", [])
    test = next((name for name in ("chisq_scaled", "chisq") if groups and name in groups[0]), None)
    rows = [[row["value"], f"{row['n']:,}", number(row.get(test)), number(row["srmr"])] for row in groups]
    return section("Fit by group", table(("", "n", "part of χ²" if test else "", "SRMR"), rows) if rows else "")


def _bootstrap(fit: Json) -> str:
    if "bootstrap" not in fit:
        return ""
    draws = fit["bootstrap"]
    text = f"Errors and 95% percentile intervals from {draws['used']:,} of {draws['samples']:,} samples"
    text += f", {draws['inadmissible']:,} of them inadmissible and kept" * bool(draws["inadmissible"])
    return section("Bootstrap", paragraph(f"{text} (seed {draws['seed']})."))


def _estimates(fit: Json) -> Iterator[str]:
    """After a bootstrap the intervals take the place of the Wald test."""
    usual = _cells(fit)
    if "bootstrap" not in fit:
        return parameter_sections(fit, ("estimate", "se", "p", "std", "std se", "R²"), usual)

    def cells(row: Json) -> Sequence[str]:
        own = usual(row)
        limits = (estimate(row[name], row["se"]) if row["se"] else "" for name in ("ci_lower", "ci_upper"))
        return (*own[:2], *limits, own[3], own[5])

    return parameter_sections(fit, ("estimate", "se", "lower", "upper", "std", "R²"), cells)


def parameter_sections(fit: Json, header: Sequence[str], cells: Callable[[Json], Sequence[str]]) -> Iterator[str]:
    """The parameters by group and kind, as one aligned table for each group."""
    by_group: dict[int, dict[str, list[Json]]] = {}
    for row in fit["parameters"]:
        if row["op"] == "~*~" and not row["free"] and row["est"] == 1:
            continue
        if row["free"] or row["est"] != 0 or row["op"] in ("=~", ":=") or row["lhs"] == row["rhs"]:
            by_group.setdefault(row["group"], {title: [] for title in _TITLES.values()})[_title(row)].append(row)
    for group, kinds in by_group.items():
        lines: list[Sequence[str]] = []
        for title, rows in kinds.items():
            if rows:
                lines += [[""] * (1 + len(header))] * bool(lines) + [[title, *header]]
                lines += [["  " + _labelled(row), *cells(row)] for row in rows]
        suffix = group_suffix(fit["data"], group)
        yield section(f"Estimates{suffix}", table((), lines)) if suffix else table((), lines, indent="")


_TITLES = {
    "=~": "Loadings",
    "~": "Regressions",
    "~~": "Covariances",
    "variance": "Variances",
    "~1": "Intercepts",
    "|": "Thresholds",
    "~*~": "Scaling factors",
    ":=": "Defined",
}


def _title(row: Json) -> str:
    return _TITLES["variance" if row["op"] == "~~" and row["lhs"] == row["rhs"] else row["op"]]


def _labelled(row: Json) -> str:
    name = row["lhs"] if _title(row) in ("Variances", "Intercepts") else parameter_name(row)
    return f"{name} ({row['label']})" if row["label"] and row["op"] != ":=" else name


def _cells(fit: Json) -> Callable[[Json], Sequence[str]]:
    r2 = {(row["name"], row["group"]): row["r2"] for row in fit["r2"]}
    ordered = {item["name"] for item in fit["data"].get("ordered", ())}

    def cells(row: Json) -> Sequence[str]:
        derived = _title(row) == "Variances" and row["lhs"] in ordered
        estimated = row["free"] or row["op"] == ":="
        return (
            estimate(row["est"], row["se"]),
            estimate(row["se"]) if estimated else "derived" if derived else "fixed",
            probability(row["pvalue"]),
            number(row["std_all"]),
            number(row["std_se"] or None),
            number(r2.get((row["lhs"], row["group"]))) if _title(row) == "Variances" else "",
        )

    return cells


def reliability_sections(fit: Json) -> Iterator[str]:
    if "reliability" not in fit:
        return
    scales = fit["reliability"]
    rows = [[r["name"] + _in_group(fit, r), *_with_intervals(r, "omega", "alpha"), number(r["ave"])] for r in scales]
    keys = (
        f"Counted as reversed in {r['name']}{_in_group(fit, r)}: {listing(r['reversed'], 99)}."
        for r in scales
        if r["reversed"]
    )
    empty = paragraph("The model has no factor with two or more items.")
    header = ("", "omega", "95% interval", "alpha", "95% interval", "AVE")
    yield section("Reliability", table(header, rows) if rows else empty, *map(paragraph, keys))
    ordinal = (row for row in scales if "omega_ordinal" in row)
    rows = [[r["name"] + _in_group(fit, r), number(r["omega_ordinal"]), number(r["alpha_ordinal"])] for r in ordinal]
    title = "Ordinal forms (of the latent responses, which nobody can sum)"
    yield section(title, table(("", "omega", "alpha"), rows) if rows else "")
    general = fit.get("general_by_group", [fit["general"]]) if "general" in fit else []
    rows = [
        [r["name"] + _in_group(fit, r), *_with_intervals(r, "omega_total", "omega_h"), number(r["ecv"])]
        for r in general
    ]
    header = ("", "omega total", "95% interval", "omega-h", "95% interval", "ECV")
    yield section("General factor", table(header, rows) if rows else "")
    rows = [[f"{row['lhs']}, {row['rhs']}{_in_group(fit, row)}", number(row["htmt"])] for row in fit["htmt"]]
    yield section("Heterotrait-monotrait ratios (above 0.85 the scales are hard to tell apart)", table((), rows))


def _with_intervals(row: Json, *names: str) -> list[str]:
    return [cell for name in names for cell in (number(row[name]), interval(row, name))]


def _residuals(fit: Json) -> str:
    if "residuals" not in fit:
        return ""
    large = [row for row in fit["residuals"] if abs(row["residual"]) > _NOTABLE_RESIDUAL]
    rows = [[f"{r['lhs']}, {r['rhs']}{_in_group(fit, r)}", number(r["residual"])] for r in fit["residuals"][:_SHOWN]]
    note = f"{len(large):,} of {len(fit['residuals']):,} lie beyond ±{_NOTABLE_RESIDUAL}. --json lists all."
    return section("Largest residual correlations (sample less implied)", table((), rows), paragraph(note))


def _modindices(fit: Json) -> str:
    if "modindices" not in fit:
        return ""
    large = [row for row in fit["modindices"] if row["mi"] > _NOTABLE_INDEX]
    rows = [[parameter_name(r) + _in_group(fit, r), number(r["mi"], 2), estimate(r["epc"])] for r in large[:_SHOWN]]
    test = "the unscaled χ²" if "chisq_scaled" in fit["measures"] else "χ²"
    note = (
        f"{len(large):,} of {len(fit['modindices']):,} pass {_NOTABLE_INDEX}; --json lists all. "
        f"Each is the expected fall in {test} if that parameter alone were freed. "
        "A change that these data suggest needs new data to confirm it."
    )
    return section(
        "Largest modification indices", table(("", "index", "change"), rows) if rows else "", paragraph(note)
    )


def _in_group(fit: Json, row: Json) -> str:
    return group_suffix(fit["data"], row["group"])
