"""An option as its caller would write it. Messages are written with flags, which become keywords in Python."""

import re
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)

SWITCHES: set[str] = set()
"""The options that take no value, and"""
VALUE_WORDS = {"all", "any", "none", "None", "loo"}
"""the words that are some option's value. Declaring an option adds to both."""

_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)\b(?: ('[^'\n]*'|-?\w(?:[\w,:-]|\.(?=\d))*(?<![,:])))?")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelled(text: str) -> str:
    """In Python, `--missing listwise` is missing='listwise', `--std-lv` is std_lv=True, and `--seed` is seed=."""
    return text if "--" not in text or ON_COMMAND_LINE.get() else _FLAG.sub(_keyword, text)


def _keyword(match: re.Match[str]) -> str:
    name, word = match[1].replace("-", "_"), match[2] or ""
    rest = f" {word}" if word else ""
    if name == "json":
        return f"to_dict(){rest}"
    if name in SWITCHES and word not in ("must", "has"):
        return f"{name}=True{rest}"
    if re.fullmatch(r"'.*'|-?[0-9.]+|[A-Z]+", word):
        return f"{name}={word}"
    is_value = (
        word in VALUE_WORDS or re.search(r"[,:0-9]", word) or (word and match.string.endswith("  ", 0, match.start()))
    )
    return f"{name}={word!r}" if is_value else f"{name}={rest}"
