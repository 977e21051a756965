"""One model fitted to many data sets at once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.api import options as keywords
from fsel.api.columns import estimate_columns, naming_columns
from fsel.api.fit import require_estimable, require_identified
from fsel.api.prepare import refuse_factor_columns, sample_for, suited
from fsel.api.result import Result, frame, one_thread, records
from fsel.data.many import many_moments, tables_of, with_group_order
from fsel.data.options import DataOptions
from fsel.data.read import Data
from fsel.data.table import Table
from fsel.diagnostics import Diagnostic, counted
from fsel.estimate.engine import Solution
from fsel.estimate.estimators import Estimation, estimate_many, fit_loss, joined_solution, with_rotation
from fsel.estimate.inference import Estimates, estimates, ml_covariance
from fsel.estimate.likelihood import Likelihood
from fsel.estimate.measures import ml_measures

if TYPE_CHECKING:
    import pandas as pd

    from fsel.api.model import Model

_ENTRIES_AT_ONCE = 200_000


def fit_batch(model: "Model", data_sets: Iterable[Data], options: Mapping[str, Any]) -> "Batch":
    known = (*keywords.MODEL_KEYWORDS, *keywords.keywords_of(DataOptions), "estimator")
    keywords.refuse_unknown(options, known, "fit_many")
    estimator = keywords.pick(keywords.FitOptions, options).estimator
    tables = tables_of(data_sets, model.observed)
    refuse_factor_columns(model.compiled, tables[0])
    if estimator not in (None, "ml") or model.compiled.table.thresholds:
        return _from_rows(model, tables, keywords.pick(DataOptions, options), estimator)
    moments, example, notes = many_moments(tables, model.observed, keywords.pick(DataOptions, options))
    compiled = suited(model.compiled, example)
    require_estimable(model, compiled, example.missing)
    return Batch(with_rotation(fit_loss(compiled, Likelihood(moments))), notes)


def _from_rows(model: "Model", tables: Sequence[Table], options: DataOptions, estimator: str | None) -> "Batch":
    """The estimators that need more of each data set than its moments."""
    samples = [sample_for(model.compiled, table, options) for table in tables]
    missing = next((sample.missing for sample in samples if sample.missing != "listwise"), "listwise")
    samples = [replace(with_group_order(sample, samples[0]), missing=missing) for sample in samples]
    compiled = suited(model.compiled, samples[0])
    require_identified(model, compiled)
    fits = estimate_many(compiled, samples, estimator)
    notes = dict.fromkeys(note for fit in fits for note in (*fit.sample.notes, *fit.notes))
    return Batch(joined_solution(fits), notes, fits)


def _stacked(fits: Sequence[Estimation]) -> dict[str, Any]:
    names = dict.fromkeys(name for fit in fits for name in fit.measures)
    return {name: np.concatenate([fit.measures.get(name, [np.nan]) for fit in fits]) for name in names}


class Batch(Result):
    """The fits of many data sets. Standard errors are computed when `parameters` is first read."""

    def __init__(self, solution: Solution, notes: Iterable[Diagnostic], fits: Sequence[Estimation] = ()) -> None:
        """`fits` are the members one by one, if the estimator is not plain maximum likelihood."""
        self.solution, self._fits = solution, fits
        self._status = {
            "converged": solution.converged,
            "admissible": solution.admissible,
            "n": solution.moments.n.sum(-1).astype(int),
        }
        self._measures = _stacked(fits) if fits else ml_measures(solution)
        self.diagnostics = (*solution.model.table.notes, *notes, *self._failures())

    def __len__(self) -> int:
        return len(self.solution)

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
        for members in np.split(np.arange(len(self)), range(step, len(self), step)):
            known = [self._fits[member].covariance for member in members] if self._fits else None
            covariance = np.concatenate(known) if known else ml_covariance(solution, members)
            covariance[~solution.converged[members]] = np.nan
            parts.append(estimates(solution.model, solution.values[members], covariance))
        joined = Estimates._make(map(np.concatenate, zip(*parts, strict=True)))
        names = {name: column * len(self) for name, column in naming_columns(solution.model.table).items()}
        return {"set": np.repeat(np.arange(len(self)), joined.est.shape[1])} | names | estimate_columns(joined)

    def _failures(self) -> Iterable[Diagnostic]:
        converged = self.solution.converged
        faults = (
            ("not-converged", ~converged, "did not converge", "converged"),
            ("inadmissible", converged & ~self.solution.admissible, "gave inadmissible estimates", "admissible"),
        )
        for code, mask, what, column in faults:
            if mask.any():
                cause = f"{mask.sum():,} of {counted(len(self), 'data set')} {what}."
                yield Diagnostic(code, cause, f"The column {column!r} of the measures says which.")
