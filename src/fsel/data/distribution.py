"""The shapes that simulated data can take."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fsel.algebra.linalg import Array
from fsel.data.generate import draw_rows
from fsel.diagnostics import OptionError

MOST_CATEGORIES = 20
MOST_VALUES = 200_000_000
"""In one call's data sets together."""


@dataclass(frozen=True)
class Distribution:
    """Normal, unless changed. The changes apply in the order of the fields."""

    tails: float | None = None
    """Each row is divided by one draw of √(χ²(tails) / (tails − 2)), which keeps the covariances and makes
    factors and residuals heavy-tailed and dependent (Hu, Bentler and Kano 1992)."""
    categories: int | None = None
    """Each variable is cut into this many categories of equal width between −2.5 and 2.5 SDs."""
    cuts: tuple[float, ...] = ()
    """Or at these points, in SDs from the mean."""
    missing: float = 0.0
    """The share of values lost. The first variable loses none, and the higher it is the more the others do."""

    def __post_init__(self) -> None:
        faults = {
            "tails must be above 2.": self.tails is not None and not 2 < self.tails < 1e9,
            f"categories must be from 2 to {MOST_CATEGORIES}.": not 1 <= len(self.thresholds) < MOST_CATEGORIES
            and (self.categories is not None or bool(self.cuts)),
            "Give categories or cuts, not both.": self.categories is not None and bool(self.cuts),
            "cuts must be rising numbers.": not (np.diff([-np.inf, *self.cuts, np.inf]) > 0).all(),
            "missing must be a share from 0 to 0.5.": not 0 <= self.missing <= 0.5,
        }
        for cause, faulty in faults.items():
            if faulty:
                raise OptionError("bad-option", cause)

    @property
    def normal(self) -> bool:
        return self == Distribution()

    @property
    def thresholds(self) -> Array:
        if self.categories is None:
            return np.array(self.cuts)
        return np.linspace(-2.5, 2.5, min(self.categories, MOST_CATEGORIES + 1) + 1)[1:-1]

    def draw(
        self, mean: Array, cov: Array, sizes: list[int], count: int, random: np.random.Generator, cause: int = 0
    ) -> list[Array]:
        """Rows (count, n, p) for each group.

        Variable `cause` drives the missing values; the first group sets the cuts.
        """
        if count * sum(sizes) * mean.shape[-1] > MOST_VALUES:
            raise OptionError("too-many-values", f"That would be over {MOST_VALUES:,} values, which is the limit.")
        groups = []
        for centre, spread, n in zip(mean, cov, sizes, strict=True):
            rows = draw_rows(0 * centre, spread, n, count, random)
            if self.tails is not None:
                rows /= np.sqrt(random.chisquare(self.tails, (count, n, 1)) / (self.tails - 2))
            rows += centre
            scores = (rows - mean[0]) / np.sqrt(np.diag(cov[0]))
            if len(self.thresholds):
                rows = np.searchsorted(self.thresholds, scores) + 1.0
            if self.missing:
                seen = rows[..., [cause]]  # the value as recorded, so that the missing values are missing at random
                ranks = special.ndtr((seen - seen.mean(1, keepdims=True)) / (seen.std(1, keepdims=True) + 1e-300))
                lost = random.random(rows.shape) < 2 * self.missing * ranks
                lost[..., cause] = False
                rows[lost] = np.nan
            groups.append(rows)
        return groups
