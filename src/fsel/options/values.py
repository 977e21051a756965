"""The one check of a value's type and range, for options, study files and priors files."""

import math
import numbers
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from fsel.diagnostics import did_you_mean

_KINDS: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a table",
}


class Bounds(NamedTuple):
    low: float
    high: float = math.inf
    open: bool = False
    """Whether the ends themselves are excluded."""

    def hold(self, value: float) -> bool:
        return self.low < value < self.high if self.open else self.low <= value <= self.high

    def __str__(self) -> str:
        low, high = (f"{end:,.0f}" if end % 1 == 0 and end < 1e15 else f"{end:g}" for end in (self.low, self.high))
        if self.high == math.inf:
            return f"above {low}" if self.open else f"at least {low}"
        return f"between {low} and {high}" if self.open else f"from {low} to {high}"


SHARE = Bounds(0, 1, open=True)


class Unsuitable(ValueError):
    """`fault` completes a sentence that names the value's place, as in 'must be a number, not 'x''."""

    def __init__(self, fault: str, remedy: str = "") -> None:
        self.fault, self.remedy = fault, remedy


def checked_value(value: Any, kind: type, bounds: Bounds | None = None, choices: Collection[str] = ()) -> Any:
    """The value as that kind, or `Unsuitable`."""
    if not _is_kind(value, kind):
        raise Unsuitable(f"must be {_KINDS[kind]}, not {repr(value)[:60]}")
    if bounds is not None and not bounds.hold(value):
        raise Unsuitable(f"must be {bounds}, not {value:,}")
    if choices and value not in choices:
        raise Unsuitable(f"cannot be {value!r}", nearest_choice(value, choices))
    return kind(value) if kind in (bool, int) else value


def nearest_choice(word: object, choices: Collection[str]) -> str:
    return did_you_mean(str(word), choices, f"Choose from {', '.join(choices)}.")


def _is_kind(value: Any, kind: type) -> bool:
    truth = type(value).__name__ == "bool"  # NumPy's too
    if kind is bool:
        return truth or (isinstance(value, numbers.Integral) and value in (0, 1))
    if kind in (int, float):
        number = isinstance(value, numbers.Real) and not truth and abs(value) < (2**63 if kind is int else 1e100)  # type: ignore[operator]
        return number and (kind is float or value % 1 == 0)
    return isinstance(value, Mapping if kind is dict else kind)
