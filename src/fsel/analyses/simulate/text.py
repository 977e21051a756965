"""The report of `fsel simulate`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from fsel.analyses.check.text import Json
from fsel.diagnostics import counted
from fsel.render.text import WIDTH, number, page, paragraph, printable, section, table

_NOT_SETTINGS = ("cell", "model", "filled")
_MEANS = ("chisq", "cfi", "tli", "rmsea", "srmr")


def simulation_report(study: Json) -> str:
    cells = {cell["cell"]: cell for cell in study["cells"]}
    head = f"{counted(len(cells), 'cell')} of {counted(study['replications'], 'replication')}, seed {study['seed']}."
    where = f" The tables, and a row for each fit, are CSV files in {study['folder']}." if study["folder"] else ""
    sections = [section(study["title"], paragraph(head + where)), *_populations(study["cells"])]
    for title, own in grouped(study["cells"], condition).items():
        numbers = {cell["cell"] for cell in own}
        rows = {
            name: [row for row in study[name] if row["cell"] in numbers]
            for name in ("selection", "error_rates", "indices", "parameters")
        }
        sections += [
            f"{printable(title)}\n{'=' * min(WIDTH, len(title))}",
            *_selection(rows["selection"], rows["error_rates"]),
        ]
        sections += [_indices(rows["indices"]), _population_indices(rows["indices"]), _parameters(rows["parameters"])]
    return page(*sections)


def condition(cell: Json, without: Sequence[str] = ("n",)) -> str:
    """'single, heavy, x = 0.2'"""
    settings = ((key, value) for key, value in cell.items() if key not in (*_NOT_SETTINGS, *without))
    return ", ".join(value if isinstance(value, str) else f"{key} = {value:g}" for key, value in settings)


def rule_name(row: Json) -> str:
    if row["rule"] == "threshold":
        return f"{row['criterion']} at {row['cutoff']:g}"
    details = [f"{row['digits']} digits"] * (row["digits"] is not None) + ["ties to simpler"] * (
        row["ties"] == "simpler"
    )
    return f"best {row['criterion']}" + f" ({', '.join(details)})" * bool(details)


def grouped(rows: Iterable[Json], key: Callable[[Json], Any]) -> dict[Any, list[Json]]:
    groups: dict[Any, list[Json]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _populations(cells: Sequence[Json]) -> Iterator[str]:
    for text, (cell, *_) in grouped(cells, lambda cell: cell["model"]).items():
        filled = f" ({counted(len(cell['filled']), 'value')} filled in)" * bool(cell["filled"])
        lines = [""]
        for statement in text.splitlines():  # short statements share a line
            fits = lines[-1] and len(lines[-1]) + len(statement) < WIDTH - 4
            lines[-1:] = [f"{lines[-1]}; {statement}"] if fits else [lines[-1], statement]
        wrapped = (paragraph(line, "      ", "  ") for line in lines if line)
        yield section(f"Population {condition(cell, ('n', 'distribution'))}{filled}", *wrapped)


def _percent(rate: float | None) -> str:
    return "" if rate is None else f"{100 * rate:.1f}"


def _selection(rows: Sequence[Json], errors: Sequence[Json]) -> Iterator[str]:
    for among, own in grouped(rows, lambda row: row["among"]).items():
        first = next(iter(grouped(own, lambda row: (rule_name(row), row["n"])).values()))
        header = ["", "n", *(row["candidate"] + "*" * row["true"] for row in first), "±", "usable"]
        by_rule = grouped(own, rule_name)

        def lines(rate: str, count: str, by_rule: dict[str, list[Json]] = by_rule) -> list[list[str]]:
            return [
                [
                    name * (place == 0),
                    f"{n:,}",
                    *(_percent(row[rate]) for row in cell),
                    _percent(max(row[f"{rate}_se"] or 0 for row in cell)),
                    f"{cell[0][count]:,}",
                ]
                for name, same in by_rule.items()
                for place, (n, cell) in enumerate(grouped(same, lambda row: row["n"]).items())
                if rate == "rate" or any(row["sole_rate"] != row["rate"] for row in same if row["ties"] == "keep")
            ]

        note = _error_note([row for row in errors if row["among"] == among])
        yield section(
            f"Percent chosen among {among.replace(' ', ', ')} (± the largest Monte Carlo error)",
            table(header, lines("rate", "usable")),
            note,
        )
        if sole := lines("sole_rate", "sole_winners"):
            yield section("The same, where there was a sole winner", table([*header[:-1], "cases"], sole))


def _error_note(errors: Sequence[Json]) -> str:
    if not errors:
        return paragraph("No candidate is true in this population.")
    true = errors[0]["true_model"]
    kinds = ["choosing it is a true positive"] * any(row["true_positive"] is not None for row in errors)
    kinds += ["choosing a larger model is a false positive"] * any(row["false_positive"] is not None for row in errors)
    return paragraph("; ".join([f"* {true} is the simplest that is true", *kinds]) + ".")


def _indices(rows: Sequence[Json]) -> str:
    lines = [
        [
            row["candidate"],
            f"{row['n']:,}",
            *(number(row.get(name), 1 if name == "chisq" else 3) for name in _MEANS),
            f"{row['failed']:,}",
            f"{row['inadmissible']:,}",
        ]
        for own in grouped(rows, lambda row: row["candidate"]).values()
        for row in own
    ]
    return section(
        "Mean indices", table(("", "n", "χ²", "CFI", "TLI", "RMSEA", "SRMR", "failed", "inadmissible"), lines)
    )


def _population_indices(rows: Sequence[Json]) -> str:
    lines = [
        [name, *(number(own[0][f"population_{index}"]) for index in _MEANS[1:])]
        for name, own in grouped(rows, lambda row: row["candidate"]).items()
    ]
    return section("Indices in the population", table(("", "CFI", "TLI", "RMSEA", "SRMR"), lines))


def _parameters(rows: Sequence[Json]) -> str:
    lines = []
    for (name, n), own in grouped(rows, lambda row: (row["candidate"], row["n"])).items():
        if known := [row for row in own if None not in (row["bias"], row["coverage"])]:
            worst = max(known, key=lambda row: abs(row["bias"]))
            powers = [row["power"] for row in known if abs(row["true"]) > 1e-6]
            coverage = f"{_percent(min(r['coverage'] for r in known))} to {_percent(max(r['coverage'] for r in known))}"
            lines.append(
                [
                    name,
                    f"{n:,}",
                    number(worst["bias"]),
                    worst["parameter"],
                    coverage,
                    _percent(min(powers, default=None)),
                ]
            )
    header = ("", "n", "largest bias", "in", "coverage", "least power")
    return section("Parameters (each has its own row in the parameters table)", table(header, lines) if lines else "")
