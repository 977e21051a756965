"""`fsel.check`: what can be said of models before they are fitted."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from fsel.analyses.check.model import Model
from fsel.analyses.check.text import rivals_report
from fsel.analyses.shared import keywords
from fsel.analyses.shared.prepare import refuse_idle_rotation
from fsel.analyses.shared.result import Result, frame, one_thread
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
from fsel.compiler.remedies import identify
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic
from fsel.io.read import Data

if TYPE_CHECKING:
    import pandas as pd


@one_thread
def check(models: Rivals, data: Data = None, **options: Any) -> "Relations":
    """Whether each model is identified, and how each pair is related. Data only supply groups and missing values."""
    options, named = keywords.given(options), named_models(models)
    known = (*keywords.MODEL_KEYWORDS, *(() if data is None else keywords.keywords_of(DataOptions)))
    keywords.refuse_unknown(options, known, "check without data" if data is None else "check")
    if data is None:
        compiled = {name: model.with_options(**options).compiled for name, model in named.items()}
        refuse_idle_rotation(list(compiled.values()))
        return Relations(*same_footing(compiled))
    field = read_candidates(*bind_all(named, data, options)[:3])
    return Relations(field.models, [*input_notes(named), *field.notes])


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

    def __str__(self) -> str:
        return rivals_report(self.to_dict())

    def _pair_rows(self) -> list[dict[str, Any]]:
        df = {name: model.df for name, model in self.models.items()}
        return [relation_row(r) | {"df_diff": df[r.restricted] - df[r.general]} for r in self._relations]
