"""The result of comparing models."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.analyses.compare.bayes import BayesRivals
from fsel.analyses.compare.document import comparison_document
from fsel.analyses.compare.forms import Form
from fsel.analyses.compare.options import CompareOptions, cutoffs_of
from fsel.analyses.compare.structures import structure_rows
from fsel.analyses.fit.result import Fit
from fsel.analyses.shared.export import frame, plain
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.rivals import about, relation_row
from fsel.comparison import criteria
from fsel.comparison.fit_verdict import fit_verdict
from fsel.comparison.pairs import Pair
from fsel.comparison.verdict import Evidence, Verdict, verdict
from fsel.diagnostics import Diagnostic, FselWarning, counted, listing
from fsel.diagnostics.phrases import label
from fsel.estimators.bayes.describe import prior_rules
from fsel.inference.lcv import Validation, percent_below_best, simplest_competitive
from fsel.measurement.hierarchy import general_factors, higher_order_factors
from fsel.measurement.schmid_leiman import schmid_leiman
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd


class Extras(NamedTuple):
    """What options add to a comparison."""

    validations: Mapping[str, Validation] | None = None
    forms: Sequence[Form] = ()
    bayes: BayesRivals | None = None
    power: dict[str, Any] | None = None


class Comparison(Result):
    """`fits` holds each model's `Fit`; `best` and `threshold` the choices by each criterion; `verdict` the summary.

    With bayes=True, `bayes_fits` holds each model's `BayesFit`.
    """

    def __init__(
        self,
        fits: dict[str, Fit],
        pairs: Sequence[Pair],
        options: CompareOptions,
        seed: int | None,
        notes: Sequence[Diagnostic],
        extras: Extras,
    ) -> None:
        self.fits, self.seed, self.cutoffs = fits, seed, cutoffs_of(options.cutoffs)
        self._pairs, self._options = pairs, options
        validations, self._forms, self._bayes, self.power = extras
        self._validations = validations or {}
        self.bayes_fits = self._bayes.fits if self._bayes else {}
        self._names, first = list(fits), next(iter(fits.values()))
        self._sample, self.n, self._estimator = first.sample, first.n, first.estimation.estimator
        judged = self.bayes_fits or fits
        self._converged = {name: fit.posterior.mixed for name, fit in self.bayes_fits.items()}
        self._converged = self._converged or {name: fit.converged for name, fit in fits.items()}
        self._admissible = {name: fit.admissible for name, fit in judged.items()}
        self._measures = self._collected()
        self._measures |= self._weights() | ({} if validations is None else self._lcv())
        self._headline = self._estimator.headline(self._measures)
        usable, npar = np.array(list(self._converged.values())), self._measures["npar"]
        ties = npar if options.ties == "simpler" else None
        self.best = {
            name: self._named(criteria.best_fitting(name, np.where(usable, self._headline[name], np.nan), ties))
            for name in (*criteria.CRITERIA, "bic_ml", "bic_chisq", *criteria.BAYESIAN_CRITERIA, "lcv")
            if name in self._measures
        }
        self.threshold = {
            name: self._named(criteria.threshold_choice(name, self._headline[name], npar, cutoff))
            for name, cutoff in self.cutoffs.items()
        }
        self.verdict = self._verdict()
        self.diagnostics = (*notes, *self._sample.notes, *self._about_fits(), *self._about_choices())

    @property
    def trustworthy(self) -> bool:
        """Whether anything could be compared, and every chain mixed."""
        if self._bayes:
            return all(self._converged.values())
        return sum(self._converged.values()) > 1 or any(pair.test for pair in self._pairs)

    @property
    def models(self) -> "pd.DataFrame":
        """A row of measures for each model."""
        states = {"converged": list(self._converged.values()), "admissible": list(self._admissible.values())}
        return frame(states | self._measures, index=self._names)

    @property
    def pairs(self) -> "pd.DataFrame":
        return frame([self._pair_row(pair) for pair in self._pairs])

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            "estimator": self._estimator.name,
            "estimator_reason": self._estimator.reason or None,
            "ranked_by": self._leading,
            "n": self.n,
            "seed": self.seed,
            "alpha": self._options.alpha,
            "data": describe_dataset(self._sample),
            "models": [self._model_row(place, fit) for place, fit in enumerate(self.fits.values())],
            "pairs": [self._pair_row(pair) for pair in self._pairs],
            "best": self.best,
            "threshold": self.threshold,
            "cutoffs": self.cutoffs,
            "verdict": self.verdict,
            "warnings": self.warnings,
        }
        if self._validations:
            place = self._simplest_by_lcv()
            simplest = [] if place is None else self._named(np.arange(len(self._names)) == place)
            result["lcv"] = {"folds": len(next(iter(self._validations.values())).solution), "simplest": simplest}
            result["lcv"]["pairwise"] = bool(self._sample.categories)
        if self.power:
            result["power"] = self.power
        if self._forms:
            result["structures"] = structure_rows(self._forms)
        return plain(result)  # type: ignore[no-any-return]

    def document(self, full: bool = False) -> Document:
        preferred = (
            self.fits[self.verdict.models[0]].to_dict() if full and self.verdict.outcome == "preferred" else None
        )
        return comparison_document(self.to_dict(), preferred)

    def _named(self, chosen: Mask) -> list[str]:
        """The models chosen, with every converged model that is equivalent to one of them."""
        taken = {name for name, own in zip(self._names, chosen, strict=True) if own}
        twins = [pair.relation[:2] for pair in self._pairs if pair.twins]
        taken |= {name for both in twins if taken & set(both) for name in both if self._converged[name]}
        return [name for name in self._names if name in taken]

    @property
    def _leading(self) -> str:
        return next(name for name in ("bic", "bic_chisq", "lcv", "rmsea") if name in self._measures)

    @property
    def _group_size(self) -> float:
        return self.n / len(self._sample.sizes)

    def _verdict(self) -> Verdict:
        return verdict(self._evidence())

    def _collected(self) -> dict[str, Array]:
        found = _columns([fit.measures for fit in self.fits.values()])
        if "bic" not in found and not self._sample.categories:
            found["bic_chisq"] = found["chisq"] - found["df"] * np.log(self.n)
        if self._bayes:
            with warnings.catch_warnings(action="ignore", category=FselWarning):  # raised later, with the model's name
                own = _columns([fit.measures for fit in self.bayes_fits.values()])
            shares = np.array(list(self._bayes.evidence.probabilities.values()))
            found |= {"bic_ml": found["bic"], **own, "probability": shares}
        return found

    def _weights(self) -> dict[str, Array]:
        found = {}
        for name in filter(self._measures.__contains__, criteria.INFORMATION_CRITERIA):
            found[f"{name}_diff"] = criteria.shortfall(name, self._measures[name])
            found[f"{name}_weight"] = criteria.weights(self._measures[name])
        return found

    def _lcv(self) -> dict[str, Array]:
        scores: dict[str, Any] = {
            name: own.score for name, own in self._validations.items() if np.isfinite(own.score.lcv)
        }
        top = max(scores.values(), key=lambda score: score.lcv, default=None)
        rows = {name: (own.lcv, own.se, own.percent_above(top or own)[1]) for name, own in scores.items()}
        lcv, se, paired = np.array([rows.get(name, (np.nan,) * 3) for name in self._names]).T
        return {"lcv": lcv, "lcv_se": se, "lcv_percent_below_best": percent_below_best(lcv), "lcv_percent_se": paired}

    def _simplest_by_lcv(self) -> int | None:
        """Pairwise scores lie so close together that their errors, and not a percentage, say which are as good."""
        lcv, npar = self._measures["lcv"], self._measures["npar"]
        if not self._sample.categories:
            return simplest_competitive(lcv, npar)
        near = self._measures["lcv_percent_below_best"] <= 2 * self._measures["lcv_percent_se"] + 1e-7
        return simplest_competitive(np.where(near, lcv, np.nan), npar, np.inf)

    def _poor(self) -> Mask:
        """As `fsel fit` would judge. If the user states cut-offs, a model that meets any of the set is spared."""
        poor = np.array([not fit.converged or fit_verdict(fit.estimation).word == "poor" for fit in self.fits.values()])
        met = [criteria.passes(name, self._headline[name], cutoff) for name, cutoff in self.cutoffs.items()]
        return poor & ~np.any(met, axis=0) if self._options.cutoffs else poor

    def _evidence(self) -> Evidence:
        tables = {name: fit.solution.model.table for name, fit in self.fits.items()}
        return Evidence(
            self._names,
            self._headline,
            np.array(list(self._converged.values())),
            np.array(list(self._admissible.values())),
            self._poor(),
            self._pairs,
            self.best,
            self.cutoffs,
            self._options.alpha,
            bifactor=frozenset(name for name, table in tables.items() if general_factors(table)),
            higher_order=frozenset(name for name, table in tables.items() if higher_order_factors(table)),
            leading=self._leading,
            n=self._group_size,
        )

    def _about_fits(self) -> Iterator[Diagnostic]:
        """What holds for every model is said once."""
        own = {name: [d for d in fit.diagnostics if d not in self._sample.notes] for name, fit in self.fits.items()}
        for name, fit in self.bayes_fits.items():
            with warnings.catch_warnings(action="ignore", category=FselWarning):
                _ = fit.warnings  # runs every check
            of_ml = [d if d in fit.diagnostics else d._replace(cause=f"By ML: {d.cause}") for d in own[name]]
            own[name] = of_ml + [d for d in fit.diagnostics if d not in (*own[name], *self._sample.notes)]
        common = [note for note in own[self._names[0]] if all(note in notes for notes in own.values())]
        yield from common
        yield from (about(name, note) for name, notes in own.items() for note in notes if note not in common)
        for name, validation in self._validations.items():
            if validation.failed:
                cause = f"Without {counted(validation.failed, 'fold')} it did not converge, so its LCV is doubtful."
                yield about(name, Diagnostic("fold-not-converged", cause))

    def _about_choices(self) -> Iterator[Diagnostic]:
        yield from self._bayes.evidence.doubts if self._bayes else ()
        for name in self._names:
            won = [label(criterion) for criterion, winners in self.best.items() if name in winners]
            if won and not self._admissible[name]:
                cause = f"It is best by {listing(won, 20)}, but its solution is inadmissible."
                yield about(name, Diagnostic("inadmissible-best", cause, "Do not choose it as it stands."))
        sizes = [pair.bootstrap.samples for pair in self._pairs if pair.bootstrap]
        if sizes and 1 / (1 + min(sizes)) >= self._options.alpha:
            cause = f"With {counted(min(sizes), 'bootstrap sample')} no p-value can fall below {self._options.alpha:g}."
            yield Diagnostic("few-samples", cause, "Raise --bootstrap.")

    def _model_row(self, place: int, fit: Fit) -> dict[str, Any]:
        row = {
            "name": fit.name,
            "converged": self._converged[fit.name],
            "admissible": self._admissible[fit.name],
            "measures": {key: values[place] for key, values in self._measures.items()},
        }
        if self._bayes:
            own = self.bayes_fits[fit.name]
            row |= {"sampler": own.describe_sampler(), "priors": prior_rules(own.posterior.target)}
            row |= {"ml_converged": fit.converged, "ml_admissible": fit.admissible}
        table = fit.solution.model.table
        if fit.converged and (found := schmid_leiman(table, fit.solution.values[0])):
            items = [(name, table.position[name]) for name in table.roles.mentions if name in table.roles.observed]
            loadings = [
                {"item": name, "group": g + 1, "values": found.loadings[g, at], "uniqueness": found.uniqueness[g, at]}
                for g in range(table.groups)
                for name, at in items
            ]
            row["schmid_leiman"] = {"factors": found.factors, "loadings": loadings}
        return row

    def _pair_row(self, pair: Pair) -> dict[str, Any]:
        row = relation_row(pair.relation) | {
            key: getattr(pair, key) for key in ("chisq_diff", "df_diff", "pvalue", "test")
        }
        details = {key: plain(getattr(pair, key)) for key in ("bootstrap", "reverse_bootstrap", "vuong")}
        details["scaling_factor"] = pair.scaling_factor
        if self._bayes:
            row |= self._bayes.evidence.pair(*pair.relation[:2])._asdict()
        extras = {
            "size": pair.size(self._group_size),
            "favours": pair.favours(self._options.alpha),
            "note": pair.note or None,
        }
        return row | extras | {key: value for key, value in details.items() if value}


def _columns(rows: Sequence[Mapping[str, float]]) -> dict[str, Array]:
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.array([row.get(key, np.nan) for row in rows]) for key in keys}
