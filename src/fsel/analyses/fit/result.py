"""One model fitted to one data set."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import correlations, lower_triangle
from fsel.algebra.ram import observed_moments
from fsel.analyses.fit.advice import advice
from fsel.analyses.fit.bootstrap import BootstrapDraws, bootstrap
from fsel.analyses.fit.text import fit_report
from fsel.analyses.shared import keywords
from fsel.analyses.shared.columns import estimate_columns, naming_columns
from fsel.analyses.shared.keywords import DrawOptions, FitOptions
from fsel.analyses.shared.prepare import describe_dataset, prepare, refuse_bayesian_parts, refuse_idle_rotation
from fsel.analyses.shared.result import Drawable, frame, one_thread, plain, records
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions, refuse_pairwise
from fsel.diagnostics import Diagnostic, EstimationError, OptionError, Progress
from fsel.engine.search import Solution
from fsel.estimators.registry import Estimation, at_covariate_means, estimate, fit_by_group, with_inference
from fsel.inference.diagnose import diagnose
from fsel.inference.errors import estimates
from fsel.inference.score_tests import ModificationIndex, modification_indices
from fsel.io.read import Data
from fsel.io.table import DataTable
from fsel.measurement.keys import key_notes
from fsel.measurement.reliability import GENERAL_COLUMNS, SCALE_COLUMNS, Htmt, Reliability, reliability

if TYPE_CHECKING:
    import pandas as pd

    from fsel.analyses.check.model import Model
    from fsel.engine.population import Population


def fit_one(model: "Model", table: DataTable, options: Mapping[str, Any]) -> "Fit":
    chosen = keywords.pick(FitOptions, options)
    known = (*keywords.MODEL_KEYWORDS, *keywords.keywords_of(DataOptions, FitOptions, DrawOptions), "progress")
    default = "wlsmv" if model.compiled.table.thresholds else "ml"
    keywords.refuse_unknown(options, known, f"The estimator {chosen.estimator or default}")
    resampling = keywords.pick(DrawOptions, options)
    refuse_idle_rotation([model.compiled])
    compiled, sample = prepare(model.compiled, table, keywords.pick(DataOptions, options))
    if resampling.bootstrap and sample.matrix is not None:
        raise OptionError("ignored-option", "--bootstrap needs rows of data, and --cov gives none.", "Give the rows.")
    require_identified(model, compiled)
    estimation, draws = estimate(compiled, sample, chosen.estimator), None
    seed = keywords.seed_or_new(resampling.seed)
    if resampling.bootstrap and estimation.solution.converged[0]:
        draws = bootstrap(estimation, resampling.bootstrap, seed, options.get("progress"))
    fit = Fit(model.name, estimation.solution, sample, chosen, estimation, draws)
    fit.written = model
    if resampling.cutoffs:
        fit._simulate_cutoffs(seed, options.get("progress"))
    return fit


def require_identified(model: "Model", compiled: CompiledModel) -> None:
    """`compiled` is the model as suited to the data."""
    refuse_bayesian_parts(compiled)
    (model.identification if compiled is model.compiled else identify(compiled)).require()


def require_estimable(model: "Model", compiled: CompiledModel, missing: str) -> None:
    """For an analysis by maximum likelihood alone."""
    if compiled.table.thresholds:
        cause = "This analysis uses maximum likelihood, which does not fit ordered items."
        raise OptionError("ignored-option", cause, "Leave out --ordered and thresholds.")
    refuse_pairwise(missing)
    require_identified(model, compiled)


class Fit(Drawable):
    """Estimates, standard errors and fit measures. Advice, modification indices and reliability wait until read."""

    def __init__(
        self,
        name: str,
        solution: Solution,
        sample: Dataset,
        options: FitOptions,
        estimation: Estimation | None = None,
        draws: BootstrapDraws | None = None,
    ) -> None:
        """Without an `estimation`, the solution is concluded here, by the estimator in the options."""
        estimation = estimation or with_inference(solution, sample, options.estimator)
        solution = estimation.solution
        self.name, self.estimation, self.solution, self.sample = name, estimation, solution, sample
        self.written: Model | None = None
        """The model that knows how to read new data."""
        self._table, self._options, self._draws = solution.model.table, options, draws
        self.estimator = estimation.estimator
        self.n = sample.n
        self.converged = bool(solution.converged[0])
        self.admissible = bool(solution.admissible[0])
        self.measures: dict[str, Any] = {name: value.item() for name, value in estimation.measures.items()}
        self.cutoffs: dict[str, Any] | None = None
        self._covariance = estimation.covariance
        self._estimates = estimates(solution.model, solution.values, self._covariance)
        self.diagnostics = (*self._table.notes, *sample.notes, *estimation.notes, *diagnose(solution, self._estimates))
        self.diagnostics += tuple(key_notes(self._table, solution.values[0, 0])) if self.converged else ()
        if draws is not None:
            self._covariance, self._estimates = draws.covariance, draws.errors(self._estimates)
            self.diagnostics += tuple(draws.notes())

    @property
    def trustworthy(self) -> bool:
        return self.converged and (self._draws is None or self._draws.reliable)

    @cached_property
    @one_thread
    def advice(self) -> list[str]:
        """What the data's kurtosis or few categories say about the choice of estimator."""
        return [str(diagnostic) for diagnostic in advice(self.estimation)]

    @property
    def by_group(self) -> "pd.DataFrame":
        """Each group's part of the test statistic, and its SRMR."""
        return frame(self._by_group())

    @cached_property
    def parameters(self) -> "pd.DataFrame":
        columns = self._parameter_columns()
        arrays = {name: np.array(own) for name, own in columns.items() if not isinstance(own[0], str)}
        return frame(columns | arrays, copy=False)  # quicker than pandas' own conversion and copy

    @property
    def vcov(self) -> "pd.DataFrame":
        """The covariance matrix of the estimates, with one row for each set of tied parameters."""
        names = [self._table.name(row) for row in self.solution.model.map.basis]
        return frame(self._covariance[0], index=names, columns=names)

    @property
    def r2(self) -> "pd.DataFrame":
        """The explained share of the variance of each indicator and regressed variable."""
        return frame(self._r2(), columns=["name", "group", "r2"])

    @property
    def residuals(self) -> "pd.DataFrame":
        """Sample less implied correlations, largest first."""
        return frame(self._residuals(), columns=["lhs", "rhs", "group", "residual"])

    @property
    def modindices(self) -> "pd.DataFrame":
        return frame(self._modindices, columns=ModificationIndex._fields)

    @property
    def reliability(self) -> "pd.DataFrame":
        """Omega, alpha and AVE for each factor."""
        return frame(self._reliability.scales or dict.fromkeys(SCALE_COLUMNS, ()))

    @property
    def general(self) -> "pd.DataFrame":
        """Omega total, omega-h and ECV. Empty unless the model has a general factor."""
        return frame(self._reliability.general or dict.fromkeys(GENERAL_COLUMNS, ()))

    @property
    def htmt(self) -> "pd.DataFrame":
        return frame(self._reliability.htmt, columns=Htmt._fields)

    def simulate(self, n: int | None = None, **options: Any) -> Any:
        """A data set drawn from the estimates, by default of this size. The options are those of `Model.simulate`."""
        from fsel.analyses.fit.generate import data_sets

        return data_sets(self._population(), {"n": n, **options}, self.sample.sizes, self.sample.group_names)

    def _simulate_cutoffs(self, seed: int, progress: Progress | None = None) -> None:
        """Set `cutoffs`. Estimates that cannot describe a population leave a warning in its place."""
        from fsel.analyses.fit.cutoffs import simulated_cutoffs

        if self.estimator != "ml" or self.measures["df"] <= 0:
            cause = "--cutoffs simulates the indices of plain maximum likelihood, for a model with df above 0."
            raise OptionError("ignored-option", cause, "For another estimator, write a study for fsel simulate.")
        if self.converged and self.admissible:
            self.cutoffs = plain(simulated_cutoffs(self.solution, self.sample, seed, progress))
        else:
            cause = "No cut-offs were simulated, because these estimates cannot describe a population."
            self.diagnostics += (Diagnostic("no-cutoffs", cause),)

    def _population(self) -> "Population":
        from fsel.engine.population import Population, checked

        self._require_convergence()
        if self.sample.categories:
            cause = "Data cannot be drawn from a fit of ordered items."
            raise OptionError("ignored-option", cause, "Write the values into a model, and simulate it with cuts=.")
        solution = self.solution
        return checked(Population(solution.model, solution.values[0], free_means=solution.moments.mean[0]))

    @one_thread
    def scores(self, data: Data = None, **options: Any) -> "pd.DataFrame":
        """Scores for the rows of `data`, or for those fitted, under their index. Options: method, id and min_items."""
        from fsel.analyses.scores.run import score_frame

        return score_frame(self, data, options)

    def to_dict(self) -> dict[str, Any]:
        result = {
            "name": self.name,
            "estimator": self.estimator,
            "n": self.n,
            "converged": self.converged,
            "admissible": self.admissible,
            "warnings": self.warnings,
            "advice": self.advice,
            "data": describe_dataset(self.sample),
            "measures": plain(self.measures),
            "parameters": records(self._parameter_columns()),
            "r2": plain(self._r2()),
        }
        if self.solution.model.axes:
            from fsel.inference.esem import rotation_rows

            result["rotations"] = plain(rotation_rows(self.solution.model, self.solution.values[0]))
        if self.sample.group_names and self.converged:
            result["by_group"] = records(self._by_group())
        if self.cutoffs is not None:
            result["cutoffs"] = self.cutoffs
        if (draws := self._draws) is not None:
            counts = {"samples": draws.requested, "used": len(draws.raw), "inadmissible": draws.inadmissible}
            result["bootstrap"] = counts | {"seed": draws.seed}
        if self._options.residuals and self.converged:
            result["residuals"] = plain(self._residuals())
        if self._options.modindices and self.converged:
            result["modindices"] = plain(self._modindices)
        if self._options.reliability and self.converged:
            scales, general, htmt = plain(tuple(self._reliability))
            result |= {"reliability": scales, "htmt": htmt}
            result |= {"general": general[0]} if general else {}
            result |= {"general_by_group": general} if len(general) > 1 else {}
        return result

    def __str__(self) -> str:
        return fit_report(self.to_dict())

    def _parameter_columns(self) -> dict[str, Any]:
        columns = naming_columns(self._table) | estimate_columns(self._estimates)
        return columns if self._draws is None else columns | self._draws.intervals()

    def _by_group(self) -> dict[str, Any]:
        self._require_convergence()
        if not self.sample.group_names:
            raise OptionError("missing-option", "This fit has no groups.", "Name the grouping column with group=.")
        return {"value": self.sample.group_names, **fit_by_group(self.estimation)}

    def _r2(self) -> list[dict[str, Any]]:
        explained = {p.rhs if p.op == "=~" else p.lhs for p in self._table.cells if p.op in ("=~", "~")}
        return [
            {"name": p.lhs, "group": p.group, "r2": 1 - float(std)}
            for p, std in zip(self._table.parameters, self._estimates.std[0], strict=False)
            if p.op == "~~" and p.lhs == p.rhs and p.lhs in explained
        ]

    def _residuals(self) -> list[dict[str, Any]]:
        self._require_convergence()
        names = self._table.roles.observed
        moments = self.solution.moments
        implied = observed_moments(self._table.layout, self.solution.values[0])[1]
        residuals = correlations(moments.cov[0]) - correlations(implied)
        rows = [
            {"lhs": names[j], "rhs": names[i], "group": group + 1, "residual": float(own[i, j])}
            for group, own in enumerate(residuals)
            for i, j in zip(*lower_triangle(len(names), -1), strict=True)
            if not moments.unseen[0, group, i, j]
        ]
        return sorted(rows, key=lambda row: -abs(row["residual"]))  # type: ignore[arg-type]

    @cached_property
    @one_thread
    def _modindices(self) -> list[ModificationIndex]:
        self._require_convergence()
        replace(self._options, estimator=self.estimator, modindices=True)  # refuses as the keyword would
        return modification_indices(self.solution)

    @cached_property
    @one_thread
    def _reliability(self) -> Reliability:
        self._require_convergence()
        scores = self.sample.score_covariances() if self.sample.categories else None
        if scores is None or self.centred is self.estimation:
            return reliability(self.solution, self._covariance[0], scores, self.sample.categories)
        return reliability(self.centred.solution, self.centred.covariance[0], scores, self.sample.categories)

    @cached_property
    @one_thread
    def centred(self) -> Estimation:
        return at_covariate_means(self.estimation)

    def _require_convergence(self) -> None:
        if not self.converged:
            raise EstimationError("not-converged", "The fit did not converge, so this would mean nothing.")
