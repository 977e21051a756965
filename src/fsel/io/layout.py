"""Where the table stands among the rows of a file or sheet: below titles, above notes."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from fsel.diagnostics import DataError
from fsel.io.cells import MISSING_MARKS, is_number, tidy

Row = Sequence[object]
HEAD_ROWS = 60
"""How many rows are looked at to find the layout."""
_SUMMARIES = frozenset(
    {"total", "totals", "grand total", "sum", "mean", "average", "median", "minimum", "maximum", "summe", "gesamt"}
)
"""Words that no case is called. Short ones, such as SD and N, count only with the values of `summary_rows`."""


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest length of the rows that hold numbers, and on a tie the greater."""
    widths = Counter(len(row) for row in rows if any(map(is_number, row))) or Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def find_header(rows: Sequence[Row]) -> tuple[int, int]:
    """The positions of the header and of the first row of data.

    The header is the fullest row above the numbers. With none that is half full, it is the first row of numbers.
    """
    filled = [len(set(map(tidy, row)) - {""}) for row in rows]
    counts = [sum(map(is_number, row)) for row in rows]
    typical = median([count for count in counts if count] or [1])
    first = next((at for at, count in enumerate(counts) if 2 * count > typical), len(rows))
    width = usual_width(rows)
    above = [at for at in range(first) if filled[at] and 2 * filled[at] >= min(typical, width) + (width > 1)]
    if not above:
        return min(first, len(rows) - 1), min(first + 1, len(rows))
    header = max(above, key=lambda at: (abs(len(rows[at]) - width) <= 1, filled[at], -at))
    survey = [at for at in range(header + 1, min(header + 3, len(rows))) if '{"ImportId"' in tidy(rows[at][0])]
    return header, max([header, *survey]) + 1


def is_note(row: Row) -> bool:
    """Whether a row at the foot is a remark: words in the first cell, and nothing else."""
    first, *rest = map(tidy, row)
    return not any(rest) and " " in first and not is_number(first)


def refuse_summary(foot: Sequence[Row], head: Sequence[Row], source: str) -> None:
    """A row of totals among the last ones would pass for a person. A word that other rows have too is a category."""
    for row in foot:
        words = (tidy(cell).lower().rstrip(":") for cell in row)
        word = next((word for word in words if word not in MISSING_MARKS), "")
        others = (tidy(cell).lower() for other in (*head, *foot) if other != row for cell in other)
        if word in _SUMMARIES and word not in others:
            cause = f"{source}: one of the last rows begins with {word!r}, so it looks like a summary of those above."
            raise DataError("summary-row", cause, "Delete the rows of statistics or, if it is a case, rename it.")
