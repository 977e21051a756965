"""A Monte Carlo study."""

from collections.abc import Iterator, Mapping
from functools import partial

from fsel.analyses.check.text import Json
from fsel.analyses.simulate.plot import rates_figure
from fsel.analyses.simulate.text import condition, rule_name
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.document import (
    Cell,
    Column,
    Document,
    Plot,
    Table,
    count,
    decimals,
    prose,
    share,
    tabulate,
    under_headings,
)

_MOST_PARAMETER_ROWS = 1_000
_SIZE = Column("n", "n", count)
_INDICES = (
    Column("Model", "candidate"),
    _SIZE,
    Column("χ²", "chisq", decimals(2)),
    *(Column(name.upper(), name, share(3)) for name in ("cfi", "tli", "rmsea", "srmr")),
    Column("Failed", "failed", count),
    Column("Inadmissible", "inadmissible", count),
)


def paper(study: Json) -> Document:
    conditions = {cell["cell"]: condition(cell) for cell in study["cells"]}
    size = f"{counted(len(conditions), 'cell')} of {counted(study['replications'], 'replication')}"
    sizes = listing((f"{n:,}" for n in sorted({cell["n"] for cell in study["cells"]})), 20)
    models = listing(dict.fromkeys(row["candidate"] for row in study["indices"]), 20)
    rules = listing(dict.fromkeys(map(rule_name, study["selection"])), 20)
    indices = under_headings(study["indices"], lambda row: conditions[row["cell"]])
    return Document(
        f"Monte Carlo study: {study['title']}",
        size,
        [f"A row for each fit, and every table in full, are CSV files in {study['folder']}." * bool(study["folder"])],
        [
            *_selection(study, conditions),
            tabulate("Mean Fit Indices", indices, _INDICES),
            _parameters(study, conditions),
        ],
        [Plot("Selection Rates", partial(rates_figure, study))] * bool(study["selection"]),
        prose(
            f"A Monte Carlo study with {size} was run in {wording.software()} (seed {study['seed']}).",
            f"The conditions were {'; '.join(dict.fromkeys(conditions.values()))}, with samples of {sizes}.",
            f"In each sample we estimated {models} by {wording.estimator(study)}.",
            f"Models were chosen by these rules: {rules}. A rule skipped the replications in which one of its "
            "candidates failed, and kept inadmissible fits." * bool(rules),
        ),
    )


def _percent(rate: float) -> Cell:
    return decimals(1)(100 * rate)


def _selection(study: Json, conditions: Mapping[int, str]) -> Iterator[Table]:
    """A table for each set of candidates, with a row for each rule in each cell."""
    note = (
        "A rule may choose no candidate, or several that tie. MC error = the largest Monte Carlo standard error in the "
        "row; True = the simplest candidate that is true."
    )
    for among in dict.fromkeys(row["among"] for row in study["selection"]):
        lines: dict[tuple[int, str], list[Json]] = {}
        for row in (row for row in study["selection"] if row["among"] == among):
            lines.setdefault((row["cell"], rule_name(row)), []).append(row)
        rows = [{**own[0], "all": {row["candidate"]: row for row in own}} for own in lines.values()]
        columns = (
            Column("Rule", rule_name),
            _SIZE,
            *(Column(name, partial(_rate, name), _percent) for name in rows[0]["all"]),
            Column("MC error", lambda row: max(own["rate_se"] or 0 for own in row["all"].values()), _percent),
            Column("Usable", "usable", count),
            Column("True", lambda row: [name for name, own in row["all"].items() if own["true"]]),
        )
        headed = under_headings(rows, lambda row: conditions[row["cell"]])
        yield tabulate(f"Percent Chosen Among {listing(rows[0]['all'], 20)}", headed, columns, note)


def _rate(candidate: str, row: Json) -> float | None:
    return row["all"].get(candidate, {}).get("rate")


def _parameters(study: Json, conditions: Mapping[int, str]) -> Table:
    rows = [row for row in study["parameters"] if row["bias"] is not None]
    columns = (
        Column("Parameter", lambda row: row["parameter"] + f" (group {row['group']})" * (row["group"] > 1)),
        Column("True", "true", decimals(3)),
        Column("Bias", "bias", decimals(3)),
        Column("SD", "sd", decimals(3)),
        Column("Mean SE", "mean_se", decimals(3)),
        Column("Coverage %", "coverage", _percent),
        Column("Significant %", "power", _percent),
    )
    cut = f"These are the first {_MOST_PARAMETER_ROWS:,} of {len(rows):,} rows; parameters.csv has all."
    headed = under_headings(
        rows[:_MOST_PARAMETER_ROWS], lambda row: f"{conditions[row['cell']]}, n = {row['n']:,}: {row['candidate']}"
    )
    return tabulate("Recovery of the Parameters", headed, columns, cut * (len(rows) > _MOST_PARAMETER_ROWS))
