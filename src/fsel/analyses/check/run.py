"""`fsel.check`: what can be said of models before they are fitted."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fsel.analyses.check.document import relations_document
from fsel.analyses.check.model import Model, ModelAndData, compile
from fsel.analyses.shared.export import frame
from fsel.analyses.shared.prepare import refuse_idle_rotation
from fsel.analyses.shared.public import Command, models_and_data, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.rivals import (
    Rivals,
    about,
    bind_all,
    input_notes,
    named_models,
    read_candidates,
    relation_row,
)
from fsel.comparison.nesting import relations
from fsel.compiler.footing import same_footing
from fsel.compiler.model import CompiledModel
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import identify
from fsel.diagnostics import Diagnostic
from fsel.io.read import Data
from fsel.options.declaration import switch
from fsel.render.document import Document

if TYPE_CHECKING:
    import pandas as pd


class CheckOptions(ModelAndData):
    formulas: bool = switch("Print the implied covariances in symbols.", offered="command line")


@public(ModelAndData, warns=False)
def check(models: Rivals, data: Data = None, *, options: ModelAndData) -> "Relations":
    """Whether each model is identified, and how each pair is related. Data only supply groups and missing values."""
    written = named_models(models)
    if data is None:
        ModelOptions.refuse_unknown(options.given, "check without data")
        compiled = {name: model.under(options).compiled for name, model in written.items()}
        refuse_idle_rotation(list(compiled.values()))
        return Relations(*same_footing(compiled))
    candidates = read_candidates(*bind_all(written, data, options, fitted=False))
    return Relations(candidates.models, [*input_notes(written), *candidates.notes])


def _command(files: Sequence[str], formulas: bool = False, **options: Any) -> Result:
    (first, *others), data = models_and_data(files)
    result: Model | Relations
    if others:
        result = check([first, *others], data, **options)
    else:
        result = compile(first, **options) if data is None else compile(first).for_data(data, **options)
        refuse_idle_rotation([result.compiled])
    for model in result.models.values() if isinstance(result, Relations) else [result]:
        model.shows_formulas = formulas
    return result


COMMAND = Command(
    "MODEL [MODEL]... [DATA]",
    CheckOptions,
    _command,
    "With several models, show how each pair is related. With DATA, check them against its columns, "
    "groups and missing values.",
)


class Relations(Result):
    def __init__(self, models: Mapping[str, CompiledModel], notes: Iterable[Diagnostic]) -> None:
        self.models = {name: Model(model, name) for name, model in models.items()}
        identified = {name: model for name, model in models.items() if identify(model)}
        self.identified, self._relations = len(identified) == len(models), relations(identified)
        own = (about(name, note) for name, model in self.models.items() for note in model.diagnostics)
        self.diagnostics = (*notes, *own)

    @property
    def trustworthy(self) -> bool:
        return self.identified

    @property
    def pairs(self) -> "pd.DataFrame":
        return frame(self._pair_rows())

    def to_dict(self, formulas: bool = False) -> dict[str, Any]:
        return {
            "identified": self.identified,
            "models": [model.to_dict(formulas) for model in self.models.values()],
            "pairs": self._pair_rows(),
            "warnings": self.warnings,
        }

    def document(self, full: bool = False) -> Document:
        return relations_document(self.to_dict())

    def _pair_rows(self) -> list[dict[str, Any]]:
        df = {name: model.df for name, model in self.models.items()}
        return [relation_row(r) | {"df_diff": df[r.restricted] - df[r.general]} for r in self._relations]
