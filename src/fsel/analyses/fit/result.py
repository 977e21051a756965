"""One model fitted to one data set."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import correlations, lower_triangle
from fsel.algebra.ram import observed_moments
from fsel.analyses.fit.advice import advice
from fsel.analyses.fit.bootstrap import BootstrapDraws, bootstrap
from fsel.analyses.fit.document import fit_document
from fsel.analyses.fit.generate import DrawOptions, data_sets
from fsel.analyses.fit.options import FitOptions
from fsel.analyses.fit.scored import ScoredRows, ScoreOptions
from fsel.analyses.shared.columns import estimate_columns, naming_columns
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.public import public
from fsel.analyses.shared.result import Drawable, one_thread, warn
from fsel.comparison.fit_verdict import fit_verdict
from fsel.diagnostics import Diagnostic, EstimationError, OptionError
from fsel.estimators.base import Estimation, fit_by_group
from fsel.inference.diagnose import diagnose
from fsel.inference.errors import estimates
from fsel.inference.score_tests import ModificationIndex, modification_indices
from fsel.io.read import Data
from fsel.measurement.keys import key_notes
from fsel.measurement.reliability import GENERAL_COLUMNS, SCALE_COLUMNS, Htmt, Reliability, reliability
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd

    from fsel.analyses.shared.population import Population
    from fsel.syntax.mplus.script import Script


class Fit(Drawable):
    """Estimates, standard errors and fit measures. Advice, modification indices and reliability wait until read."""

    def __init__(
        self, name: str, estimation: Estimation, options: FitOptions | None = None, script: "Script | None" = None
    ) -> None:
        """An Mplus `script` says how to read new data."""
        solution, sample, options = estimation.solution, estimation.sample, options or FitOptions()
        self.name, self.estimation, self.solution, self.sample, self.script = name, estimation, solution, sample, script
        self._table, self._options = solution.model.table, options
        self.estimator, self.n = estimation.estimator.name, sample.n
        self.converged, self.admissible = bool(solution.converged[0]), bool(solution.admissible[0])
        self.measures: dict[str, Any] = {name: value.item() for name, value in estimation.measures.items()}
        if options.modindices:
            self._require_modindices()
        self._covariance = estimation.covariance
        self._estimates = estimates(solution.model, solution.values, self._covariance)
        self.diagnostics = (*self._table.notes, *sample.notes, *estimation.notes, *diagnose(solution, self._estimates))
        self.diagnostics += tuple(key_notes(self._table, solution.values[0, 0])) if self.converged else ()
        self.cutoffs = self._simulated_cutoffs() if options.cutoffs else None
        self._draws: BootstrapDraws | None = None
        if options.bootstrap and self.converged:
            self._draws = draws = bootstrap(estimation, options.bootstrap, options.seed_in_use, options.progress)
            self._covariance, self._estimates = draws.covariance, draws.errors(self._estimates)
            self.diagnostics += tuple(draws.notes())

    @property
    def seed_used(self) -> int | None:
        return self._options.seed_in_use if self._draws or self.cutoffs else None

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
        return frame(self._modindices, columns=None if self._modindices else ModificationIndex._fields)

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

    @public(DrawOptions)
    def simulate(self, n: int | None = None, *, options: DrawOptions) -> Any:
        """A data set drawn from the estimates, by default of this size."""
        return data_sets(self._population(), options.replace(n=n), self.sample.sizes, self.sample.group_names)

    def _simulated_cutoffs(self) -> dict[str, Any] | None:
        """Estimates that cannot describe a population leave a warning in their place."""
        from fsel.analyses.fit.cutoffs import simulated_cutoffs

        if not self.estimation.estimator.has_likelihood or self.measures["df"] <= 0:
            cause = "--cutoffs simulates the indices of maximum likelihood, for a model with df above 0."
            raise OptionError("ignored-option", cause, "For another estimator, write a study for fsel simulate.")
        if self.converged and self.admissible:
            return plain(simulated_cutoffs(self.estimation, self._options.seed_in_use, self._options.progress))
        self.diagnostics += (
            Diagnostic(
                "no-cutoffs", "No cut-offs were simulated, because these estimates cannot describe a population."
            ),
        )
        return None

    def _population(self) -> "Population":
        from fsel.analyses.shared.population import Population, checked

        self._require_convergence()
        if self.sample.categories:
            cause = "Data cannot be drawn from a fit of ordered items."
            remedy = (
                "Fit them as continuous with --ordered none, or write the values into a model and "
                "simulate it with cuts=."
            )
            raise OptionError("ignored-option", cause, remedy)
        solution = self.solution
        return checked(Population(solution.model, solution.values[0], free_means=solution.moments.mean[0]))

    @public(ScoreOptions)
    def scores(self, data: Data = None, *, options: ScoreOptions) -> "pd.DataFrame":
        """Scores for the rows of `data`, or for those fitted, under their index."""
        scored = ScoredRows(self.centred, data, options, self.script)
        warn(scored.notes, depth=2)
        return scored.table

    def to_dict(self) -> dict[str, Any]:
        result = {
            "name": self.name,
            "estimator": self.estimator,
            "estimator_reason": self.estimation.estimator.reason or None,
            "n": self.n,
            "converged": self.converged,
            "admissible": self.admissible,
            "warnings": self.warnings,
            "advice": self.advice,
            "data": describe_dataset(self.sample),
            "verdict": plain(fit_verdict(self.estimation)) if self.converged else None,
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

    def document(self, full: bool = False) -> Document:
        more = {}
        if full and self.converged:
            scales, general, htmt = plain(tuple(self._reliability))
            more = {
                "residual_map": plain(self._residuals()),
                "reliability": scales,
                "htmt": htmt,
                "general_by_group": general,
            }
        return fit_document(self.to_dict() | more)

    def _parameter_columns(self) -> dict[str, Any]:
        columns = naming_columns(self._table) | estimate_columns(self._estimates)
        return columns if self._draws is None else columns | self._draws.intervals()

    def _by_group(self) -> dict[str, Any]:
        self._require_convergence()
        if not self.sample.group_names:
            raise OptionError("missing-option", "This fit has no groups.", "Name the grouping column with group=.")
        return fit_by_group(self.estimation)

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
    def _modindices(self) -> list[dict[str, Any]]:
        self._require_convergence()
        self._require_modindices()
        rows, factor = (
            [index._asdict() for index in modification_indices(self.solution)],
            self.measures.get("chisq_scaling_factor"),
        )
        return [row | {"mi_scaled": row["mi"] / factor} for row in rows] if factor else rows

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
        """The fit with its covariates centred, so that scores and reliability do not depend on their origin.

        The fit itself, if nothing would change, or if the model is about that origin and so fits differently.
        """
        model, sample = self.solution.model, self.sample
        names = [name for name in model.without_origin if name not in sample.centre]
        if not (names and model.table.means and sample.rows and self.converged):
            return self.estimation
        centred = self.estimation.estimator.estimate(model, sample.centred(names))
        same = np.allclose(centred.solution.discrepancy, self.solution.discrepancy, 1e-4, 1e-7)
        return centred if centred.solution.converged[0] and (same or model.table.thresholds) else self.estimation

    def _require_modindices(self) -> None:
        if not self.estimation.estimator.has_modindices:
            cause = f"Modification indices are changes in χ², which {self.estimator.upper()} does not minimize."
            raise OptionError("ignored-option", cause, "Use --residuals, or another estimator.")

    def _require_convergence(self) -> None:
        if not self.converged:
            raise EstimationError("not-converged", "The fit did not converge, so this would mean nothing.")
