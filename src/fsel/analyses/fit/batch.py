"""One model fitted to many data sets at once."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fsel.analyses.fit.options import EstimationOptions
from fsel.analyses.shared.columns import estimate_columns, naming_columns
from fsel.analyses.shared.export import frame, records
from fsel.analyses.shared.prepare import for_dataset, prepare
from fsel.analyses.shared.result import PlainResult, one_thread
from fsel.analyses.shared.written import WrittenModel
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.data.dataset import Dataset
from fsel.data.many import Failures, plain_moments, read_many, sources_of
from fsel.diagnostics import DataError, Diagnostic, counted, listing
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.engine.solution import Solution
from fsel.estimators.automatic import chosen_estimator
from fsel.estimators.base import Estimation, Estimator, Summary, joined_loss, joined_measures, joined_solution
from fsel.estimators.registry import ML, estimator_for
from fsel.inference.errors import Estimates, estimates, ml_covariance
from fsel.inference.esem import rotated
from fsel.inference.fit_indices import ml_measures
from fsel.io.read import Data, open_table

if TYPE_CHECKING:
    import pandas as pd


_ENTRIES_AT_ONCE = 200_000


def fit_batch(model: WrittenModel, data_sets: Iterable[Data], options: EstimationOptions) -> "Batch":
    sources = sources_of(data_sets, list(model.compiled.observed))
    if model.script is not None:
        model, options, sources = _bound_to_script(model, sources, options)
    options.over(model.compiled.options.given).validate()
    options.refuse_posterior("fit_many")
    estimator = estimator_for(model.compiled, options.estimator)

    def read(source: Data) -> Dataset:
        if isinstance(source, Unusable):
            raise source.error
        compiled, sample = prepare(model.compiled, open_table(source), options)
        if sample.unseen:
            identify(compiled).require()
        if not sample.categories and sample.missing == "listwise":
            _ = sample.moments  # refuses singular data
        return sample

    with suppress(DataError):
        first = read(sources[0])
        estimator = chosen_estimator(compiled := for_dataset(model.compiled, first), first, options)
        if estimator.is_plain_ml and (moments := plain_moments(sources, first)) is not None:
            model.require_identified(compiled)
            return Batch(rotated(fit_model(compiled, Likelihood(moments))), first.notes)
    samples, failures = read_many(sources, read)
    compiled = for_dataset(model.compiled, min(samples.values(), key=lambda sample: len(sample.unseen)))
    model.require_identified(compiled)
    with suppress(DataError):  # one choice serves all the data sets
        estimator = chosen_estimator(compiled, next(iter(samples.values())), options)
    fits, refused = _estimate_usable(estimator, compiled, samples)
    notes = dict.fromkeys(note for fit in fits for note in (*fit.sample.notes, *fit.notes))
    return Batch(joined_solution(fits), notes, fits, failures | refused)


def _estimate_usable(
    estimator: Estimator, model: CompiledModel, samples: Mapping[int, Dataset]
) -> tuple[list[Estimation], dict[int, Diagnostic]]:
    """Also says why any could not be summarized. If that holds for all, the first one's error is raised."""
    model = estimator.adapted(model, rows=True)
    summaries, errors = dict[int, Summary](), dict[int, DataError]()
    for number, sample in samples.items():
        estimator.check(model, sample)
        try:
            summaries[number] = estimator.summarize(model, sample)
        except DataError as error:
            errors[number] = error
    if not summaries:
        raise next(iter(errors.values()))
    fits = estimator.infer_each(
        fit_model(model, joined_loss(summaries.values())), [samples[number] for number in summaries], summaries.values()
    )
    return fits, {number: error.diagnostic for number, error in errors.items()}


def _bound_to_script(
    model: WrittenModel, sources: list[Data], options: EstimationOptions
) -> tuple[WrittenModel, EstimationOptions, list[Data]]:
    """An Mplus input says how to read each data set. The first that it suits gives the model and the options."""
    bound, tables = None, list[Data]()
    for source in sources:
        try:
            own, table, settings = model.bind(source, options)
        except DataError as error:
            tables.append(Unusable(error))
        else:
            bound = bound or (own, settings)
            tables.append(table)
    if bound is None:
        raise tables[0].error
    return *bound, tables


class Unusable(NamedTuple):
    error: DataError


class Batch(PlainResult):
    """The fits of many data sets. Standard errors are computed when `parameters` is first read."""

    def __init__(
        self,
        solution: Solution,
        notes: Iterable[Diagnostic],
        fits: Sequence[Estimation] = (),
        failures: Failures | None = None,
    ) -> None:
        """`solution` holds the data sets that are not among the `failures`, and `fits` may hold them one by one."""
        self.solution, self._fits, self._unusable = solution, fits, failures or {}
        self.estimator = (fits[0].estimator if fits else ML).name
        self._fitted = ~np.isin(np.arange(len(self)), list(self._unusable))
        self._status = {
            "converged": solution.converged,
            "admissible": solution.admissible,
            "n": solution.moments.n.sum(-1).astype(int),
        }
        self._status = {name: self._for_all(own, 0) for name, own in self._status.items()}
        measures = joined_measures(fits) if fits else ml_measures(solution)
        self._measures = {name: self._for_all(own, np.nan) for name, own in measures.items()}
        self.diagnostics = (*solution.model.table.notes, *notes, *self._failures())

    def __len__(self) -> int:
        return len(self.solution) + len(self._unusable)

    @cached_property
    def measures(self) -> "pd.DataFrame":
        """A row for each data set. The measures of one that did not converge are NaN."""
        return frame(self._status | self._measures)

    @cached_property
    def parameters(self) -> "pd.DataFrame":
        """A row for each parameter of each data set, whose number is in the column `set`."""
        return frame(self._parameter_columns())

    def to_dict(self) -> dict[str, Any]:
        return {
            "estimator": self.estimator,
            "measures": records(self._status | self._measures),
            "parameters": records(self._parameter_columns()),
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        converged = self.solution.converged
        admissible = (converged & self.solution.admissible).sum()
        return f"{counted(len(self), 'data set')}: {converged.sum():,} converged, {admissible:,} of them admissible."

    @one_thread
    def _parameter_columns(self) -> dict[str, Any]:
        solution = self.solution
        parts = []
        step = max(1, _ENTRIES_AT_ONCE // solution.values[0].size ** 2)
        for members in np.split(np.arange(len(solution)), range(step, len(solution), step)):
            known = [self._fits[member].covariance for member in members] if self._fits else None
            covariance = np.concatenate(known) if known else ml_covariance(solution, members)
            covariance[~solution.converged[members]] = np.nan
            parts.append(estimates(solution.model, solution.values[members], covariance))
        joined = Estimates._make(self._for_all(np.concatenate(own), np.nan) for own in zip(*parts, strict=True))
        names = {name: column * len(self) for name, column in naming_columns(solution.model.table).items()}
        return {"set": np.repeat(np.arange(len(self)), joined.est.shape[1])} | names | estimate_columns(joined)

    def _for_all(self, values: Any, otherwise: float) -> Any:
        """Values of the fitted data sets, in their places among all."""
        if not self._unusable:
            return values
        whole = np.full((len(self), *values.shape[1:]), otherwise, float if np.isnan(otherwise) else values.dtype)
        whole[self._fitted] = values
        return whole

    def _failures(self) -> Iterable[Diagnostic]:
        if self._unusable:
            numbers = sorted(self._unusable)
            cause = f"{len(numbers):,} of {counted(len(self), 'data set')} could not be fitted: {listing(numbers)}."
            yield Diagnostic("unusable-data", cause, f"Number {numbers[0]}: {self._unusable[numbers[0]]}")
        converged = self.solution.converged
        faults = (
            ("not-converged", ~converged, "did not converge", "converged"),
            ("inadmissible", converged & ~self.solution.admissible, "gave inadmissible estimates", "admissible"),
        )
        for code, mask, what, column in faults:
            if mask.any():
                cause = f"{mask.sum():,} of {counted(len(self), 'data set')} {what}."
                yield Diagnostic(code, cause, f"The column {column!r} of the measures says which.")
