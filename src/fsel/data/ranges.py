"""Responses held against the range of their scale."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

import numpy as np

from fsel.algebra.linalg import Array
from fsel.compiler.key import Range
from fsel.data.categories import MOST_RATINGS, has_few_values
from fsel.data.screening import looks_like_code
from fsel.diagnostics import DataError, counted, listing
from fsel.io.table import DataTable

_LONGEST_SCALE = 10
_ROWS_TO_TELL = 50
_WELL_USED = 10
"""If so many answers lie at the end of a run and none just beyond, it is the end of the scale and no thin tail."""
_ABRUPT = 50


def refuse_outside(
    table: DataTable, rows: Array, names: Sequence[str], items: Sequence[str], span: Range | None
) -> None:
    """`rows` (n, p) are the table's columns `names`. The range holds for the `items`."""
    if span is None:
        return
    outside = ((rows < span[0]) | (rows > span[1])) & np.isin(names, items)
    if not outside.any():
        return
    row, column = np.argwhere(outside)[0]
    value, others = rows[row, column], int(outside.sum()) - 1
    cause = f"{table.name}, {table.place(int(row))}: {names[column]} is {value:g}, outside the range "
    cause += f"{span[0]:g} to {span[1]:g}" + (f" (with {counted(others, 'other value')})." if others else ".")
    raise DataError(
        "out-of-range",
        cause,
        f"Correct it or the range or, if it marks a missing value, pass --na '{names[column]}={value:g}'.",
    )


def observed_range(rows: Array) -> Range:
    return float(np.nanmin(rows)), float(np.nanmax(rows))


def shared_range(rows: Array, names: Sequence[str], scales: Iterable[Sequence[str]]) -> Range | None:
    """The range of the rows (n, p), if they hold ratings and every scale reaches both of its ends."""
    parts = [rows[:, [names.index(item) for item in items]] for items in scales]
    ranges = {observed_range(part) for part in parts}
    return ranges.pop() if len(ranges) == 1 and all(map(are_ratings, parts)) else None


def are_ratings(rows: Array) -> bool:
    return has_few_values(rows, MOST_RATINGS)


def refuse_stray_ratings(
    table: DataTable, rows: Array, names: Sequence[str], scales: Iterable[Sequence[str]], ordered: Collection[str] = ()
) -> None:
    """Refuse values, such as a code of 9 or a mistyped 55, outside the range that the ratings of a scale share."""
    for items in scales:
        columns = [names.index(item) for item in items]
        if strays := stray_ratings(rows, columns, ranks_only=set(items) <= set(ordered)):
            (low, high), found = strays
            values = [f"{value:g}" for value in sorted({value for own in found.values() for value in own})]
            holders = [names[column] for column in found]
            first = int(np.isin(rows[:, list(found)], [float(value) for value in values]).any(1).argmax())
            cause = (
                f"{table.name}: {listing(holders)} {'holds' if len(holders) == 1 else 'hold'} {listing(values)} "
                f"(first on {table.place(first)}), outside the range {low:g} to {high:g} that "
                "the ratings of this scale share."
            )
            remedy = (
                f"Correct a slip, or name missing codes with --na '{','.join(items)}={','.join(values)}'. If these "
                "are real answers, state the possible ones with --range LOW,HIGH, or pass --range any."
            )
            raise DataError("out-of-range", cause, remedy)


def stray_ratings(rows: Array, columns: Sequence[int], ranks_only: bool) -> tuple[Range, dict[int, list[float]]] | None:
    """The range that these columns share, and the values outside it by column. None unless they hold such ratings.

    The range is the unbroken run of whole numbers that holds most of the answers. A count's long tail and an item
    with another format also go beyond such a run, so a value must look like a code or lie beyond an abrupt end.
    Where only ranks count, a rare value next to the others is one more category, and does no harm.
    """
    first = rows[:_ROWS_TO_TELL, columns]
    whole = [c for c, fractions in zip(columns, (first % 1 > 0).mean(0), strict=True) if fractions < 0.1]
    tallies = {column: _tally(rows[:, column]) for column in whole}
    tallies = {column: tally for column, tally in tallies.items() if 0 < len(tally) <= 2 * MOST_RATINGS}
    while (span := _main_run(pooled := sum(tallies.values(), Counter[float]()))) is not None:
        other_format = [c for c, tally in tallies.items() if _has_other_answers(tally, span)]
        if not other_format:
            span = span if ranks_only else _without_slips(span, pooled, list(tallies.values()))
            strays = {value for value in pooled if _is_stray(value, span, pooled)}
            found = {column: sorted(strays & set(tally)) for column, tally in tallies.items() if strays & set(tally)}
            return (span, found) if found else None
        tallies = {column: tally for column, tally in tallies.items() if column not in other_format}
    return None


def _tally(column: Array) -> Counter[float]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    kept = (values % 1 == 0) | (values > _LONGEST_SCALE)  # a fraction among the ratings is an imputed answer
    return Counter(dict(zip(values[kept][: 3 * MOST_RATINGS].tolist(), counts[kept].tolist(), strict=False)))


def _main_run(counts: Counter[float]) -> Range | None:
    values = sorted(counts)
    runs = [[value for _, value in run] for _, run in groupby(enumerate(values), lambda pair: pair[1] - pair[0])]
    runs = [run for run in runs if len(run) > 1 and not all(map(looks_like_code, run))]
    run = max(runs, key=lambda run: sum(map(counts.__getitem__, run)), default=[])
    mirrored = [value for value in values if value < 0] == [-value for value in reversed(run)]  # no midpoint
    return (run[0], run[-1]) if run and not mirrored and run[-1] - run[0] <= _LONGEST_SCALE >= run[-1] else None


def _has_other_answers(counts: Counter[float], span: Range) -> bool:
    """Whether an item often has values beyond the run that are no codes."""
    beyond = [n for value, n in counts.items() if not span[0] <= value <= span[1] and not looks_like_code(value)]
    return sum(beyond) > max(3, counts.total() / 50)


def _without_slips(span: Range, pooled: Counter[float], tallies: Sequence[Counter[float]]) -> Range:
    """The run less an end, such as a 6 among five answers, that few items have and that a full category precedes."""

    def slip(end: float, inward: int) -> bool:
        before, earlier = pooled[end + inward], pooled[end + 2 * inward]
        abrupt = before >= _ABRUPT * pooled[end] and 3 * before >= earlier
        return abrupt and span[1] - span[0] >= 4 and 3 * sum(end in tally for tally in tallies) <= len(tallies)

    return span[0] + (span[0] <= 0 and slip(span[0], 1)), span[1] - slip(span[1], -1)


def _is_stray(value: float, span: Range, pooled: Counter[float]) -> bool:
    low, high = span
    if low <= value <= high or 0 < value < low:  # the low answers of a scale with a ceiling may be rare
        return False
    at_end, distance = pooled[high if value > high else low], max(value - high, low - value)
    if looks_like_code(value):
        return at_end >= _WELL_USED or value > 2 * _LONGEST_SCALE or value < 0 <= low or pooled[value] >= at_end + 3
    if value > _LONGEST_SCALE:
        return at_end >= _WELL_USED or distance > 5 * (high - low + 1)
    return at_end >= _ABRUPT * pooled[value] and (value != 0 or distance == 1)
