"""The scoring key as the user states it: the reversed items and the range of the responses."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import unquote

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import OptionError
from fsel.syntax.tree import Directive

Range = tuple[float, float]


def response_range(words: Sequence[str]) -> Range | None:
    """From '1 6', '1,6', '1:6' or '1-6'. None for 'any', which says that every value is a real answer."""
    if not words or tuple(words) == ("any",):
        return None
    parts = " ".join(words).replace(":", " ").split()
    if len(parts) == 1 and (dash := parts[0].find("-", 1)) > 0:
        parts = [parts[0][:dash], parts[0][dash + 1 :]]
    try:
        low, high = map(float, parts)
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        cause = f"The range is the lowest and the highest possible response, not {' '.join(words)[:40]!r}."
        raise OptionError("bad-range", cause, "Write --range 1,6 or, in a model, # fsel: range = 1 6.")
    return low, high


def names_in_words(words: Sequence[str]) -> list[str]:
    """The names in a `# fsel:` comment, where backticks hold one with spaces and % escapes what would end it."""
    return [unquote(quoted) or plain for quoted, plain in re.findall(r"`([^`]+)`|(\S+)", " ".join(words))]


def key_directives(reverse: Iterable[str], stated: Sequence[str], seen: Range | None) -> list[Directive]:
    """The comments that state a key in a model. Its range is the one `stated` in words, or else the one seen."""
    span = response_range(stated) if stated else seen
    words = {"reverse": tuple(map(_word, reverse)), "range": tuple(f"{end:g}" for end in span or ()) or tuple(stated)}
    return [Directive(name, own) for name, own in words.items() if own]


def _word(name: str) -> str:
    escaped = re.sub(r"[,#%]|(?<= ) ", lambda match: f"%{ord(match[0]):02X}", name)
    return f"`{escaped}`" if escaped != name or " " in name else name


def stated_key(names: Iterable[str], reverse: Collection[str]) -> Array:
    return np.array([-1.0 if name in reverse else 1.0 for name in names])
