"""Numbers and numbered names, as every dialect writes them."""

import math
import re

from fsel.diagnostics import ModelError, Span

_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})([^0-9]*)")


def numbered(name: str) -> re.Match[str] | None:
    """The groups are what precedes a name's last number, its digits, and what follows."""
    return _NUMBERED.fullmatch(name[:200])


def number(text: str, span: Span | None) -> float:
    if not math.isfinite(value := float(text)):
        raise ModelError("number-too-large", "This number is too large.", "The limit is 1e308.", span)
    return value
