"""Likelihood cross-validation over numbers of factors, methods and numbers of folds (Knafl and Grey 2007, 5.1-5.2)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fsel.data.dataset import Dataset
from fsel.data.folds import Folds, assign_folds
from fsel.data.latent_folds import latent_folds
from fsel.diagnostics import Progress
from fsel.inference import lcv
from fsel.measurement.efa.extraction import extract

_FOLD_STEP = 5
_MOST_FOLDS = 50


class Candidate(NamedTuple):
    factors: int
    method: str
    lcv: float
    """NaN if the extraction did not converge in some fold."""
    failed_folds: int = 0
    heywood_folds: int = 0


class FactorSearch(NamedTuple):
    folds: Folds
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate:
        return self.candidates[int(np.nanargmax([candidate.lcv for candidate in self.candidates]))]

    @property
    def simplest(self) -> Candidate:
        """The fewest factors within 1% of the best score, by the method that scores highest with them."""
        sizes, _, scores, *_ = zip(*self.candidates, strict=True)
        return self.candidates[lcv.simplest_competitive(scores, sizes) or 0]


def search_factors(
    folds: Folds, most: Mapping[str, int], matrix: str, progress: Progress | None = None
) -> FactorSearch:
    """Score 0 to `most[method]` factors by each method.

    No fold starts from the solution for all rows: where surplus factors have several optima, that would let the
    held-out rows choose among them.
    """
    folds = latent_folds(folds, progress)
    cov, independence = folds.training.cov[:, 0], lcv.independence_score(folds).lcv
    candidates, total = [], sum(most.values()) + len(most)
    for method, limit in most.items():
        candidates.append(Candidate(0, method, independence))
        for factors in range(1, limit + 1):
            found = extract(cov, factors, method, matrix)
            failed, heywood = int((~found.converged).sum()), int(found.heywood.any(-1).sum())
            score = np.nan if failed else lcv.score(folds, found.implied(cov)).lcv
            candidates.append(Candidate(factors, method, score, failed, heywood))
            if progress:
                progress(f"Cross-validating in {len(folds):,} folds", len(candidates), total)
    return FactorSearch(folds, candidates)


def search_folds(
    sample: Dataset, most: Mapping[str, int], matrix: str, seed: int, t_df: float | None, progress: Progress | None
) -> tuple[FactorSearch, list[FactorSearch]]:
    """The first local maximum of the best score over 5, 10, 15, … folds, and every search made on the way."""
    counts = range(_FOLD_STEP, min(_MOST_FOLDS, sample.n) + 1, _FOLD_STEP)
    usable = [count for count in counts if sample.n * (count - 1) // count > len(sample.names)] or [sample.n]
    tried: list[FactorSearch] = []
    for count in usable:
        tried.append(search_factors(assign_folds(sample, count, seed, t_df=t_df), most, matrix, progress))
        if len(tried) > 1 and tried[-1].best.lcv <= tried[-2].best.lcv:
            return tried[-2], tried
    return tried[-1], tried
