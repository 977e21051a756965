"""The options of `fsel compare`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fsel.analyses.shared.keywords import choose
from fsel.comparison.criteria import CUTOFFS
from fsel.diagnostics import OptionError
from fsel.diagnostics.phrases import words
from fsel.estimators.registry import ESTIMATORS

MOST_SAMPLES = 1_000_000


@dataclass(frozen=True)
class CompareOptions:
    estimator: str | None = None
    """None is ml, or wlsmv if there are ordered items."""
    bayes: bool = False
    power: bool = False
    bootstrap: int | None = None
    per_df: bool = False
    alpha: float = 0.05
    ties: str = "keep"
    lcv: bool = False
    folds: int | str | None = None
    fold_column: str | None = None
    structures: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        choose("estimator", self.estimator or "ml", (*ESTIMATORS, "bayes"))
        choose("ties", self.ties, ("keep", "simpler"))
        if not 0 < self.alpha < 1:
            raise OptionError("bad-option", f"--alpha must lie between 0 and 1, not at {self.alpha:g}.")
        if self.bootstrap is not None and not 1 <= self.bootstrap <= MOST_SAMPLES:
            raise OptionError("bad-option", f"--bootstrap takes from 1 to {MOST_SAMPLES:,} samples.", "Try 1000.")
        if self.bootstrap and self.per_df:
            raise OptionError("ignored-option", "--per-df has no effect when --bootstrap gives every p-value.")


def cutoffs_of(given: Any) -> dict[str, float]:
    """The default cut-offs, changed by a mapping or by text such as 'rmsea=.06,srmr=.08'."""
    pairs = given.items() if isinstance(given, Mapping) else (word.partition("=")[::2] for word in words(given or ()))
    cutoffs = dict(CUTOFFS)
    for key, value in pairs:
        name = str(key).strip().lower()
        choose("cutoffs", name, CUTOFFS)
        try:
            cutoffs[name] = float(value)
        except (TypeError, ValueError):
            cutoffs[name] = -1
        if not 0 <= cutoffs[name] <= 1:
            cause = f"The cut-off for {name} must be a number from 0 to 1, not {value!r}."
            raise OptionError("bad-option", cause, "Write them as in rmsea=.06,srmr=.08.")
    return cutoffs
