"""`fsel.scores` and `Fit.scores`: a score on each factor or scale, for every row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fsel.algebra.linalg import Index
from fsel.analyses.check.model import ModelLike, compile
from fsel.analyses.fit.result import Fit, fit_one
from fsel.analyses.scores.text import scores_report
from fsel.analyses.shared import keywords
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.result import Result, frame, one_thread, plain, records, warn
from fsel.data.items import id_columns
from fsel.data.reading import read_new_rows, variables_of
from fsel.diagnostics import Diagnostic, EstimationError, OptionError, counted
from fsel.diagnostics.ledger import PathLike
from fsel.io.data_files import check_data_target, delimited_text, write_data
from fsel.io.declared import declared
from fsel.io.frames import FrameTable
from fsel.io.read import Data, open_table
from fsel.io.table import DataTable
from fsel.measurement.scorer import METHODS, Scorer

if TYPE_CHECKING:
    import pandas as pd


_DIGITS = ".8g"


@dataclass(frozen=True)
class ScoreOptions:
    method: str = "regression"
    id: tuple[str, ...] = ()
    """Columns to copy. By default, those named like an id."""
    min_items: int | None = None

    def __post_init__(self) -> None:
        keywords.choose("method", self.method, METHODS)


@one_thread
def scores(
    model: ModelLike, data: Data = None, *, new: Data = None, out: PathLike | None = None, **options: Any
) -> "Scores":
    """Fit a model to `data`, and score its rows or those of `new`.

    Options: method (regression, bartlett or summated), id, min_items, and those of a fit.
    """
    options = keywords.given(options)
    chosen = keywords.pick(ScoreOptions, options)
    rest = {name: value for name, value in options.items() if name not in keywords.keywords_of(ScoreOptions)}
    claim("out", out, check_data_target)
    bound, table, rest = compile(model).bind(data, rest)
    fit = fit_one(bound, table, rest)
    result = Scores(fit, new, chosen)
    own = (note for note in fit.diagnostics if note.code != "reversed-marker")  # the scores are turned back
    result.diagnostics = tuple(dict.fromkeys((*bound.input_notes, *own, *result.diagnostics)))
    if out is not None:
        write_data(out, result.columns(), _DIGITS)
    warn(result.diagnostics)
    return result


def score_frame(fit: Fit, data: Data, options: Mapping[str, Any]) -> "pd.DataFrame":
    keywords.refuse_unknown(options, keywords.keywords_of(ScoreOptions), "scores")
    result = Scores(fit, data, keywords.pick(ScoreOptions, keywords.given(options)))
    warn(result.diagnostics)
    return result.table


class Scores(Result):
    """One row for each row of the data, in their order, whether or not it could be scored."""

    def __init__(self, fit: Fit, data: Data, options: ScoreOptions) -> None:
        if not fit.converged:
            raise EstimationError("not-converged", "The fit did not converge, so its scores would mean nothing.")
        if fit.sample.matrix is not None:
            cause = "Scores need a fit to rows of data, and this one is to a covariance matrix."
            raise OptionError("no-rows", cause, "Fit the model to rows of data.")
        self.fit, self.method = fit, options.method
        self._table = fit.sample.source if data is None else self._open(data)

        self._ids = {name: self._table.find(name) for name in options.id or self._default_ids()}
        solution, sample = fit.centred.solution, fit.centred.sample
        self._scorer = Scorer(solution, sample, options.method, options.min_items)
        if data is None:
            (rows, group), notes = sample.in_source_order(), list[Diagnostic]()
        else:
            rows, group, notes = read_new_rows(self._table, variables_of(solution.model), sample)
        self._scorer.refuse_unscorable(self._table, rows)
        self._scored, self._answered = self._scorer(rows, group)
        self._summary = self._scorer.summary(self._scored, group)
        self._refuse_clashes()

        self.diagnostics = (*self._scorer.notes(), *notes, *self._unscored(group))

    @property
    def table(self) -> "pd.DataFrame":
        """The ids and, for each factor, its score, standard error and number of items answered."""
        table, source = frame(self.columns(), index=self._table.index), self._table
        if isinstance(source, FrameTable):  # the ids keep their types
            table = table.assign(**{name: source.frame.iloc[:, column].array for name, column in self._ids.items()})
        table.attrs["scales"] = plain(self._summary)
        return table

    @property
    def scales(self) -> "pd.DataFrame":
        """Each score's items, key and determinacy."""
        return frame(self._summary)

    def csv(self) -> str:
        return delimited_text(self.columns(), _DIGITS)

    def to_dict(self, rows: bool = True) -> dict[str, Any]:
        result = {
            "name": self.fit.name,
            "method": self.method,
            "estimator": self.fit.estimator,
            "admissible": self.fit.admissible,
            "warnings": self.warnings,
            "data": describe_dataset(self.fit.sample),
            "scored": {"name": self._table.name, "rows": len(self._answered)},
            "key_stated": self.fit.solution.model.table.roles.reversed is not None,
            "scales": plain(self._summary),
        }
        return result | {"scores": records(self.columns())} if rows else result

    def __str__(self) -> str:
        return scores_report(self.to_dict(rows=False))

    def _open(self, data: Data) -> DataTable:
        """An Mplus input says how to read new data too."""
        script = self.fit.written and self.fit.written.script
        return (declared(open_table(data), script.setup) if script else open_table(data)).snapshot()

    def _default_ids(self) -> list[str]:
        return [name for name in id_columns(self._table) if name not in self.fit.sample.names]

    def columns(self) -> dict[str, Any]:
        ids = {name: [_cell(cell) for cell in self._table.cells(column)] for name, column in self._ids.items()}
        return ids | dict(self._score_columns())

    def _score_columns(self) -> Iterator[tuple[str, Any]]:
        for suffix, values in (("", self._scored.values), ("_se", self._scored.se), ("_n", self._answered)):
            yield from ((scale.name + suffix, own) for scale, own in zip(self._scorer.scales, values.T, strict=True))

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
