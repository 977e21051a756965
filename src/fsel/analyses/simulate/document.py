"""A Monte Carlo study."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from fsel.analyses.simulate.naming import condition, rule_name
from fsel.analyses.simulate.plot import rates_figure
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.document import (
    Column,
    Document,
    Json,
    Passage,
    Plot,
    Table,
    count,
    decimals,
    grouped,
    percent,
    prose,
    share,
    tabulate,
    under_headings,
)
from fsel.render.wording import estimator_of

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


def study_document(study: Json) -> Document:
    conditions = {cell["cell"]: condition(cell) for cell in study["cells"]}
    size = f"{counted(len(conditions), 'cell')} of {counted(study['replications'], 'replication')}"
    sizes = listing((f"{n:,}" for n in sorted({cell["n"] for cell in study["cells"]})), 20)
    models = listing(dict.fromkeys(row["candidate"] for row in study["indices"]), 20)
    rules = listing(dict.fromkeys(map(rule_name, study["selection"])), 20)
    limits = {(conditions[row["cell"]], row["candidate"]): row for row in study["indices"]}.values()
    in_population = (
        _INDICES[0],
        *(Column(name.upper(), f"population_{name}", share(3)) for name in ("cfi", "tli", "rmsea", "srmr")),
    )
    return Document(
        f"Monte Carlo study: {study['title']}",
        [
            f"{size}, seed {study['seed']}.",
            f"A row for each fit, and every table in full, are CSV files in {study['folder']}." * bool(study["folder"]),
        ],
        parts=[
            *_populations(study["cells"]),
            *_selection(study, conditions),
            tabulate(
                "Mean Fit Indices", under_headings(study["indices"], lambda row: conditions[row["cell"]]), _INDICES
            ),
            tabulate(
                "Indices in the Population", under_headings(limits, lambda row: conditions[row["cell"]]), in_population
            ),
            _worst_parameters(study, conditions),
            _parameters(study, conditions)._replace(shown=0),
        ],
        plots=[Plot("Selection Rates", partial(rates_figure, study))] * bool(study["selection"]),
        methods=prose(
            f"A Monte Carlo study with {size} was run in {wording.software()} (seed {study['seed']}).",
            f"The conditions were {'; '.join(dict.fromkeys(conditions.values()))}, with samples of {sizes}.",
            f"In each sample we estimated {models} by {estimator_of(study).description}.",
            f"Models were chosen by these rules: {rules}. A rule skipped the replications in which one of its "
            "candidates failed, and kept inadmissible fits." * bool(rules),
        ),
    )


def _populations(cells: Sequence[Json]) -> Iterator[Passage]:
    for text, (cell, *_) in grouped(cells, lambda cell: cell["model"]).items():
        filled = f" ({counted(len(cell['filled']), 'value')} filled in)" * bool(cell["filled"])
        yield Passage(f"Population {condition(cell, ('n', 'distribution'))}{filled}", ["; ".join(text.splitlines())])


def _worst_parameters(study: Json, conditions: Mapping[int, str]) -> Table:
    known = (row for row in study["parameters"] if None not in (row["bias"], row["coverage"]))
    rows = [
        {
            **max(each, key=lambda row: abs(row["bias"])),
            "lowest": min(row["coverage"] for row in each),
            "highest": max(row["coverage"] for row in each),
            "power": min((row["power"] for row in each if abs(row["true"]) > 1e-6), default=None),
        }
        for each in grouped(known, lambda row: (row["cell"], row["candidate"])).values()
    ]
    columns = (
        *_INDICES[:2],
        Column("Largest bias", "bias", decimals(3)),
        Column("In", "parameter"),
        Column("Coverage %", "lowest", percent),
        Column("To", "highest", percent),
        Column("Least power %", "power", percent),
    )
    return tabulate("Parameters at Their Worst", under_headings(rows, lambda row: conditions[row["cell"]]), columns)


def _selection(study: Json, conditions: Mapping[int, str]) -> Iterator[Table]:
    """Tables for each set of candidates, with a row for each rule in each cell."""
    note = (
        "A rule may choose no candidate, or several that tie. MC error = the largest Monte Carlo "
        "standard error in the row; True = the "
        "simplest candidate that is true, so that choosing a larger one is a false positive."
    )
    for among in grouped(study["selection"], lambda row: row["among"]).values():
        lines = grouped(among, lambda row: (row["cell"], rule_name(row))).values()
        rows = [{**line[0], "all": {row["candidate"]: row for row in line}} for line in lines]
        tied = {rule_name(row) for row in among if row["ties"] == "keep" and row["sole_rate"] != row["rate"]}
        title = f"Percent Chosen Among {listing(rows[0]['all'], 20)}"
        yield _rates(title, rows, conditions, "rate", Column("Usable", "usable", count))._replace(note=note)
        if sole := [row for row in rows if rule_name(row) in tied]:
            yield _rates(
                f"{title}, Where There Was a Sole Winner",
                sole,
                conditions,
                "sole_rate",
                Column("Cases", "sole_winners", count),
            )


def _rates(title: str, rows: Sequence[Json], conditions: Mapping[int, str], rate: str, base: Column) -> Table:
    columns = (
        Column("Rule", rule_name),
        _SIZE,
        *(Column(name, partial(_rate, name, rate), percent) for name in rows[0]["all"]),
        Column("MC error", lambda row: max(each[f"{rate}_se"] or 0 for each in row["all"].values()), percent),
        base,
        Column("True", lambda row: [name for name, each in row["all"].items() if each["true"]] or "none"),
    )
    return tabulate(title, under_headings(rows, lambda row: conditions[row["cell"]]), columns)


def _rate(candidate: str, rate: str, row: Json) -> float | None:
    return row["all"].get(candidate, {}).get(rate)


def _parameters(study: Json, conditions: Mapping[int, str]) -> Table:
    rows = [row for row in study["parameters"] if row["bias"] is not None]
    columns = (
        Column("Parameter", lambda row: row["parameter"] + f" (group {row['group']})" * (row["group"] > 1)),
        Column("True", "true", decimals(3)),
        Column("Bias", "bias", decimals(3)),
        Column("SD", "sd", decimals(3)),
        Column("Mean SE", "mean_se", decimals(3)),
        Column("Coverage %", "coverage", percent),
        Column("Significant %", "power", percent),
    )
    cut = f"These are the first {_MOST_PARAMETER_ROWS:,} of {len(rows):,} rows; parameters.csv has all."
    headed = under_headings(
        rows[:_MOST_PARAMETER_ROWS], lambda row: f"{conditions[row['cell']]}, n = {row['n']:,}: {row['candidate']}"
    )
    return tabulate("Recovery of the Parameters", headed, columns, cut * (len(rows) > _MOST_PARAMETER_ROWS))
