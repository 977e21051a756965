"""`fsel.efa`: one exploratory solution."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.algebra.rotation.criteria import GEOMIN_EPSILON
from fsel.algebra.rotation.methods import ROTATIONS, Optimum, Rotation, rotate
from fsel.analyses.efa.text import efa_report
from fsel.analyses.shared import keywords
from fsel.analyses.shared.items import MOST_FACTORS, check_extraction, item_sample, sample_notes
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.result import Result, frame, one_thread, plain, records, warn
from fsel.data.dataset import Dataset
from fsel.data.latent import as_latent
from fsel.diagnostics import DataError, Diagnostic, EstimationError, OptionError, counted, listing
from fsel.io.read import Data, open_table
from fsel.measurement.dimension import eigenvalues
from fsel.measurement.efa.extraction import extract_best, most_factors
from fsel.measurement.efa.summary import likelihood_measures, regression_scores, residual_measures

if TYPE_CHECKING:
    import pandas as pd

_MOST_STARTS = 10_000
_OPTIMA_SHOWN = 10


@dataclass(frozen=True)
class EfaOptions:
    factors: int = 0
    method: str = "ml"
    matrix: str = "correlation"
    rotation: str = "oblimin"
    normalize: bool = False
    """Counts only if it is given; else the rotation's custom applies."""
    power: float = 3.0
    epsilon: float = GEOMIN_EPSILON
    orthogonal: bool = False
    target: Any = None
    starts: int = 100
    seed: int | None = None

    def __post_init__(self) -> None:
        check_extraction(self.method, self.matrix)
        keywords.choose("rotation", self.rotation, ROTATIONS)
        ranges = {"factors": (1, MOST_FACTORS), "power": (1, 10), "epsilon": (1e-5, 1), "starts": (1, _MOST_STARTS)}
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                remedy = "fsel explore helps to choose it." if name == "factors" else ""
                raise OptionError("bad-option", f"{keywords.flag(name)} must be from {low:g} to {high:,}.", remedy)
        if self.rotation == "target" and self.target is None:
            raise OptionError("missing-option", "Target rotation needs a target.", "Give its file with --target.")


@one_thread
def efa(data: Data, factors: int | None = None, **options: Any) -> "Efa":
    """Extract factors from a path or DataFrame, and rotate them.

    Options: items, exclude, ordered, method, matrix, rotation, normalize, power, epsilon, orthogonal, target, starts,
    seed, and missing, na, cov and n as for a fit.
    """
    options = keywords.given({"factors": factors, **options})
    if "target" in options:
        options.setdefault("rotation", "target")
    chosen = keywords.pick(EfaOptions, options)
    _refuse_idle(options, chosen.rotation)
    sample = item_sample(data, options, EfaOptions, "efa")
    if chosen.factors > (most := most_factors(len(sample.names), chosen.method)):
        cause = f"{len(sample.names)} items determine at most {counted(most, 'factor')} by {chosen.method}."
        raise OptionError("too-many-factors", cause, "Ask for fewer, or add items.")
    labels, target = ((), None) if chosen.target is None else _target(chosen.target, sample.names, chosen.factors)
    normalize = chosen.normalize if "normalize" in options else None
    settings = chosen.power, chosen.epsilon, chosen.orthogonal, target, chosen.starts
    rotation = Rotation(chosen.rotation, normalize, *settings, keywords.seed_or_new(chosen.seed))
    result = Efa(sample, chosen, rotation, labels)
    warn(result.diagnostics)
    return result


def _refuse_idle(options: Mapping[str, Any], rotation: str) -> None:
    applies = {
        "power": rotation.startswith("promax"),
        "epsilon": rotation == "geomin",
        "orthogonal": rotation in ("geomin", "target"),
        "target": rotation == "target",
        "starts": rotation != "none",
    }
    idle = [name for name, used in applies.items() if name in options and not used]
    if idle := idle + ["normalize"] * bool(rotation == "none" and options.get("normalize")):
        cause = f"{keywords.flag(idle[0])} would be ignored by the rotation {rotation}."
        raise OptionError("ignored-option", cause, "Leave it out, or choose another --rotation.")


def _target(source: Any, items: Sequence[str], factors: int) -> tuple[Sequence[str], Array]:
    """The factors' names, and the target (p, k): NaN where a loading is free."""
    named_model = isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".fa")
    labels, rows = _model_target(source) if named_model else _table_target(source)
    if len(labels) != factors:
        raise OptionError("bad-target", f"The target has {counted(len(labels), 'factor')}, and --factors is {factors}.")
    if absent := [item for item in items if item not in rows]:
        raise OptionError("bad-target", f"The target leaves out {listing(absent)}.", "Add it, or use --exclude.")
    target = np.array([rows[item] for item in items])
    if (np.abs(target) > 2).any() or (np.isfinite(target).sum(0) < factors - 1).any():
        remedy = f"Give each factor at least {counted(factors - 1, 'standardized loading')}, most often zeros."
        raise OptionError("bad-target", "The target does not determine a rotation.", remedy)
    return labels, target


def _model_target(path: Any) -> tuple[Sequence[str], dict[str, Any]]:
    """Zero wherever the model has no loading."""
    from fsel.analyses.check.model import compile

    model = compile(path)
    loads = {(p.lhs, p.rhs) for p in model.compiled.table.parameters if p.op == "=~" and (p.free or p.value)}
    return model.latent, {y: [np.nan if (f, y) in loads else 0.0 for f in model.latent] for y in model.observed}


def _table_target(source: Any) -> tuple[Sequence[str], dict[str, Any]]:
    """The first column names the items, or the index of a DataFrame that holds only numbers."""
    if hasattr(source, "iloc") and source.shape[1] and source.dtypes.iloc[0].kind in "fiu":
        source = source.reset_index()
    table = open_table(source)
    if len(table.columns) < 2:
        raise DataError("bad-target", f"{table.name} needs a column of item names, then a column for each factor.")
    labels = [column.strip() for column in table.columns[1:]]
    return labels, dict(zip((str(cell).strip() for cell in table.cells(0)), table.numbers(labels), strict=True))


class Efa(Result):
    """Standardized loadings, factor correlations and scores, all in one order and sign."""

    def __init__(self, sample: Dataset, options: EfaOptions, rotation: Rotation, labels: Sequence[str]):
        self.sample, self.items, self.n, self.seed = sample, list(sample.names), sample.n, rotation.seed
        self._options, self._rotation = options, rotation

        self._ordered, sample = bool(sample.categories), as_latent(sample)
        self._cov = sample.moments.cov[0, 0]
        self._extraction = extract_best(self._cov, options.factors, options.method, options.matrix)
        unrotated = self._extraction.loadings[0]
        if (found := int((np.linalg.norm(unrotated, axis=0) > 1e-6).sum())) < options.factors:
            cause = f"The method {options.method} finds only {counted(found, 'factor')} with any variance."
            raise OptionError("too-many-factors", cause, "Ask for fewer.")
        self._rotated = rotate(unrotated, rotation)
        self._best = self._rotated.best
        self.factors = [labels[i] if labels else f"F{place + 1}" for place, i in enumerate(self._best.order)]
        self.heywood = [self.items[i] for i in np.flatnonzero(self._extraction.heywood[0])]
        self.converged = bool(self._extraction.converged[0]) and self._rotated.converged
        self.admissible = not self.heywood or options.method == "pc"
        self.measures: dict[str, float] = residual_measures(sample.moments, self._extraction)
        if options.method == "ml" and self.converged and not self._ordered:
            self.measures = likelihood_measures(sample.moments, self._extraction) | self.measures
        self.diagnostics = (*sample_notes(sample), *self._faults())

    @property
    def trustworthy(self) -> bool:
        return self.converged

    @property
    def loadings(self) -> "pd.DataFrame":
        """The pattern: a row for each item and a column for each factor."""
        return frame(self._best.loadings, index=self.items, columns=self.factors, copy=True)

    @property
    def structure(self) -> "pd.DataFrame":
        """The correlations of the items with the factors."""
        return frame(self._structure, index=self.items, columns=self.factors, copy=True)

    @property
    def uniqueness(self) -> "pd.Series":
        return frame({"uniqueness": self._extraction.uniqueness[0]}, index=self.items).uniqueness

    @property
    def factor_correlations(self) -> "pd.DataFrame":
        return frame(self._best.correlations, index=self.factors, columns=self.factors, copy=True)

    @property
    def scores(self) -> "pd.DataFrame":
        """Regression scores: a row for each row of the data, under its index, and NaN for a row that was not used."""
        sample = self.sample
        if sample.matrix is not None:
            raise OptionError("needs-rows", "Scores need rows of data, and a covariance matrix has none.")
        if self._ordered:
            raise OptionError("ignored-option", "Regression scores are for continuous items.", "Leave out ordered.")
        if not self.converged:
            raise EstimationError("not-converged", "The solution did not converge, so scores would mean nothing.")
        scores = np.full((sample.rows_read, len(self.factors)), np.nan)
        mean, cov = sample.moments.mean[0, 0], sample.moments.cov[0, 0]
        scores[sample.positions[0]] = regression_scores(sample.rows[0], mean, cov, self._structure)
        return frame(scores, index=sample.source.index, columns=self.factors)

    def to_dict(self) -> dict[str, Any]:
        best, unique = self._best, self._extraction.uniqueness[0]
        columns = {"item": self.items, "values": best.loadings, "structure": self._structure}
        explained = (best.loadings * self._structure).sum(0)
        result = {
            "method": self._options.method,
            "matrix": self._options.matrix,
            "n": self.n,
            "seed": self.seed,
            "converged": self.converged,
            "admissible": self.admissible,
            "heywood": [] if self.admissible else self.heywood,
            "warnings": self.warnings,
            "data": describe_dataset(self.sample),
            "items": self.items,
            "factors": self.factors,
            "rotation": self._described_rotation(),
            "loadings": records(columns | {"communality": 1 - unique, "uniqueness": unique}),
            "factor_correlations": best.correlations,
            "variance": records({"name": self.factors, "explained": explained, "share": explained / len(unique)}),
            "eigenvalues": eigenvalues(self._cov),
            "measures": self.measures,
        }
        return plain(result)

    def __str__(self) -> str:
        return efa_report(self.to_dict())

    @cached_property
    def _structure(self) -> Array:
        return self._best.loadings @ self._best.correlations

    def _described_rotation(self) -> dict[str, Any]:
        rotation = self._rotation if len(self.factors) > 1 else Rotation("none")
        name = rotation.name
        optima = () if name == "none" else islice(self._rotated.optima, _OPTIMA_SHOWN)
        return {
            "name": name,
            "oblique": rotation.oblique,
            "normalize": rotation.weighted,
            "power": rotation.power if name.startswith("promax") else None,
            "epsilon": rotation.epsilon if name == "geomin" else None,
            "starts": 0 if name == "none" else rotation.starts,
            "optima": [self._described_optimum(optimum) for optimum in optima],
        }

    def _described_optimum(self, optimum: Optimum) -> dict[str, Any]:
        """`moved` holds the items whose largest loading is not on the factor most like their own in the best."""
        own, best = (pattern / np.linalg.norm(pattern, axis=0) for pattern in (optimum.loadings, self._best.loadings))
        counterpart = np.abs(own.T @ best).argmax(1)
        moved = counterpart[np.abs(optimum.loadings).argmax(1)] != np.abs(self._best.loadings).argmax(1)
        return {
            "criterion": optimum.criterion,
            "starts": optimum.starts,
            "moved": [self.items[i] for i in np.flatnonzero(moved)],
            "loadings": optimum.loadings,
            "factor_correlations": optimum.correlations,
        }

    def _faults(self) -> Iterator[Diagnostic]:
        if not self._extraction.converged[0]:
            cause = f"The extraction by {self._options.method} did not converge."
            yield Diagnostic("not-converged", cause, "Try fewer factors, or another --method.")
        if not self._rotated.converged:
            cause = f"The rotation {self._rotation.name} did not converge from any start."
            yield Diagnostic("not-converged", cause, "Try fewer factors, or another --rotation.")
        elif len(self._rotated.optima) > 1 and self._best.starts == 1:
            cause = "Only one start reached the best rotation, so a better one may exist."
            yield Diagnostic("rival-rotations", cause, "Raise --starts.")
        if not self.admissible:
            cause = f"Heywood case: no unique variance is left in {listing(self.heywood)}."
            remedy = (
                "It is held just above 0. The usual causes are too many factors, or a factor with under three items."
            )
            yield Diagnostic("heywood", cause, remedy)
