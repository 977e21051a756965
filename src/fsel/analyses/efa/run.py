"""`fsel.efa`: one exploratory solution."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.algebra.rotation.criteria import GEOMIN_EPSILON
from fsel.algebra.rotation.methods import ROTATIONS, Optimum, Rotation, rotate
from fsel.analyses.efa.document import efa_document
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.items import MOST_FACTORS, FactoringOptions, item_sample, sample_notes
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.written import WrittenModel
from fsel.data.dataset import Dataset
from fsel.data.latent import as_latent
from fsel.diagnostics import DataError, Diagnostic, EstimationError, OptionError, counted, listing
from fsel.io.read import Data, open_table
from fsel.measurement.dimension import eigenvalues
from fsel.measurement.efa.extraction import METHODS, extract_best, most_factors
from fsel.measurement.efa.summary import likelihood_measures, residual_measures, standard_measurement
from fsel.measurement.factor_scores import linear_scores, regression_weights
from fsel.options.declaration import When, option, switch
from fsel.options.values import Bounds
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd

_OPTIMA_SHOWN = 10


def _with(applies: Callable[[str], bool]) -> When:
    return When(
        lambda options: applies(options.rotation_in_use),
        "with this rotation",
        "Leave it out, or choose another --rotation.",
    )


class EfaOptions(FactoringOptions):
    factors: int | None = option(
        "How many factors to extract.", bounds=Bounds(1, MOST_FACTORS), hint="fsel explore helps to choose it."
    )
    method: str = option("The extraction.", "ml", choices=METHODS)
    rotation: str | None = option("By default oblimin, or target if there is one.", choices=ROTATIONS)
    normalize: bool | None = option(
        "Kaiser's row weights. By default off for oblimin, geomin and target.", when=_with(lambda name: name != "none")
    )
    power: float = option("For promax.", 3.0, bounds=Bounds(1, 10), when=_with(lambda name: name.startswith("promax")))
    epsilon: float = option(
        "For geomin.", GEOMIN_EPSILON, bounds=Bounds(1e-5, 1), when=_with(lambda name: name == "geomin")
    )
    orthogonal: bool = switch(
        "Keep geomin or target factors uncorrelated.", when=_with(lambda name: name in ("geomin", "target"))
    )
    target: Any = option(
        "A model (.fa) or a table of loadings to rotate towards.",
        metavar="FILE",
        when=_with(lambda name: name == "target"),
    )
    starts: int = option(
        "Starts of the rotation.", 100, bounds=Bounds(1, 10_000), when=_with(lambda name: name != "none")
    )

    @property
    def rotation_in_use(self) -> str:
        return self.rotation or ("oblimin" if self.target is None else "target")

    def validate(self) -> None:
        super().validate()
        self.check_method(self.method)
        if self.rotation == "target" and self.target is None:
            raise OptionError("missing-option", "Target rotation needs a target.", "Give its file with --target.")


@public(EfaOptions)
def efa(data: Data, factors: int | None = None, *, options: EfaOptions) -> "Efa":
    """Extract factors from a path or DataFrame, and rotate them."""
    options = options.replace(factors=factors)
    if (factors := options.factors) is None:
        raise OptionError(
            "bad-option", "Say how many factors to extract, with --factors.", "fsel explore helps to choose it."
        )
    options.validate()
    sample = item_sample(data, options)
    if factors > (most := most_factors(len(sample.names), options.method)):
        cause = f"{len(sample.names)} items determine at most {counted(most, 'factor')} by {options.method}."
        raise OptionError("too-many-factors", cause, "Ask for fewer, or add items.")
    labels, target = ((), None) if options.target is None else _target(options.target, sample.names, factors)
    settings = options.normalize, options.power, options.epsilon, options.orthogonal, target, options.starts
    return Efa(sample, factors, options, Rotation(options.rotation_in_use, *settings, options.seed_in_use), labels)


COMMAND = Command("DATA", EfaOptions, efa)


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
    table = WrittenModel.read(path).compiled.table
    loads = {(p.lhs, p.rhs) for p in table.parameters if p.op == "=~" and (p.free or p.value)}
    return table.roles.latent, {
        y: [np.nan if (f, y) in loads else 0.0 for f in table.roles.latent] for y in table.roles.observed
    }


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

    def __init__(self, sample: Dataset, factors: int, options: EfaOptions, rotation: Rotation, labels: Sequence[str]):
        self.sample, self.items, self.n, self.seed = sample, list(sample.names), sample.n, rotation.seed
        self._options, self._rotation = options, rotation

        self._ordered, sample = bool(sample.categories), as_latent(sample)
        self._cov = sample.moments.cov[0, 0]
        self._extraction = extract_best(self._cov, factors, options.method, options.matrix)
        unrotated = self._extraction.loadings[0]
        if (found := int((np.linalg.norm(unrotated, axis=0) > 1e-6).sum())) < factors:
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
        scores[sample.positions[0]] = linear_scores(
            standard_measurement(mean, cov, self._structure), sample.rows[0], regression_weights
        ).values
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

    def document(self, full: bool = False) -> Document:
        return efa_document(self.to_dict())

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
