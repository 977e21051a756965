"""Which columns are the items, when no model names them."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.data.categories import MOST_RATINGS
from fsel.data.missing_codes import MissingCodes
from fsel.data.options import DataOptions
from fsel.data.ranges import refuse_stray_ratings
from fsel.data.rows import choose_rows
from fsel.data.screening import likely_codes
from fsel.diagnostics import DataError, OptionError, counted, listing
from fsel.io.columns import column_names, expanded
from fsel.io.summary_rows import refuse_summary_rows
from fsel.io.table import DataTable

FEWEST_ITEMS = 3
MOST_ITEMS = 1_000

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|unnamed: \d+"
    r"|(subj(ect)?|case|participant|respondent|row)[\W_]?(id|n[or]|num(ber)?)?)|.*[a-z]I[Dd]"
)
_BACKGROUND_NAME = re.compile(
    r"age([\W_]?(yr|years|mo|months|group))?|sex|gender|educ(ation)?|grade|school|site|race|ethnicity|income|country"
    r"|group|condition|wave|fold|(sampling[\W_]?)?weights?",
    re.IGNORECASE,
)
_FAR = 4
"""How many times wider or narrower than the typical item a column must be to count as another scale."""


class _Column(NamedTuple):
    name: str
    low: float
    high: float
    centre: float
    spread: float
    rating: bool
    """Whole numbers, and few of them."""


def choose_items(
    table: DataTable,
    items: Sequence[str],
    exclude: Sequence[str],
    options: DataOptions,
    reserved: str | None = None,
    stated_range: bool = False,
) -> tuple[str, ...]:
    """Both lists may hold ranges. Without `items`, every column must look like one. `reserved` is never an item."""
    columns = column_names(table)
    if reserved in items:
        raise OptionError("bad-option", f"{reserved} is the fold column, so it cannot be an item.")
    dropped = {*expanded(table, exclude), reserved}
    listed = expanded(table, items) if items else columns
    names = tuple(name for name in dict.fromkeys(listed) if name not in dropped and (name or items))
    if not FEWEST_ITEMS <= len(names) <= MOST_ITEMS:
        cause = f"That leaves {counted(len(names), 'item')}{': ' * bool(names)}{listing(names)}."
        raise OptionError("bad-items", cause, f"Factor analysis here takes from {FEWEST_ITEMS} to {MOST_ITEMS:,}.")
    if not items and not options.cov and table.size:
        codes = MissingCodes(table, options.na)
        if doubts := _doubts(choose_rows(table, options, codes).table, names, codes, stated_range):
            raise _ask(table, doubts, exclude)
    return names


def _doubts(table: DataTable, names: Sequence[str], codes: MissingCodes, stated_range: bool) -> dict[str, str]:
    """The columns that may not be items, in the table's order, each with the reason."""
    doubts, plausible = {}, {}
    for name, values in _columns(table, names, codes):
        if values is None:
            doubts[name] = "holds text"
            continue
        if reason := _not_an_item(name, values[np.isfinite(values)]):
            doubts[name] = reason
        else:
            plausible[name] = values
    if plausible and (apart := dict(_off_scale([_described(*column) for column in plausible.items()]))):
        values, candidates = np.column_stack(list(plausible.values())), list(plausible)
        refuse_summary_rows(table, values)
        if not stated_range:
            refuse_stray_ratings(table, values, candidates, [candidates])
        _refuse_codes(values, candidates)
        doubts |= apart
    return {name: doubts[name] for name in names if name in doubts}


def _columns(table: DataTable, names: Sequence[str], codes: MissingCodes) -> Iterator[tuple[str, Array | None]]:
    """Each column's numbers, or None if it holds text. They are read together, and in halves where that fails."""
    try:
        values = codes.without_general(table, codes.without_own(table, names), names, names, strict=False).values
        yield from zip(names, values.T, strict=True)
    except DataError as error:
        if len(names) > 1:
            yield from _columns(table, names[: len(names) // 2], codes)
            yield from _columns(table, names[len(names) // 2 :], codes)
        elif error.diagnostic.code == "not-a-number":
            yield names[0], None
        else:
            raise


def _refuse_codes(values: Array, names: Sequence[str]) -> None:
    """A code for missing makes a column look as if it lay on another scale."""
    if notes := list(likely_codes(names, values, np.fmin.reduce(values), np.fmax.reduce(values))):
        remedy = "Name such codes with --na. If these are real values, name the items with --items."
        raise DataError("choose-items", " ".join(note.cause for note in notes), remedy)


def id_columns(table: DataTable) -> list[str]:
    """Those named like an id, if no other column has the same name."""
    names = [column.strip() for column in table.columns]
    return [name for name in names if _ID_NAME.fullmatch(name[:200]) and names.count(name) == 1]


def _not_an_item(name: str, values: Array) -> str:
    distinct = len(np.unique(values))
    if _ID_NAME.fullmatch(name[:200]) or (distinct == len(values) > 20 and not (values % 1).any()):
        return "looks like an id"
    if distinct < 2:
        return "is constant" if distinct else "is empty"
    return "is named like a background variable" if _BACKGROUND_NAME.fullmatch(name) else ""


def _described(name: str, values: Array) -> _Column:
    values = values[np.isfinite(values)]
    low, high = values.min(), values.max()
    rating = high - low < MOST_RATINGS and not (values % 1).any()
    with np.errstate(over="ignore"):
        return _Column(name, low, high, values.mean(), values.std(), rating)


def _off_scale(columns: Sequence[_Column]) -> Iterator[tuple[str, str]]:
    """An item need not reach the ends of its scale, so a narrower range counts only against a name unlike the rest."""
    _, low, high, centre, spread, _ = (np.median(part) if i else 0 for i, part in enumerate(zip(*columns, strict=True)))
    ratings = 2 * sum(column.rating for column in columns) > len(columns)
    agreed = 3 * sum((column.low, column.high) == (low, high) for column in columns) >= 2 * len(columns)
    stems = {column.name: re.sub(r"\d.*", "#", column.name) for column in columns}
    kin = Counter(stems.values())
    serial = 2 * sum(count for count in kin.values() if count > 1) > len(columns)
    for column in columns:
        stranger = serial and kin[stems[column.name]] == 1
        if ratings:
            beyond = max(low - column.low, column.high - high)
            odd = not column.rating or beyond > (0 if agreed else 2) or 3 * (column.high - column.low) <= high - low
            odd |= stranger and (column.low, column.high) != (low, high)
        else:
            far = _FAR / 2 if stranger else _FAR
            odd = not spread / far < column.spread < spread * far or abs(column.centre - centre) > far * spread
            odd |= stranger and column.rating
        if odd:
            yield column.name, f"runs from {column.low:.4g} to {column.high:.4g}, the rest from {low:.4g} to {high:.4g}"


def _ask(table: DataTable, doubts: Mapping[str, str], exclude: Sequence[str]) -> DataError:
    lines = [f"  {name} {reason}" for name, reason in doubts.items()]
    lines[20:] = [f"  and {len(lines) - 20} more"] if len(lines) > 20 else []
    lines.append("Name the items with --items (q1:q20 is a range), or leave these out with")
    lines.append(f"  --exclude {shlex.quote(','.join([*exclude, *doubts]))}")
    return DataError("choose-items", "\n".join([f"Some columns of {table.name} may not be items:", *lines]))
