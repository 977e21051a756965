"""A score on each factor or scale, for every row: what `Fit.scores` and `fsel scores` share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fsel.algebra.linalg import Index
from fsel.analyses.shared.export import frame, plain
from fsel.data.items import id_columns
from fsel.data.reading import read_new_rows, variables_of
from fsel.diagnostics import Diagnostic, EstimationError, OptionError, counted
from fsel.estimators.base import Estimation
from fsel.io.declared import declared
from fsel.io.frames import FrameTable
from fsel.io.read import Data, open_table
from fsel.measurement.scorer import METHODS, Scorer
from fsel.options.declaration import Options, Words, option
from fsel.options.values import Bounds

if TYPE_CHECKING:
    import pandas as pd

    from fsel.syntax.mplus.script import Script


class ScoreOptions(Options):
    method: str = option("How to score.", "regression", choices=METHODS)
    id: Words = option("Columns to copy. By default, those named like an id.", ())
    min_items: int | None = option("The answers that a score needs; half of the items for summated.", bounds=Bounds(0))


class ScoredRows:
    """One row for each row of the data, in their order, whether or not it could be scored."""

    def __init__(self, fit: Estimation, data: Data, options: ScoreOptions, script: "Script | None") -> None:
        """Without `data`, the rows that were fitted. An Mplus `script` says how to read new ones."""
        solution, sample = fit.solution, fit.sample
        if not solution.converged[0]:
            raise EstimationError("not-converged", "The fit did not converge, so its scores would mean nothing.")
        if sample.matrix is not None:
            cause = "Scores need a fit to rows of data, and this one is to a covariance matrix."
            raise OptionError("no-rows", cause, "Fit the model to rows of data.")
        self._table = sample.source
        if data is not None:
            self._table = (declared(open_table(data), script.setup) if script else open_table(data)).snapshot()
        ids = options.id or [name for name in id_columns(self._table) if name not in sample.names]
        self._ids = {name: self._table.find(name) for name in ids}
        self._scorer = Scorer(solution, sample, options.method, options.min_items)
        if data is None:
            (rows, group), notes = sample.in_source_order(), list[Diagnostic]()
        else:
            rows, group, notes = read_new_rows(self._table, variables_of(solution.model), sample)
        self._scorer.refuse_unscorable(self._table, rows)
        self._scored, self._answered = self._scorer(rows, group)
        self._summary = self._scorer.summary(self._scored, group)
        self._refuse_clashes()
        self.notes = (*self._scorer.notes(), *notes, *self._unscored(group))

    @property
    def table(self) -> "pd.DataFrame":
        """The ids and, for each factor, its score, standard error and number of items answered."""
        table, source = frame(self.columns(), index=self._table.index), self._table
        if isinstance(source, FrameTable):  # the ids keep their types
            table = table.assign(**{name: source.frame.iloc[:, column].array for name, column in self._ids.items()})
        table.attrs["scales"] = plain(self._summary)
        return table

    def columns(self) -> dict[str, Any]:
        ids = {name: [_cell(cell) for cell in self._table.cells(column)] for name, column in self._ids.items()}
        return ids | dict(self._score_columns())

    def _score_columns(self) -> Iterator[tuple[str, Any]]:
        for suffix, values in (("", self._scored.values), ("_se", self._scored.se), ("_n", self._answered)):
            yield from (
                (scale.name + suffix, column) for scale, column in zip(self._scorer.scales, values.T, strict=True)
            )

    def _refuse_clashes(self) -> None:
        names = [*self._ids, *(name for name, _ in self._score_columns())]
        if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
            cause = f"The scores would have two columns named {twice[0]}."
            raise OptionError("duplicate-column", cause, "Rename the factor or the id column.")

    def _unscored(self, group: Index) -> Iterator[Diagnostic]:
        if left_out := int((group < 0).sum()):
            cause = f"There are no scores for {counted(left_out, 'row')} outside the rows or groups analysed."
            yield Diagnostic("unscored-rows", cause, "They keep their place, with empty cells.")


def _cell(cell: object) -> object:
    """An id as JSON can hold it."""
    return cell if cell is None or isinstance(cell, str | int | float) else str(cell)
