"""A study file to a `Study`. Every mistake is found here, before any work starts."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from fsel.analyses.simulate.bayesian import check_priors, search_model
from fsel.analyses.simulate.read_models import Shelf
from fsel.analyses.simulate.read_rules import read_rules
from fsel.analyses.simulate.sections import Section
from fsel.analyses.simulate.study import BAYESIAN, FORMAT, Cell, Study
from fsel.comparison.nesting import Relation, relations
from fsel.compiler.footing import in_order, same_footing
from fsel.compiler.model import CompiledModel
from fsel.data.distribution import Distribution
from fsel.diagnostics import listing
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.estimators.bayes.estimator import SamplerOptions
from fsel.estimators.bayes.run import Plan
from fsel.estimators.bayes.settings import PriorSettings, checked_settings
from fsel.estimators.registry import ML, NAMES, named
from fsel.inference.esem import rotated
from fsel.options.values import Bounds
from fsel.stats.moments import Moments
from fsel.syntax.toml import toml_file

MOST_CELLS, MOST_REPLICATIONS, MOST_ROWS, MOST_CANDIDATES = 5_000, 10_000_000, 1_000_000, 30

_SHARED = ("grid", "candidates", "priors")
"""What a population may set for itself."""
_TOP = ("format", "title", "seed", "replications", "estimator", "parameters", "thorough", "among", "rules", "bayes")
_POPULATION = ("model", "standardized", "data", "group", *_SHARED)
_RESERVED = ("cell", "population", "replication", "candidate", "rule", "criterion", "among", "rate", "cutoff")


def read_study(content: Mapping[str, Any], source: str, folder: Path) -> Study:
    """`content` is the parsed file. The files that it names are looked for in `folder`."""
    study = Section(content, source)
    study.only((*_TOP, "populations", "distributions", *_SHARED))
    if (version := study.get("format", int, FORMAT)) != FORMAT:
        raise study.error("format", f"this version of fsel reads format {FORMAT}, not {version}.", "Upgrade fsel.")
    title, seed = study.get("title", str, Path(source).stem), study.get("seed", int, None, Bounds(0))
    replications = study.get("replications", int, 100, Bounds(1, MOST_REPLICATIONS))
    reader = _Reader(study, Shelf(folder))
    cells = tuple(reader.cells())
    design = {key: value for key, value in content.items() if key not in ("format", "title", "seed", "replications")}
    digest = hashlib.sha256(json.dumps([design, reader.shelf.digests], default=str).encode()).hexdigest()
    return Study(title, cells, replications, seed, digest)


class _Reader:
    def __init__(self, study: Section, shelf: Shelf) -> None:
        self._study, self.shelf = study, shelf
        self._estimator = named(
            study.choice(
                "estimator",
                study.get("estimator", str, ML.name),
                [name for name in NAMES if not named(name).samples_posterior],
            )
        )
        self._distributions = _distributions(study.section("distributions"))
        self._on_one_footing = cache(_on_one_footing)
        bayes = study.section("bayes")
        bayes.only(("chains", "draws", "warmup"))
        defaults = {"chains": 1, "draws": 4000, "warmup": None}
        self._plan = Plan(
            *(bayes.get(key, int, value, SamplerOptions.declared[key].bounds) for key, value in defaults.items())
        )

    def cells(self) -> Iterator[Cell]:
        populations = self._study.section("populations")
        if not populations.content:
            raise self._study.error("populations", "there is none.", "Add a table [populations.NAME] with a model.")
        sections = {name: populations.section(name) for name in populations.content}
        grids = {name: self._grid(section) for name, section in sections.items()}
        if sum(math.prod(map(len, grid.values())) for grid in grids.values()) > MOST_CELLS:
            raise self._study.error("grid", f"the design has over {MOST_CELLS:,} cells, which is the limit.")
        for name, section in sections.items():
            section.only(_POPULATION)
            self.shelf.used.clear()
            for values in product(*grids[name].values()):
                yield self._cell(section, {"population": name, **dict(zip(grids[name], values, strict=True))})
            if idle := set(grids[name]) - self.shelf.used - {"n", "distribution"}:
                remedy = f"Write {{{min(idle)}}} where its value belongs, or move it to another population's grid."
                raise section.error("model", f"nothing here uses {listing(sorted(idle))} of the grid.", remedy)

    def _grid(self, population: Section) -> dict[str, list[Any]]:
        """Distributions vary slowest and n fastest."""
        grid: dict[str, list[Any]] = {"distribution": ["normal"]}
        for section in (self._study.section("grid"), population.section("grid")):
            for key in section.content:
                grid[key] = section.several(key, {"distribution": str, "n": int}.get(key, float))
                if key in _RESERVED:
                    raise section.error(key, "the results have a column of that name.", "Choose another.")
                if key == "n" and not all(3 <= n <= MOST_ROWS for n in grid[key]):
                    raise section.error(key, f"sample sizes must be from 3 to {MOST_ROWS:,}.")
                for name in grid[key] if key == "distribution" else ():
                    section.choice(key, name, self._distributions)
        if "n" not in grid:
            raise self._study.error("grid.n", "it is missing.", "List the sample sizes: n = [100, 200].")
        grid["n"] = grid.pop("n")
        return grid

    def _cell(self, section: Section, settings: dict[str, Any]) -> Cell:
        study, population = self._study, self.shelf.population(section, settings)
        distribution, groups = self._distributions[settings["distribution"]], population.model.table.groups
        own = (section if "candidates" in section else study).section("candidates")
        if not 1 <= len(own.content) <= MOST_CANDIDATES:
            raise own.error("", f"there must be from 1 to {MOST_CANDIDATES}.", 'Write each as NAME = "f =~ y1 + ...".')
        written = tuple((name, self.shelf.candidate(own, name, settings, groups)) for name in own.content)
        with own.blaming():
            models, related = self._on_one_footing(written, distribution.missing > 0)
        rules = read_rules(study, models, related, self._estimator)
        bayesian = bool({rule.criterion for rule in rules} & {*BAYESIAN, "ssp"})
        models = self._on_one_footing(written, True)[0] if bayesian else models
        observed = next(iter(models.values())).observed
        if absent := [name for name in observed if name not in population.model.observed]:
            raise section.error("model", f"the candidates have {listing(absent)}, and this population does not.")
        self._check_data(distribution, settings, len(observed), bayesian, models)
        mean, cov = population.moments(observed)
        whole = Moments(np.full((1, groups), float(settings["n"])), mean[None], cov[None])
        with study.blaming("rules"):
            sets = {rule.among for rule in rules if rule.criterion == "ssp"}
            searches = {among: search_model({name: models[name] for name in among}) for among in sorted(sets)}
        owner = section if "priors" in section else study
        priors = self._priors(owner)
        with owner.blaming("priors" if "priors" in owner else "rules"):
            check_priors(models.values() if bayesian else (), searches.values(), whole, priors, self._plan)
        limits = {name: rotated(fit_model(model, Likelihood(whole))) for name, model in models.items()}
        if self._estimator.for_ordered:
            counts = tuple((name, len(distribution.thresholds)) for name in observed)
            with own.blaming():
                models = {name: in_order(model.with_options(thresholds=counts)) for name, model in models.items()}
        flags = study.get("parameters", bool, True), study.get("thorough", bool, False)
        return Cell(
            settings,
            population,
            distribution,
            models,
            limits,
            related,
            rules,
            self._estimator,
            priors,
            self._plan,
            searches,
            *flags,
        )

    def _check_data(
        self,
        distribution: Distribution,
        settings: Mapping[str, Any],
        size: int,
        bayesian: bool,
        models: Mapping[str, CompiledModel],
    ) -> None:
        study, name, estimator = self._study, settings["distribution"], self._estimator
        if settings["n"] <= size:
            raise study.error("grid.n", f"{settings['n']} rows are too few for {size} variables.")
        if estimator.for_ordered and not len(distribution.thresholds):
            raise study.error("estimator", f"{estimator.name} needs categories, and the distribution {name} has none.")
        if not estimator.has_likelihood and any(model.table.roles.covariates for model in models.values()):
            remedy = "Begin each candidate with the line # fsel: random_x."
            raise study.error("estimator", f"a study with {estimator.name} cannot have fixed covariates.", remedy)
        if distribution.missing and not estimator.keeps_missing_values:
            raise study.error(
                "estimator", f"{estimator.name} cannot keep the missing values of the distribution {name}."
            )
        if bayesian and any(model.axes for model in models.values()):
            raise study.error("candidates", "Bayesian criteria do not take exploratory blocks.")
        if not bayesian and any(p.prior for model in models.values() for p in model.table.parameters):
            raise study.error("candidates", "prior() would be ignored, since no rule has a Bayesian criterion.")

    def _priors(self, section: Section) -> PriorSettings:
        with section.blaming("priors"):
            if isinstance(given := section.content.get("priors"), str):
                return checked_settings(toml_file(self.shelf.path(given)), given)
            return checked_settings(section.get("priors", dict, {}), "the study's priors")


def _on_one_footing(
    written: tuple[tuple[str, CompiledModel], ...], means: bool
) -> tuple[dict[str, CompiledModel], tuple[Relation, ...]]:
    models = same_footing(
        {name: model.with_options(meanstructure=True) if means else model for name, model in written}
    )[0]
    return models, tuple(relations(models))


def _distributions(section: Section) -> dict[str, Distribution]:
    found = {"normal": Distribution(), "heavy": Distribution(tails=5)}
    for name in section.content:
        own = section.section(name)
        own.only(("tails", "categories", "cuts", "missing"))
        with own.blaming():
            shape = own.get("tails", float), own.get("categories", int), tuple(own.several("cuts", float))
            found[name] = Distribution(*shape, own.get("missing", float, 0.0))
    return found
