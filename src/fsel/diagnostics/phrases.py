"""Small pieces of English that messages share."""

import difflib
from collections.abc import Iterable
from typing import Any

_LABELS = {"abic": "aBIC", "chisq": "χ²", "bic_ml": "ML BIC", "bic_chisq": "χ²-BIC", "log_marginal": "Bayes factor"}


def listing(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str) -> str:
    """'1 row' or '1,200 rows'."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def did_you_mean(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """A question that offers the nearest known word, or `otherwise` when none is near."""
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(word.casefold()[:100], folded, n=1)
    return f"Did you mean {folded[nearest[0]]}?" if nearest else otherwise


def label(criterion: str) -> str:
    return _LABELS.get(criterion, criterion.upper())


def words(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value if isinstance(value, Iterable) else [value]
    return tuple(filter(None, (str(part).strip() for part in parts)))
