"""A Monte Carlo study, once its file has been read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fsel.analyses.shared.population import Population
from fsel.comparison.nesting import Relation
from fsel.comparison.rules import Rule
from fsel.compiler.model import CompiledModel
from fsel.data.distribution import Distribution
from fsel.engine.solution import Solution
from fsel.estimators.base import Estimator
from fsel.estimators.bayes.run import Plan
from fsel.estimators.bayes.settings import PriorSettings

FORMAT = 1
"""Of study files and of result folders."""


LIKELIHOOD_CRITERIA = ("aic", "bic", "abic", "lcv")

BAYESIAN = ("bic_bayes", "dic", "waic", "looic", "log_marginal", "ppp")


@dataclass(frozen=True, eq=False)
class Cell:
    """One condition of the design."""

    settings: Mapping[str, Any]
    """The population's name, the distribution's, n, and each placeholder's value."""
    population: Population
    distribution: Distribution
    candidates: Mapping[str, CompiledModel]
    """On the same footing, and so with the same `observed`."""
    limits: Mapping[str, Solution]
    """Each candidate, as a model of continuous variables, fitted to the population itself."""
    relations: tuple[Relation, ...]
    rules: tuple[Rule, ...]
    estimator: Estimator
    priors: PriorSettings
    plan: Plan
    searches: Mapping[tuple[str, ...], CompiledModel]
    """For each set of candidates that a spike-and-slab search chooses among, the model that it runs on."""
    parameters: bool
    thorough: bool

    @property
    def observed(self) -> tuple[str, ...]:
        return next(iter(self.candidates.values())).observed

    @property
    def sizes(self) -> list[int]:
        return [self.settings["n"]] * self.population.model.table.groups

    @property
    def criteria(self) -> set[str]:
        return {rule.criterion for rule in self.rules}

    @property
    def batched(self) -> bool:
        """Whether all the work can be done on a batch of moments."""
        return self.estimator.is_plain_ml and not self.criteria & {*BAYESIAN, "ssp", "lcv", "test"}

    @property
    def block_size(self) -> int:
        """How many replications make one round. It depends on the cell alone, never on the workers."""
        if self.batched and self.distribution.normal:
            return max(10, min(500, 80_000 // len(self.observed) ** 2))
        most = 10 if self.criteria & {*BAYESIAN, "ssp", "test"} else 50
        return max(1, min(most, 5_000_000 // (sum(self.sizes) * len(self.observed))))


class Study(NamedTuple):
    title: str
    cells: tuple[Cell, ...]
    replications: int
    seed: int | None
    fingerprint: str
    """Changes with anything in the file, or in the files that it names, that could change a result."""
