"""Numbers, paragraphs and tables for a terminal of 80 columns. Nothing is ever cut: a wide table wraps instead."""

import csv
import io
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

WIDTH = 80


def number(value: float | None, digits: int = 3) -> str:
    """Fixed decimals, but scientific for what is huge. Empty if undefined."""
    if value is None or not math.isfinite(value):
        return ""
    return f"{value:.2e}" if abs(value) >= 1e7 else f"{round(value, digits) + 0.0:.{digits}f}"


def bounded(value: float | None, digits: int = 3) -> str:
    """Without the leading zero, as APA style writes what cannot pass 1."""
    text = number(value, digits)
    return text.replace("0.", ".", 1) if text.startswith(("0.", "-0.")) else text


def estimate(value: float | None, se: float | None = None) -> str:
    """Like `number`, but scientific also when the units are so small that three decimals would hide the value."""
    if value and (abs(value) >= 1e5 or max(abs(value), se or 0) < 0.001):
        return f"{value:.2e}"
    return number(value)


def probability(value: float | None) -> str:
    return "" if value is None else "<.001" if value < 0.001 else f"{value:.3f}".removeprefix("0")


def p_equals(value: float | None) -> str:
    """'p = .032' or 'p < .001'."""
    return "p < .001" if value is not None and value < 0.001 else f"p = {probability(value)}"


def paragraph(text: str, indent: str = "  ", first: str | None = None) -> str:
    lead = indent if first is None else first
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def printable(text: str) -> str:
    """Users' text must not move the cursor or change colours."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def inert(text: str) -> str:
    """For a CSV cell. A spreadsheet reads these as the start of a formula, in some locales also after a semicolon."""
    return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", text)


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """The caller makes any text in the rows `inert`."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(rows)
    return text.getvalue()


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1, indent: str = "  ") -> str:
    """The first `left` columns are text and align left. A first cell too long to fit gets a line of its own."""
    lines = [[printable(cell) for cell in row] for row in ([header] if header else []) + list(rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    if not widths:
        return ""
    widths[0] = min(widths[0], max(8, WIDTH - len(indent) - sum(widths[1:]) - 2 * len(widths[1:])))
    out = []
    for cells in lines:
        if _width(cells[0]) > widths[0]:
            out.append(indent + cells[0])
            cells[0] = ""
        pads = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
        padded = [cell + pad if i < left else pad + cell for i, (cell, pad) in enumerate(zip(cells, pads, strict=True))]
        out.append((indent + "  ".join(padded)).rstrip())
    return "\n".join(out)


def section(title: str, *parts: str) -> str:
    """Empty if all its parts are."""
    return "\n".join([printable(title), *filter(None, parts)]) if any(parts) else ""


def page(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)
