"""Numbers as text."""

import math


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


def p_equals(value: float | None) -> str:
    """'p = .032' or 'p < .001'."""
    return "p < .001" if value is not None and value < 0.001 else f"p = {bounded(value)}"
