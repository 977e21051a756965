"""`fsel.explore`: how many scales there are, and which item goes where."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.analyses.check.model import Model, compile
from fsel.analyses.explore import allocation
from fsel.analyses.explore.document import exploration_document
from fsel.analyses.explore.plot import exploration_figure
from fsel.analyses.explore.search import Candidate, FactorSearch, search_factors, search_folds
from fsel.analyses.shared.export import frame, plain
from fsel.analyses.shared.items import MOST_FACTORS, FactoringOptions, item_sample, sample_notes
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result, keeps_inputs, one_thread
from fsel.compiler.key import key_directives
from fsel.data.dataset import Dataset
from fsel.data.folds import FoldOptions, assign_folds
from fsel.data.ranges import shared_range
from fsel.diagnostics import DataError, Diagnostic, EstimationError, OptionError, counted, listing
from fsel.diagnostics.ledger import PathLike
from fsel.inference import lcv
from fsel.io.data_files import check_model_target
from fsel.io.files import write_file
from fsel.io.read import Data
from fsel.measurement import dimension
from fsel.measurement.efa.extraction import CORRELATIONS_ONLY, METHODS, extract_best, most_factors
from fsel.measurement.efa.summary import likelihood_measures
from fsel.measurement.retention import redundant_pairs, retained
from fsel.options.declaration import Words, option
from fsel.options.values import Bounds
from fsel.render.document import Document
from fsel.render.plots import Figure, check_plot_target, saved
from fsel.syntax.printer import model_text, name_text

if TYPE_CHECKING:
    import pandas as pd

_DEFAULT_MAX_FACTORS = 10


class ExploreOptions(FactoringOptions, FoldOptions):
    max_factors: int | None = option(
        f"Try from 0 to this many factors; {_DEFAULT_MAX_FACTORS} by default.", bounds=Bounds(1, MOST_FACTORS)
    )
    factors: int | None = option("Build this many scales, whatever LCV chooses.", bounds=Bounds(1, MOST_FACTORS))
    method: Words = option("The extractions to try.", ("ml",), choices=(*METHODS, "all"))
    folds: int | str | None = option(
        "The number of random folds (10), auto to search for it, or loo for one for each row.", metavar="K"
    )
    out: PathLike | None = option("Write the winning model here.")
    plot: PathLike | None = option("Plot LCV and the scree: .png, .svg or .pdf.")

    def validate(self) -> None:
        super().validate()
        if not self.method:
            raise OptionError("bad-option", "--method names no method.")
        for method in self.methods:
            self.check_method(method)
        if self.factors and self.factors > self.limit:
            raise OptionError("bad-option", f"--factors {self.factors} is above --max-factors {self.limit}.")

    @property
    def methods(self) -> tuple[str, ...]:
        every = [m for m in METHODS if self.matrix == "correlation" or m not in CORRELATIONS_ONLY]
        return tuple(dict.fromkeys(every if "all" in self.method else self.method))

    @property
    def limit(self) -> int:
        return self.max_factors or max(_DEFAULT_MAX_FACTORS, self.factors or 0)


@public(ExploreOptions)
def explore(data: Data, *, options: ExploreOptions) -> "Exploration":
    """Choose the number of factors by likelihood cross-validation, and build keyed scales on that choice."""
    options.validate()
    sample = item_sample(data, options, options.fold_column)
    claim("out", options.out, check_model_target)
    claim("plot", options.plot, check_plot_target)
    if unwritable := [name for name in sample.names if "`" in name or not name.isprintable()]:
        raise DataError("bad-name", f"A model cannot hold the name {unwritable[0]!r}.", "Rename the column.")
    most = {method: min(options.limit, most_factors(len(sample.names), method)) for method in options.methods}
    if options.factors and options.factors > max(most.values()):
        cause = f"{len(sample.names)} items determine at most {counted(max(most.values()), 'factor')}."
        raise OptionError("too-many-factors", cause, "Lower --factors.")
    seed, progress = options.seed_in_use, options.progress
    tried: list[FactorSearch] = []
    if str(options.folds).lower() == "auto" and options.fold_column is None and sample.matrix is None:
        search, tried = search_folds(sample, most, options.matrix, seed, options.t_df, progress)
    else:
        folds = assign_folds(sample, options.folds, seed, options.fold_column, options.t_df)
        search = search_factors(folds, most, options.matrix, progress)
    result = Exploration(sample, options, search, tried)
    if options.out is not None:
        write_file(options.out, result.selected)
    if options.plot is not None:
        result.plot(options.plot)
    return result


COMMAND = Command("DATA", ExploreOptions, explore)


class Exploration(Result):
    """The scores are computed at once. The other criteria, the allocations and the key are computed when read."""

    def __init__(
        self, sample: Dataset, options: ExploreOptions, search: FactorSearch, tried: Sequence[FactorSearch]
    ) -> None:
        self._progress = options.progress
        self.sample, self.items, self.n, self.seed = sample, list(sample.names), sample.n, options.seed_in_use
        self._options, self._search, self._tried = options, search, tried
        self._cov = search.folds.sample.moments.cov[0, 0]
        pairs, self._distinct = redundant_pairs(self._cov)
        self.redundant = [(self.items[one], self.items[other]) for one, other in pairs]
        self.diagnostics = (*sample_notes(search.folds.sample), *self._doubts())

    @property
    def scores(self) -> "pd.DataFrame":
        """LCV for each method and number of factors."""
        return frame(self._score_rows())

    @cached_property
    def unstructured_lcv(self) -> float:
        return lcv.unstructured_score(self._search.folds).lcv

    @cached_property
    def chosen(self) -> dict[str, int | None]:
        """The number of factors by each criterion."""
        roots = dimension.eigenvalues(self._cov)
        return {
            "retained": self._retained,
            "lcv": self._search.best.factors,
            "lcv_simplest": self._search.simplest.factors,
            **{name: self._lowest(name) for name in ("bic", "aic")},
            "kaiser": dimension.kaiser(roots),
            **{f"each_{share}": dimension.components_above(roots, share) for share in (5, 10)},
            "parallel": self._parallel,
            "map": int(dimension.average_partials(self._cov).argmin()),
            **{f"variance_{share}": dimension.components_for(roots, share) for share in dimension.VARIANCE_SHARES},
        }

    @cached_property
    @one_thread
    def reverse_coded(self) -> list[str]:
        """The items that load negatively on a single factor. For scoring, use `key`."""
        return allocation.one_factor_reversals(self._cov, self.items)

    @property
    def key(self) -> "pd.DataFrame":
        """Each item's scale, and whether it is reversed within that scale."""
        return frame(self._key_rows(), columns=["item", "scale", "reversed"])

    @property
    def selected(self) -> str:
        """The winning allocation as model text."""
        reminder = "# Found with ordered items: fit it with --ordered.\n" if self.sample.categories else ""
        reverse = [item for scale in self._scales for item in scale.reversed]
        seen = shared_range(self.sample.rows[0], self.items, (scale.items for scale in self._scales))
        return (
            reminder
            + model_text(key_directives(reverse, self._options.range, seen))
            + allocation.scales_text(self._scales, self.items)
            + "".join(f"{name_text(one)} ~~ {name_text(other)}\n" for one, other in self.redundant if self._scales)
        )

    @property
    @keeps_inputs
    def model(self) -> Model:
        """The winning allocation, compiled."""
        if not self._scales:
            raise EstimationError(
                "no-factors", "No scale was found, so there is no model.", "Ask for some with factors=."
            )
        return Model(
            compile(
                self.selected, ordered=[y for s in self._scales for y in s.items if y in self.sample.categories]
            ).compiled,
            "explored",
        )

    @keeps_inputs
    def plot(self, path: PathLike | None = None) -> Figure:
        """LCV and the scree by number of factors, also written to a .png, .svg or .pdf."""
        return saved(exploration_figure(self.to_dict()), path)

    def to_dict(self) -> dict[str, Any]:
        best, options = self._search.best, self._options
        result = {
            "n": self.n,
            "seed": self.seed,
            "warnings": self.warnings,
            "data": describe_dataset(self.sample),
            "items": self.items,
            "matrix": options.matrix,
            "folds": len(self._search.folds),
            "fold_column": options.fold_column,
            "fold_search": [{"folds": len(own.folds), **own.best._asdict()} for own in self._tried],
            "t_df": options.t_df,
            "scores": self._score_rows(),
            "unstructured_lcv": self.unstructured_lcv,
            "unstructured_percent_below_best": 100 * (1 - self.unstructured_lcv / best.lcv),
            "chosen": self.chosen,
            "criteria": self._criteria,
            "eigenvalues": dimension.eigenvalues(self._cov),
            "parallel_eigenvalues": self._chance,
            "average_partials": dimension.average_partials(self._cov),
            "reverse_coded": self.reverse_coded,
            "redundant_pairs": self.redundant,
            "basis": {"factors": self._basis.factors, "method": self._basis.method, "lcv": self._basis.lcv},
            "allocations": self._allocation_rows(),
            "discards": list(allocation.discards(self._patterns, self.items)),
            "scales": self._scales,
            "key": self._key_rows(),
            "selected": self.selected,
        }
        return plain(result)

    def document(self, full: bool = False) -> Document:
        return exploration_document(self.to_dict())

    @cached_property
    @one_thread
    def _retained(self) -> int:
        """The search starts from the largest number that LCV, BIC or parallel analysis supports."""
        search, by_bic = self._search, self._lowest("bic") or 0
        if not (search.simplest.factors or by_bic or self._parallel > 1):
            return 0
        supported = max(search.best.factors, by_bic, self._parallel)
        scored = max(candidate.factors for candidate in search.candidates if not candidate.failed_folds)
        return retained(self._distinct, min(supported, scored, most_factors(len(self.items), "ml")) or 1, self.seed)

    @cached_property
    def _parallel(self) -> int:
        return dimension.parallel(dimension.eigenvalues(self._cov), self._chance)

    def _lowest(self, criterion: str) -> int | None:
        return min(self._criteria, key=itemgetter(criterion))["factors"] if self._criteria else None

    @cached_property
    def _basis(self) -> Candidate:
        return self._best_with(self._options.factors or self._retained)

    def _best_with(self, factors: int) -> Candidate:
        own = (candidate for candidate in self._search.candidates if candidate.factors == factors)
        return max(own, key=lambda candidate: np.nan_to_num(candidate.lcv, nan=-1))

    def _score_rows(self) -> list[dict[str, Any]]:
        return _ranked([candidate._asdict() for candidate in self._search.candidates])

    def _allocation_rows(self) -> list[dict[str, Any]]:
        return _ranked([own._asdict() for own in self._allocations])

    def _key_rows(self) -> list[dict[str, Any]]:
        return [{"item": y, "scale": s.name, "reversed": y in s.reversed} for s in self._scales for y in s.items]

    @property
    def _scales(self) -> tuple[allocation.Scale, ...]:
        return self._allocations[0].scales if self._allocations else ()

    @cached_property
    @one_thread
    def _criteria(self) -> list[dict[str, Any]]:
        """AIC and BIC of the ML solutions that converge. Polychoric correlations have no likelihood to give them."""
        if self.sample.categories:
            return []
        rows, most = [], min(self._options.limit, most_factors(len(self.items), "ml"))
        for factors in range(most + 1):
            if (found := extract_best(self._cov, factors)).converged[0]:
                measures = likelihood_measures(self.sample.moments, found)
                rows.append({"factors": factors} | {name: measures[name] for name in ("chisq", "df", "aic", "bic")})
            if self._progress:
                self._progress("Computing AIC and BIC", factors, most)
        return rows

    @cached_property
    @one_thread
    def _chance(self) -> Array:
        if self.sample.categories:
            return dimension.shuffled_eigenvalues(self.sample, self.seed, self._progress)
        return dimension.chance_eigenvalues(self.sample.moments, self.seed)

    @cached_property
    @one_thread
    def _patterns(self) -> dict[str, Array]:
        found = extract_best(self._distinct, self._basis.factors, self._basis.method, self._options.matrix)
        return allocation.rotated_patterns(found.loadings[0], self.seed)

    @cached_property
    @one_thread
    def _allocations(self) -> list[allocation.Allocation]:
        return allocation.allocations(self._patterns, self._search.folds)

    def _doubts(self) -> Iterator[Diagnostic]:
        candidates, best, asked = self._search.candidates, self._search.best, self._options.max_factors
        if failed := [f"{own.method} with {counted(own.factors, 'factor')}" for own in candidates if own.failed_folds]:
            cause = f"There is no score for {listing(failed)}: the extraction did not converge in every fold."
            yield Diagnostic("not-converged", cause, "The choice is among the others.")
        bounds = {method: most_factors(len(self.items), method) for method in self._options.methods}
        if capped := [f"{most} by {method}" for method, most in bounds.items() if asked and asked > most]:
            yield Diagnostic(
                "fewer-factors", f"{len(self.items)} items determine at most {listing(capped)}, not {asked} factors."
            )
        if self.redundant:
            cause = f"These items are nearly the same: {listing(' and '.join(pair) for pair in self.redundant)}."
            yield Diagnostic(
                "redundant-pair", cause, "They do not count as a factor. Drop one of each, or let them covary."
            )
        if best.factors == self._options.limit < bounds[best.method]:
            cause = f"LCV is highest at {counted(best.factors, 'factor')}, the most that were tried."
            yield Diagnostic("search-limit", cause, "Raise --max-factors to see whether it goes on rising.")


def _ranked(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    below = lcv.percent_below_best([row["lcv"] for row in rows]) if rows else ()
    return [row | {"percent_below_best": percent} for row, percent in zip(rows, below, strict=True)]
