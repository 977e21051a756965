"""Users' text stays text: in a terminal, and in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable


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
