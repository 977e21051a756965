"""A model as its user wrote it, and the first step of every analysis: bringing it together with data and options."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, Union

from fsel.analyses.shared.prepare import refuse_bayesian_parts
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import Identification, identify
from fsel.diagnostics import Diagnostic, FselError, OptionError, Source
from fsel.diagnostics.ledger import record_input
from fsel.io.declared import named_file
from fsel.io.read import Data, open_table
from fsel.io.table import DataTable
from fsel.options.declaration import Options
from fsel.syntax.lavaan import parse
from fsel.syntax.mplus.commands import is_mplus
from fsel.syntax.printer import model_text
from fsel.syntax.source import file_source, text_source
from fsel.syntax.tree import Statement

if TYPE_CHECKING:
    from fsel.syntax.mplus.script import Script

ModelLike = Union[str, os.PathLike[str], "WrittenModel"]
"""Model text, the path of a model file, or a compiled model."""

MODEL_SUFFIXES = (".fa", ".inp")

Chosen = TypeVar("Chosen", bound=Options)


class WrittenModel:
    def __init__(self, compiled: CompiledModel, name: str = "model", script: "Script | None" = None) -> None:
        """`script` is the Mplus input that the model came from."""
        self.compiled, self.name, self.script = compiled, name, script
        self.input_notes = tuple(script.notes) if script else ()
        """Warnings about the input file, which belong with every result of this model."""
        self.diagnostics: tuple[Diagnostic, ...] = (*self.input_notes, *compiled.table.notes)

    @classmethod
    def read(cls, model: ModelLike, options: Options | None = None) -> Self:
        chosen = ModelOptions() if options is None else options.subset(ModelOptions)
        if isinstance(model, cls):
            return model.under(chosen)
        source, name = model_source(model)
        if not is_mplus(source):
            return cls(compile_model(parse(source), chosen), name)
        from fsel.syntax.mplus.script import Script

        script = Script(source)
        written = cls(_compiled(script, script.statements(), chosen), name, script)
        if (data := written.existing_data_file) is not None:  # even a run that does not read it must not replace it
            record_input(data)
        return written

    @property
    def text(self) -> str:
        """The model in lavaan's syntax."""
        return model_text(self.compiled.statements)

    @property
    def source(self) -> Source:
        return next((p.span.source for p in self.compiled.table.parameters if p.span), None) or Source(self.text)

    @cached_property
    def identification(self) -> Identification:
        return identify(self.compiled)

    @property
    def data_file(self) -> Path | None:
        """The file that an Mplus input names."""
        if self.script is None or self.script.setup.file is None:
            return None
        return named_file(self.script.setup.file, Path(self.script.source.name).parent)

    @property
    def existing_data_file(self) -> Path | None:
        try:
            return self.data_file
        except FselError:
            return None

    def under(self, options: Options) -> Self:
        """The same text under those of the options that concern the model."""
        changes = options.subset(ModelOptions).given
        if all(getattr(self.compiled.options, name) == value for name, value in changes.items()):
            return self
        return type(self)(self.compiled.with_options(**changes), self.name, self.script)

    def bind(self, data: Data, options: Chosen, fitted: bool = True) -> tuple[Self, DataTable, Chosen]:
        """The model under these options, the open data, and the options once they are known to agree.

        An Mplus input supplies the data if there are none, adds the options that it implies, and has its variables
        spelled as the data spell them. Its estimator counts only if the model is to be `fitted`.
        """
        data = self.data_file if data is None else data
        if data is None:
            raise OptionError("missing-option", "No data were given.", "Name the data file after the model.")
        if self.script is None:
            options.over(self.compiled.options.given).validate()
            return self.under(options), open_table(data), options
        from fsel.analyses.shared.mplus import bind_script

        statements, table, implied = bind_script(self.script, data, options.given)
        options.refuse_unknown(implied, "This analysis", also=() if fitted else ["estimator"])
        model, options = self, options.over({**implied, "from_mplus": True})
        options.over(self.compiled.options.given).validate()
        if statements != self.compiled.statements:
            means = self.compiled.options.meanstructure and not self.script.setup.means
            compiled = _compiled(self.script, statements, self.compiled.options.replace(meanstructure=means))
            model = type(self)(compiled, self.name, self.script)
        return model.under(options), table, options

    def require_identified(self, compiled: CompiledModel) -> None:
        """`compiled` is this model as made for the data, to be fitted without priors."""
        refuse_bayesian_parts(compiled)
        (self.identification if compiled is self.compiled else identify(compiled)).require()


def model_source(model: object) -> tuple[Source, str]:
    """The text of a model, and its name."""
    if isinstance(model, str) and model.lower().endswith(MODEL_SUFFIXES) and not set(model) & set("~\n"):
        model = Path(model)
    if not isinstance(model, str | os.PathLike):
        raise OptionError("bad-option", f"A model is text or a path, not {type(model).__name__}.")
    return (text_source(model), "model") if isinstance(model, str) else (file_source(Path(model)), Path(model).stem)


def _compiled(script: "Script", statements: tuple[Statement, ...], options: ModelOptions) -> CompiledModel:
    return compile_model(statements, options.replace(groups=len(script.setup.groups) or options.groups))
