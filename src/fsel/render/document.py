"""`Document`: what a result says, built once. The terminal, the page and the table files are its writers.

All text in it is plain: each writer escapes it as it must.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from fsel.compiler.table import formula_text
from fsel.diagnostics.spelling import spelled
from fsel.io.inert import printable
from fsel.render.numerals import bounded, estimate, number
from fsel.render.plots import Figure

Json = Mapping[str, Any]


class Numeral(NamedTuple):
    value: float
    text: str
    bold: bool = False


class Symbol(str):
    """A statistic's letter, which APA style sets in italics."""


Cell = str | Numeral
Style = Callable[[Any], Cell]

WRAPPED = 40
"""Text longer than this wraps within its column."""
_SYMBOLS = frozenset(("B", "M", "Mdn", "N", "R²", "SD", "SE", "d", "df", "k", "n", "p", "r", "z", "Δdf"))


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """A row of one cell is a heading for those below it."""
    note: str = ""
    legend: str = ""
    """What a table must add to stand alone in a paper, such as its abbreviations."""
    shown: int | None = None
    """The most rows that a terminal shows."""

    @property
    def numeric(self) -> list[bool]:
        """Which columns align right."""
        full = [row for row in self.rows if len(row) == len(self.header)]
        return [
            any(isinstance(row[place], Numeral) or row[place] == "—" for row in full)
            for place in range(len(self.header))
        ]

    @property
    def widths(self) -> list[int]:
        """The characters that each column needs, with padding. Long text is expected to wrap."""
        full = [row for row in (self.header, *self.rows) if len(row) == len(self.header)]
        return [2 + min(WRAPPED, max(map(_breadth, column))) for column in zip(*full, strict=True)]

    @property
    def width(self) -> int:
        return sum(self.widths)


class Plot(NamedTuple):
    title: str
    draw: Callable[[], Figure]
    note: str = ""


class Passage(NamedTuple):
    """Paragraphs under a title. Empty ones are passed over."""

    title: str
    lines: Sequence[str]
    listed: bool = False
    """Whether the paragraphs are the entries of a list."""
    code: bool = False
    """Whether they are lines of model text, which must not wrap."""


class Document(NamedTuple):
    title: str
    about: Sequence[str] = ()
    """What was analysed, and how."""
    verdict: str = ""
    findings: Sequence[str] = ()
    parts: Sequence[Table | Passage] = ()
    plots: Sequence[Plot] = ()
    methods: str = ""
    fault: str = ""
    """What must go with every number of a faulty result."""

    @property
    def tables(self) -> list[Table]:
        """Each with all that it needs to be copied out alone."""
        tables = (part for part in self.parts if isinstance(part, Table) and part.rows)
        return [table._replace(note=spelled(prose(self.fault, table.legend, table.note))) for table in tables]

    @property
    def passages(self) -> list[Passage]:
        return [part for part in self.parts if isinstance(part, Passage) and any(part.lines)]


def text_of(cell: Cell) -> str:
    return cell.text if isinstance(cell, Numeral) else printable(cell)


def _breadth(cell: Cell) -> int:
    """Capitals are about half as wide again."""
    text = text_of(cell)
    return len(text) + (sum(map(str.isupper, text)) + 1) // 2


def as_text(value: Any) -> Cell:
    if isinstance(value, Numeral):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def decimals(digits: int) -> Style:
    return lambda value: Numeral(value, number(value, digits))


def share(digits: int) -> Style:
    """For what cannot pass 1: without the leading zero."""
    return lambda value: Numeral(value, bounded(value, digits))


def count(value: float) -> Cell:
    return Numeral(value, f"{value:.0f}" if value == round(value) else number(value, 2))


def percent(rate: float) -> Cell:
    return decimals(1)(100 * rate)


def p_value(value: float) -> Cell:
    return Numeral(value, "< .001" if value < 0.001 else bounded(value))


def in_units(value: float, se: float | None = None) -> Cell:
    return Numeral(value, estimate(value, se))


def lcv_score(value: float) -> Cell:
    """Five significant digits, since the score's size follows the data's units."""
    return Numeral(value, f"{value:#.5g}")


def interval(low: str, high: str, style: Style) -> Callable[[Json], str | None]:
    def cell(row: Json) -> str | None:
        ends = row.get(low), row.get(high)
        return None if None in ends else "[{}, {}]".format(*(text_of(style(end)) for end in ends)).replace("-", "−")

    return cell


class Column(NamedTuple):
    header: str
    source: str | Callable[[Json], Any]
    """A key of each row, or a function of it. None leaves the cell empty."""
    style: Style = as_text

    def cell(self, row: Json) -> Cell:
        value = row.get(self.source) if isinstance(self.source, str) else self.source(row)
        return "" if value is None else self.style(value)


def tabulate(
    title: str,
    rows: Iterable[Json | str],
    columns: Sequence[Column],
    note: str = "",
    legend: str = "",
    shown: int | None = None,
) -> Table:
    """A row that is a string is a heading. A column with nothing in it is left out."""
    body = [[row] if isinstance(row, str) else [column.cell(row) for column in columns] for row in rows]
    full = [cells for cells in body if len(cells) > 1]
    kept = [place for place in range(len(columns)) if place == 0 or any(cells[place] != "" for cells in full)]
    header = [Symbol(name) if (name := columns[place].header) in _SYMBOLS else name for place in kept]
    body = [[cells[place] for place in kept] if len(cells) > 1 else cells for cells in body]
    return Table(title, header, body, note, legend, shown)


def grouped(rows: Iterable[Json], key: Callable[[Json], Any]) -> dict[Any, list[Json]]:
    groups: dict[Any, list[Json]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def under_headings(rows: Iterable[Json], heading: Callable[[Json], str]) -> list[Json | str]:
    """The rows gathered under their headings. An empty heading is not shown."""
    return [row for title, members in grouped(rows, heading).items() for row in (title, *members) if row != ""]


def triangle(title: str, names: Sequence[str], cell: Callable[[int, int], Cell], note: str = "") -> Table:
    """A square table with numbered columns. `cell` takes a row and a column."""
    places = range(len(names))
    rows = [[f"{i + 1}. {names[i]}", *(cell(i, j) for j in places)] for i in places]
    return Table(title, ["Variable", *(str(j + 1) for j in places)], rows, note)


def correlation_table(
    title: str, names: Sequence[str], matrix: Sequence[Sequence[float | None]], note: str = ""
) -> Table:
    def cell(i: int, j: int) -> Cell:
        return "—" if i == j else "" if j > i or matrix[i][j] is None else share(2)(matrix[i][j])

    return triangle(title, names, cell, note)


def prose(*parts: str) -> str:
    """Sentences as one paragraph. Empty ones are passed over."""
    return " ".join(" ".join(parts).split())


def parameter_name(row: Json) -> str:
    return f"{row['lhs']} := {row['rhs']}" if row["op"] == ":=" else formula_text(row["lhs"], row["op"], row["rhs"])
