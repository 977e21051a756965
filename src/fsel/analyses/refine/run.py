"""`fsel.refine`: does an allocation of items to scales suit the data, and which small changes would help?"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.analyses.check.model import Model, compile
from fsel.analyses.refine import history as histories
from fsel.analyses.refine import rows
from fsel.analyses.refine.document import refinement_document
from fsel.analyses.refine.key import markers
from fsel.analyses.refine.plot import residual_figure
from fsel.analyses.refine.search import default_tolerance
from fsel.analyses.refine.structure import read_structure
from fsel.analyses.shared.columns import estimate_columns, naming_columns
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset, for_dataset, prepare, refuse_blocks
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result, keeps_inputs, one_thread
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.compiler.key import key_directives
from fsel.compiler.options import ModelOptions
from fsel.data.dataset import Dataset
from fsel.data.folds import FoldOptions, assign_folds
from fsel.data.options import DataOptions
from fsel.data.ranges import shared_range
from fsel.diagnostics import Diagnostic, OptionError, counted, listing
from fsel.diagnostics.ledger import PathLike
from fsel.engine.loss import SINGLE_FIT
from fsel.estimators.registry import ML
from fsel.inference.diagnose import inadmissible_values
from fsel.inference.errors import estimates, ml_covariance
from fsel.inference.lcv import implied_moments
from fsel.io.data_files import check_data_target, check_model_target, write_data
from fsel.io.files import write_file
from fsel.io.read import Data
from fsel.measurement.item_residuals import ItemResiduals, item_residuals
from fsel.options.common import RandomWork
from fsel.options.declaration import option
from fsel.options.values import SHARE, Bounds
from fsel.render.document import Document
from fsel.render.plots import Figure, check_plot_target, saved
from fsel.syntax.printer import model_text

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_KEPT_BACK = 20


_UNSUITED = (
    "ordered",
    "parameterization",
    "meanstructure",
    "growth",
    "random_x",
    "group_equal",
    "group_partial",
    "rotation",
    "epsilon",
    "group",
    "reference",
    "cov",
    "n",
)


class RefineOptions(FoldOptions, ModelOptions, DataOptions, RandomWork, without=_UNSUITED):
    tolerance: float | None = option(
        "The percent of the score that removals may cost in all.",
        bounds=Bounds(0, 99.999),
        hint="0 removes only the items that lower the score.",
    )
    max_additions: int = option("The most residual covariances and cross-loadings to add.", 5, bounds=Bounds(0))
    holdout: float | None = option("Keep this share of the rows back for a fair test.", bounds=SHARE)
    outlier: float = option("List the item residuals beyond this many SDs.", 3.0, bounds=Bounds(0, 1e6, open=True))
    out: PathLike | None = option("Write the final model.")
    key: PathLike | None = option("Write the scoring key: .csv, .xlsx and others.")
    plot: PathLike | None = option("Draw the item residuals: .png, .svg or .pdf.")


@public(RefineOptions)
def refine(model: ModelLike, data: Data = None, *, options: RefineOptions) -> "Refinement":
    """Score the variants of an allocation by LCV; then move items, remove them, and add what holds up."""
    _claim_outputs(options.out, options.key, options.plot)
    written, table, options = WrittenModel.read(model).bind(data, options)
    refuse_blocks(written.compiled, "refine")
    read_structure(written.compiled)
    seed, whole = options.seed_in_use, prepare(written.compiled, table, options)[1]
    if options.holdout is not None and (back := round(options.holdout * whole.n)) < _FEWEST_KEPT_BACK:
        cause = f"--holdout {options.holdout:g} keeps back {counted(back, 'row')}, too few to test anything."
        raise OptionError("bad-option", cause, f"Keep back at least {_FEWEST_KEPT_BACK}.")
    sample, holdout = (whole, None) if options.holdout is None else whole.split(options.holdout, seed)
    compiled = for_dataset(written.compiled, sample)
    if compiled.table.thresholds:
        cause = "This analysis uses maximum likelihood, which does not fit ordered items."
        raise OptionError("ignored-option", cause, "Leave out --ordered and thresholds.")
    ML.check(compiled, sample)
    written.require_identified(compiled)

    folds = assign_folds(sample, options.folds, seed, options.fold_column, options.t_df)
    drawn = holdout is not None or (options.fold_column is None and len(folds) < sample.n)
    tolerance = default_tolerance(folds) if options.tolerance is None else options.tolerance
    history = histories.refine(compiled, folds, tolerance, options.max_additions, options.progress)
    settled = options.replace(tolerance=tolerance, seed=seed if drawn else None, range=compiled.options.range)
    result = Refinement(written.name, history, holdout, settled)
    result.diagnostics = (*written.input_notes, *result.diagnostics)
    if result.trustworthy:
        result._write(options.out, options.key, options.plot)
    return result


COMMAND = Command("MODEL [DATA]", RefineOptions, refine)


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
    ) -> None:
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
        key = key_directives((item for item in structure.items if strongest[item] < 0), self._options.range, seen)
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

    def document(self, full: bool = False) -> Document:
        result = self.to_dict()
        if full and self.trustworthy:
            solution = self.history.short_form
            found = estimates(solution.model, solution.values, ml_covariance(solution, SINGLE_FIT))
            result["parameters"] = records(naming_columns(solution.model.table) | estimate_columns(found))
        return refinement_document(result, self.plot)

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
