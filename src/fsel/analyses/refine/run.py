"""`fsel.refine`: does an allocation of items to scales suit the data, and which small changes would help?"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.analyses.check.model import Model, ModelLike, compile
from fsel.analyses.fit.result import require_estimable
from fsel.analyses.refine import history as histories
from fsel.analyses.refine import rows
from fsel.analyses.refine.key import markers
from fsel.analyses.refine.plot import residual_figure
from fsel.analyses.refine.search import default_tolerance
from fsel.analyses.refine.structure import read_structure
from fsel.analyses.refine.text import refine_report
from fsel.analyses.shared import keywords
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset, for_dataset, prepare, refuse_blocks
from fsel.analyses.shared.result import Result, frame, keeps_inputs, one_thread, plain, warn
from fsel.compiler.key import key_directives
from fsel.data.dataset import Dataset
from fsel.data.folds import assign_folds
from fsel.data.options import DataOptions
from fsel.data.ranges import shared_range
from fsel.diagnostics import Diagnostic, OptionError, counted, listing
from fsel.diagnostics.ledger import PathLike
from fsel.inference.diagnose import inadmissible_values
from fsel.inference.lcv import implied_moments
from fsel.io.data_files import check_data_target, check_model_target, write_data
from fsel.io.files import write_file
from fsel.io.read import Data
from fsel.measurement.item_residuals import ItemResiduals, item_residuals
from fsel.render.plots import Figure, check_plot_target, saved
from fsel.syntax.printer import model_text

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_KEPT_BACK = 20
_OTHER_KEYWORDS = ("folds", "out", "key", "plot", "progress", "missing", "na", "orthogonal", "std_lv")
_SHARED_KEYWORDS = ("reverse", "range", *keywords.ROW_KEYWORDS)


@dataclass(frozen=True)
class RefineOptions:
    fold_column: str | None = None
    t_df: float | None = None
    tolerance: float | None = None
    max_additions: int = 5
    holdout: float | None = None
    outlier: float = 3.0
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.tolerance is not None and not 0 <= self.tolerance < 100:
            cause = f"--tolerance is a percentage from 0 to 100, not {self.tolerance:g}."
            raise OptionError("bad-option", cause, "0 removes only the items that lower the score.")
        if not 0 < self.outlier < 1e6:
            raise OptionError("bad-option", f"--outlier is a positive number of SDs, not {self.outlier:g}.", "Try 3.")


@one_thread
def refine(model: ModelLike, data: Data = None, **options: Any) -> "Refinement":
    """Score the variants of an allocation by LCV; then move items, remove them, and add what holds up.

    The keywords are the options of `fsel refine`. `out`, `key` and `plot` name files to write.
    """
    files = {name: options.get(name) for name in ("out", "key", "plot")}
    _claim_outputs(**files)
    bound, table, options = compile(model).bind(data, options)
    keywords.refuse_unknown(
        options, (*keywords.keywords_of(RefineOptions), *_OTHER_KEYWORDS, *_SHARED_KEYWORDS), "refine"
    )
    chosen, reading = keywords.pick(RefineOptions, options), keywords.pick(DataOptions, options)
    refuse_blocks(bound.compiled, "refine")
    read_structure(bound.compiled)
    seed = keywords.seed_or_new(chosen.seed)
    whole = prepare(bound.compiled, table, reading)[1]
    if (
        chosen.holdout is not None
        and chosen.holdout > 0
        and (back := round(chosen.holdout * whole.n)) < _FEWEST_KEPT_BACK
    ):
        cause = f"--holdout {chosen.holdout:g} keeps back {counted(back, 'row')}, too few to test anything."
        raise OptionError("bad-option", cause, f"Keep back at least {_FEWEST_KEPT_BACK}.")
    sample, holdout = (whole, None) if chosen.holdout is None else whole.split(chosen.holdout, seed)
    compiled = for_dataset(bound.compiled, sample)
    require_estimable(bound, compiled, sample.missing)

    folds = assign_folds(sample, options.get("folds"), seed, chosen.fold_column, chosen.t_df)
    drawn = holdout is not None or (chosen.fold_column is None and len(folds) < sample.n)
    tolerance = default_tolerance(folds) if chosen.tolerance is None else chosen.tolerance
    history = histories.refine(compiled, folds, tolerance, chosen.max_additions, options.get("progress"))
    settled = replace(chosen, tolerance=tolerance, seed=seed if drawn else None)
    result = Refinement(bound.name, history, holdout, settled, compiled.options.range)
    result.diagnostics = (*bound.input_notes, *result.diagnostics)
    if result.trustworthy:
        result._write(**files)
    warn(result.diagnostics)
    return result


def _claim_outputs(out: PathLike | None, key: PathLike | None, plot: PathLike | None) -> None:
    claim("out", out, check_model_target)
    claim("key", key, check_data_target)
    claim("plot", plot, check_plot_target)


class Refinement(Result):
    """The path from the given allocation to the final one, with the final model, its key and its item residuals."""

    def __init__(
        self,
        name: str,
        history: histories.History,
        holdout: Dataset | None,
        options: RefineOptions,
        stated_range: tuple[str, ...] = (),
    ) -> None:
        self._stated_range = stated_range
        self.name, self.history, self.seed = name, history, options.seed
        self._holdout, self._options = holdout, options
        self._final, self._sample = history.final, history.final.folds.sample
        self._confirmation = None if holdout is None else histories.confirm(history, holdout)
        self.lcv = self._final.lcv
        notes = (*self._sample.notes, *(holdout.notes if holdout else ()), *history.notes, *self._doubts())
        self.diagnostics = tuple(dict.fromkeys(notes))

    @property
    def trustworthy(self) -> bool:
        return bool(np.isfinite(self.lcv))

    @property
    def exploratory(self) -> bool:
        """Whether the data had a say in the final model's structure."""
        return self._final.structure != self.history.path[0].trial.structure

    @property
    def selected(self) -> str:
        """The final model, as a file for `fit` and `compare`."""
        remark = "# Exploratory: fsel refine chose this model from data. Confirm it on other rows.\n"
        structure, loadings, sample = self._final.structure.short_form(), self.history.loadings, self._sample
        strongest = {item: value for (_, item), value in sorted(loadings.items(), key=lambda pair: abs(pair[1]))}
        seen = shared_range(sample.rows[0], sample.names, map(structure.items_of, structure.scales))
        key = key_directives((item for item in structure.items if strongest[item] < 0), self._stated_range, seen)
        return remark * self.exploratory + model_text(key) + structure.text(markers(self._final, loadings))

    @property
    @keeps_inputs
    def model(self) -> Model:
        return Model(compile(self.selected).compiled, f"{self.name}_refined")

    @property
    def variants(self) -> "pd.DataFrame":
        return frame(rows.variant_rows(self.history))

    @property
    def path(self) -> "pd.DataFrame":
        return frame(rows.path_rows(self.history, self._confirmation))

    @property
    def items(self) -> "pd.DataFrame":
        """Each item's worth, and the best move that realignment left untaken."""
        return frame(rows.item_rows(self.history))

    @property
    def key(self) -> "pd.DataFrame":
        return frame(rows.key_rows(self.history))

    @property
    def residuals(self) -> "pd.DataFrame":
        """The standardized residual of each response that was searched on, indexed by its row of the data, from 1."""
        index = rows.row_numbers(self._sample)
        return frame(self._residuals.values, index=index, columns=self._sample.names).rename_axis("row")

    @keeps_inputs
    def plot(self, path: PathLike | None = None) -> Figure:
        """The residuals against the item means and normal quantiles, also written to a .png, .svg or .pdf."""
        place = partial(rows.place_of, self._sample)
        figure = residual_figure(self._residuals, self._sample.names, place, self._options.outlier)
        return saved(figure, path)

    @keeps_inputs
    def save(self, out: PathLike | None = None, key: PathLike | None = None, plot: PathLike | None = None) -> None:
        """Write the final model, the scoring key as a data file, and the figure."""
        _claim_outputs(out, key, plot)
        self._write(out, key, plot)

    def _write(self, out: PathLike | None, key: PathLike | None, plot: PathLike | None) -> None:
        if out is not None:
            write_file(out, self.selected)
        if key is not None:
            write_data(key, rows.key_columns(self.history), ".3f")
        if plot is not None:
            self.plot(plot)

    def to_dict(self) -> dict[str, Any]:
        history, options, holdout = self.history, self._options, None
        if self._holdout is not None and self._confirmation is not None:
            holdout = {"data": describe_dataset(self._holdout), **rows.holdout_summary(self._confirmation)}
        return plain(
            {
                "name": self.name,
                "n": self._sample.n,
                "converged": self.trustworthy,
                "admissible": history.short_form.admissible[0],
                "exploratory": self.exploratory,
                "warnings": self.warnings,
                "data": describe_dataset(self._sample),
                "seed": self.seed,
                "folds": len(self._final.folds),
                "fold_column": options.fold_column,
                "t_df": options.t_df,
                "tolerance": options.tolerance,
                "max_additions": options.max_additions,
                "variants": rows.variant_rows(history),
                "path": rows.path_rows(history, self._confirmation),
                "items": rows.item_rows(history),
                "additions": history.nominees,
                "lcv": self.lcv,
                "summated_lcv": history.summated.lcv,
                "measures": rows.measure_pair(history.path[0].trial.solution, history.short_form),
                "holdout": holdout,
                "scales": rows.scale_rows(history),
                "key": rows.key_rows(history),
                "unplaced": self._final.structure.unplaced,
                "selected": self.selected,
                "residuals": rows.residual_summary(self._residuals, self._sample, options.outlier)
                if self.trustworthy
                else None,
            }
        )

    def __str__(self) -> str:
        return refine_report(self.to_dict())

    @cached_property
    @one_thread
    def _residuals(self) -> ItemResiduals:
        solution = self._final.solution
        mean, cov = implied_moments(solution.model, solution.values, solution.moments)
        return item_residuals(self._sample.rows[0], mean[0, 0], cov[0, 0])

    def _doubts(self) -> Iterator[Diagnostic]:
        final, history = self._final, self.history
        if not self.trustworthy:
            where = (
                f"{final.validation.failed} of {len(final.folds)} folds"
                if final.solution.converged[0]
                else "all the rows"
            )
            cause = f"The model did not converge in {where}, and no move mended that. No file was written."
            yield Diagnostic("not-converged", cause, "A scale may have too few or too weak items: try fsel explore.")
            return
        if not history.short_form.admissible[0]:
            yield from inadmissible_values(history.short_form.model.table, history.short_form.values[0])
        if history.miskeyed:
            cause = f"The data score {listing(item for _, item in history.miskeyed)} against the sign in the model."
            yield Diagnostic("opposite-sign", cause, "The key follows the data. Check the wording and the coding.")
        given = history.path[0].trial.structure
        if short := [
            s for s in final.structure.scales if len(final.structure.items_of(s)) < min(3, len(given.items_of(s)))
        ]:
            cause = f"Only two items are left on {listing(short)}."
            yield Diagnostic("short-scale", cause, "That is a weak basis for a scale: try fewer factors, or new items.")
        if not final.folds.training.settled:
            cause = (
                "The unrestricted covariances did not converge in every fold, so χ² and the EFA score are unreliable."
            )
            yield Diagnostic("em-not-converged", cause, "Too few rows hold some set of items: drop the sparsest.")
