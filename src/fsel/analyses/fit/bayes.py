"""One model fitted to one data set by Markov chain Monte Carlo."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.fit.bayes_document import bayes_document
from fsel.analyses.shared.columns import naming_columns
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.prepare import describe_dataset, refuse_blocks
from fsel.analyses.shared.result import Drawable, keeps_inputs, one_thread, warn
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.compiler.restate import with_priors_fixed
from fsel.data.dataset import Dataset
from fsel.diagnostics import Diagnostic, ModelError, OptionError
from fsel.diagnostics.extras import need
from fsel.diagnostics.ledger import PathLike
from fsel.estimators.automatic import departure_from_normal
from fsel.estimators.bayes import doubts
from fsel.estimators.bayes.describe import parameter_priors, prior_rules
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.bayes.posterior import MEASURES, Posterior
from fsel.estimators.bayes.run import Plan, sample
from fsel.estimators.bayes.settings import PriorSettings, checked_settings
from fsel.estimators.bayes.target import make_target
from fsel.estimators.registry import BAYES, estimator_for
from fsel.io.data_files import write_data
from fsel.render.document import Document
from fsel.syntax.toml import toml_file

if TYPE_CHECKING:
    import pandas as pd


_CHECKS = {"looic": doubts.loo_doubts, "waic": doubts.loo_doubts, "log_marginal": doubts.bridge_doubts}


def plan_of(options: SamplerOptions) -> Plan:
    return Plan(options.chains, options.draws, options.warmup)


def priors_of(options: SamplerOptions) -> PriorSettings:
    if options.priors is None or isinstance(options.priors, Mapping):
        return checked_settings(options.priors or {})
    return checked_settings(toml_file(Path(options.priors)), str(options.priors))


def fit_sample(name: str, compiled: CompiledModel, rows: Dataset, options: SamplerOptions, seed: int) -> "BayesFit":
    """`compiled` is made for the rows, as by `prepare`."""
    for parameter in compiled.table.parameters:
        if parameter.candidate:
            cause = "ssp() marks a loading to be searched for, and a fit does not search."
            raise OptionError("ignored-option", cause, "Use fsel select, or remove it.", parameter.span)
    compiled = bayesian_model(compiled, rows)
    notes = _require_identified(compiled)
    target = make_target(compiled, rows.moments, rows.rows, priors_of(options))
    with compile_notice():
        return BayesFit(name, sample(target, plan_of(options), seed, options.progress), rows, notes)


def bayesian_model(compiled: CompiledModel, rows: Dataset) -> CompiledModel:
    """The model with means, if the data have any."""
    estimator_for(compiled, BAYES.name).check(compiled, rows)
    refuse_blocks(compiled, "Bayesian estimation")
    compiled = BAYES.adapted(compiled, rows.matrix is None)
    if not compiled.npar:
        raise ModelError("nothing-free", "The model has no free parameter to sample.", "Use --estimator ml.")
    return compiled


def compile_notice() -> AbstractContextManager[Any]:
    """Explains the pause while Numba compiles, which happens once for each installation."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                print(
                    "Compiling the sampler. This takes some seconds; later runs reuse it if it can be saved.",
                    file=sys.stderr,
                )
            self.given = True

        def on_end(self, _: Any) -> None:
            pass

    return event.install_listener("numba:compile", Notice())


class Measures(Mapping[str, float]):
    """The criteria of a fit, each computed when first read."""

    def __init__(self, read: Callable[[str], float]) -> None:
        self._read = read

    def __getitem__(self, name: str) -> float:
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in MEASURES

    def __iter__(self) -> Iterator[str]:
        return iter(MEASURES)

    def __len__(self) -> int:
        return len(MEASURES)

    def __repr__(self) -> str:
        return repr(dict(self))


class BayesFit(Drawable):
    """Posterior draws, their summaries and the criteria. A doubt is raised as a warning when its subject is read."""

    estimator = BAYES.name
    admissible = True

    def __init__(self, name: str, posterior: Posterior, rows: Dataset, notes: tuple[Diagnostic, ...] = ()) -> None:
        self.name, self.posterior, self.sample = name, posterior, rows
        self.n, self.seed, self.sampler = rows.n, posterior.seed, posterior.sampler
        self._table = posterior.target.model.table
        self.diagnostics = (*self._table.notes, *rows.notes, *notes)
        self._checked: set[Any] = set()
        if posterior.open_ended:
            self._check(doubts.mixing_doubts, aloud=False)

    @property
    def draws(self) -> Array:
        """(chains, draws, free parameters), in the order of `names`."""
        return self.posterior.draws

    @property
    def names(self) -> list[str]:
        return [self._table.name(row) for row in self.posterior.target.space.rows]

    @property
    def measures(self) -> Measures:
        return Measures(self._measure)

    @property
    def converged(self) -> bool:
        self._check(doubts.mixing_doubts)
        return self.posterior.mixed

    @property
    def trustworthy(self) -> bool:
        return self.converged

    @property
    def warnings(self) -> list[str]:
        for check in (doubts.mixing_doubts, doubts.estimate_doubts, doubts.loo_doubts, doubts.bridge_doubts):
            self._check(check)
        return super().warnings

    @cached_property
    def advice(self) -> list[str]:
        found = departure_from_normal(self.posterior.target.model, self.sample) if self.sample.rows else ""
        return [f"The likelihood is normal, but {found}. So these intervals are likely to be too narrow."] * bool(found)

    @cached_property
    def parameters(self) -> "pd.DataFrame":
        return frame(self._parameter_columns())

    @property
    def pointwise(self) -> "pd.DataFrame":
        """Each row's lppd, p_waic, elpd_loo and pareto_k, indexed by its position in the data."""
        if self.sample.matrix is not None:
            raise OptionError("needs-rows", "A covariance matrix has no rows to leave out.")
        self._check(doubts.loo_doubts)
        return frame(self.posterior.pointwise._asdict(), index=np.concatenate(self.sample.positions)).sort_index()

    def to_arviz(self) -> Any:
        """An `xarray.DataTree` whose group `posterior` has a variable for each free parameter."""
        xarray = need("xarray", "arviz", "Export to ArviZ")
        variables = {
            name.replace("/", "_"): (("chain", "draw"), self.draws[..., place]) for place, name in enumerate(self.names)
        }
        coordinates = {"chain": np.arange(len(self.draws)), "draw": np.arange(self.draws.shape[1])}
        return xarray.DataTree.from_dict({"posterior": xarray.Dataset(variables, coordinates)})

    @keeps_inputs
    def save_draws(self, path: PathLike) -> None:
        """With the columns chain, draw and one for each free parameter, as CSV or in the format that the name gives."""
        chain, draw = np.indices(self.draws.shape[:2]).reshape(2, -1) + 1
        values = self.draws.reshape(len(chain), -1).T
        write_data(path, {"chain": chain, "draw": draw, **dict(zip(self.names, values, strict=True))})

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "estimator": self.estimator,
            "n": self.n,
            "converged": self.converged,
            "admissible": self.admissible,
            "warnings": self.warnings,
            "advice": self.advice,
            "seed": self.seed,
            "data": describe_dataset(self.sample),
            "sampler": self.describe_sampler(),
            "priors": plain(prior_rules(self.posterior.target)),
            "measures": plain(self.measures),
            "parameters": records(self._parameter_columns()),
        }

    def describe_sampler(self) -> dict[str, Any]:
        posterior = self.posterior
        counts = {"chains": len(self.draws), "draws": self.draws.shape[1], "warmup": posterior.warmup}
        worst = {"rhat_max": posterior.mixing.worst_rhat, "ess_min": posterior.mixing.least_effective}
        return plain({"name": self.sampler, **counts, **worst, "divergent": posterior.divergent})

    def document(self, full: bool = False) -> Document:
        return bayes_document(self.to_dict(), self.draws, self.names)

    @one_thread
    def _measure(self, name: str) -> float:
        value = self.posterior.measure(name)
        if name in _CHECKS:
            self._check(_CHECKS[name])
        return int(value) if name == "npar" else value

    @one_thread
    def _parameter_columns(self) -> dict[str, Any]:
        self._check(doubts.mixing_doubts)
        self._check(doubts.estimate_doubts)
        posterior = self.posterior
        names = ("est", "se", "ci_lower", "ci_upper", "std_all", "std_se", "std_ci_lower", "std_ci_upper")
        summaries = dict(zip(names, (*posterior.summary, *posterior.standardized), strict=True))
        priors = parameter_priors(posterior.target) + [None] * len(self._table.definitions)
        return naming_columns(self._table) | summaries | posterior.mixing._asdict() | {"prior": priors}

    @one_thread
    def _check(self, check: Callable[[Posterior], Iterator[Diagnostic]], aloud: bool = True) -> None:
        if check not in self._checked:
            self._checked.add(check)
            found = tuple(check(self.posterior))
            self.diagnostics += found
            warn(found if aloud else ())


def _require_identified(compiled: CompiledModel) -> tuple[Diagnostic, ...]:
    """Priors that the user has chosen may stand in for constraints (Muthén and Asparouhov 2012)."""
    verdict = identify(compiled)
    if verdict.identified:
        return ()
    if any(p.prior is not None for p in compiled.table.parameters) and identify(with_priors_fixed(compiled)).identified:
        cause = "The data alone do not identify this model; its prior() settings do."
        return (Diagnostic("identified-by-priors", cause, "BIC counts each of those parameters in full."),)
    raise verdict.error()
