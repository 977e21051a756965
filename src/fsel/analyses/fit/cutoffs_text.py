"""The sections that `fsel fit --cutoffs` and `fsel compare --power` add to their reports."""

from fsel.analyses.check.text import Json
from fsel.diagnostics import listing
from fsel.diagnostics.phrases import label
from fsel.render.text import number, page, paragraph, probability, section, table

_OMISSIONS = {"cross_loading": "loading", "residual_covariance": "covariance"}
_WORDS = {"cross_loading": "cross-loading", "residual_covariance": "residual covariance"}


def cutoffs_section(fit: Json) -> str:
    if not (found := fit.get("cutoffs")):
        return ""
    kinds = [kind for kind in _OMISSIONS if kind in found["failed"]]
    rows = [
        [
            label(row["name"]),
            *(number(row[key]) for key in ("observed", "median", "cutoff")),
            probability(row["pvalue"]),
            "passes" if row["passes"] else "fails",
            *(_percent(row[kind]["detected"]) for kind in kinds),
        ]
        for row in found["indices"]
    ]
    note = (
        f"From {found['replications']:,} normal samples like these data (seed {found['seed']}). Were the model true, "
        "95% of samples would pass the cut-off, and p is the share that fit as badly as yours."
    )
    if kinds:
        note += (
            f" The last {'columns say' if len(kinds) > 1 else 'column says'} how often the cut-off notices one omitted "
            f"{' or '.join(_WORDS[kind] for kind in kinds)} of {found['left_out']:g}, standardized."
        )
    if failed := sum(found["failed"].values()):
        note += f" {failed:,} fits failed and are not counted."
    header = ("", "yours", "if true", "cut-off", "p", "", *(_OMISSIONS[kind] for kind in kinds))
    return section("Cut-offs simulated for this model and n", table(header, rows), paragraph(note))


def power_sections(comparison: Json) -> str:
    if not (found := comparison.get("power")):
        return ""
    sections = []
    for truth in dict.fromkeys(row["true_model"] for row in found["picks"]):
        own = [row for row in found["picks"] if row["true_model"] == truth]
        rows = [[name, *(_percent(row["rates"][name]) for row in own)] for name in own[0]["rates"]]
        tests = (_test(row, found["alpha"]) for row in found["tests"] if row["general"] == truth)
        title = f"How often each criterion would pick each model, were {truth} true"
        usable = f"{own[0]['usable']:,} of {found['replications']:,} samples had every model converge."
        counted = [paragraph(usable)] * (own[0]["usable"] < found["replications"])
        sections.append(section(title, table(["", *(label(row["criterion"]) for row in own)], rows), *counted, *tests))
    note = f"Power is from {found['replications']:,} normal samples of this size from each model's estimates"
    note += f" (seed {found['seed']})."
    if found["skipped"]:
        note += f" {listing(found['skipped'])} failed or is inadmissible, and so cannot serve as a population."
    return page(*sections, paragraph(note, ""))


def _test(row: Json, alpha: float) -> str:
    needed = f"n = {row['n_needed']:,} gives 80%" if row["n_needed"] else "no n would give 80%"
    return paragraph(
        f"The test at {alpha:g} rejects {row['restricted']} in {_percent(row['power'])} of samples; {needed}."
    )


def _percent(rate: float | None) -> str:
    return "" if rate is None else f"{100 * rate:.0f}%"
