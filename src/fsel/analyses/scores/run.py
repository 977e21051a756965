"""`fsel.scores`: fit a model, and score its rows or new ones."""

from typing import TYPE_CHECKING, Any

from fsel.analyses.fit.options import EstimationOptions
from fsel.analyses.fit.result import Fit
from fsel.analyses.fit.run import estimate_written
from fsel.analyses.fit.scored import ScoredRows, ScoreOptions
from fsel.analyses.scores.document import scores_document
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import describe_dataset
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.diagnostics.ledger import PathLike
from fsel.io.data_files import check_data_target, delimited_text, write_data
from fsel.io.read import Data
from fsel.options.common import LongWork
from fsel.options.declaration import option
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd

_DIGITS = ".8g"


class ScoresOptions(ScoreOptions, EstimationOptions, LongWork):
    new: Data = option("Score these rows with the model fitted to the data.", metavar="FILE", parse=lambda data: data)
    out: PathLike | None = option("Write the scores here: .csv, .xlsx, .sav, .dta or .parquet.")


@public(ScoresOptions)
def scores(model: ModelLike, data: Data = None, *, options: ScoresOptions) -> "Scores":
    """Fit a model to `data`, and score its rows or those of `new`."""
    claim("out", options.out, check_data_target)
    written, table, options = WrittenModel.read(model).bind(data, options)
    options.refuse_posterior("scores")
    result = Scores(Fit(written.name, estimate_written(written, table, options), script=written.script), options)
    of_fit = (note for note in result.fit.diagnostics if note.code != "reversed-marker")  # the scores are turned back
    result.diagnostics = tuple(dict.fromkeys((*written.input_notes, *of_fit, *result.notes)))
    if options.out is not None:
        write_data(options.out, result.columns(), _DIGITS)
    return result


COMMAND = Command(
    "MODEL [DATA]",
    ScoresOptions,
    scores,
    "Without --out, the scores are printed as CSV and the summary goes to stderr.",
)


class Scores(ScoredRows, Result):
    def __init__(self, fit: Fit, options: ScoresOptions) -> None:
        super().__init__(fit.centred, options.new, options, fit.script)
        self.fit, self.method, self._saved = fit, options.method, options.out is not None

    @property
    def scales(self) -> "pd.DataFrame":
        """Each score's items, key and determinacy."""
        return frame(self._summary)

    def csv(self) -> str:
        return delimited_text(self.columns(), _DIGITS)

    def piped(self) -> str | None:
        return None if self._saved else self.csv()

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

    def document(self, full: bool = False) -> Document:
        return scores_document(self.to_dict(rows=False))
