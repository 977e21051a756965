"""`fsel.convert`: a model in the other syntax."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from fsel.analyses.check.model import Model, ModelAndData, compile
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import PlainResult
from fsel.analyses.shared.written import ModelLike
from fsel.compiler.mplus_printer import mplus_input
from fsel.compiler.options import ModelOptions
from fsel.diagnostics import Diagnostic, OptionError, listing
from fsel.diagnostics.ledger import PathLike
from fsel.diagnostics.spelling import flag
from fsel.io.data_files import check_model_target
from fsel.io.files import write_file
from fsel.io.read import Data
from fsel.options.declaration import option
from fsel.syntax.mplus.setup import Setup


class ConvertOptions(ModelAndData):
    to: str | None = option(
        "The syntax to write. By default, the one that the model is not in.", choices=("lavaan", "mplus")
    )
    out: PathLike | None = option("Also save the text in this file.")


@public(ConvertOptions)
def convert(model: ModelLike, data: Data = None, *, options: ConvertOptions) -> "Conversion":
    """Write a model in the other syntax. With `data`, it is written with their groups and thresholds."""
    chosen = options.subset(ModelAndData).given
    compiled = compile(model, **chosen) if data is None else compile(model).for_data(data, **chosen)
    to = options.to or ("lavaan" if compiled.script else "mplus")
    if to == "lavaan" and (lost := list(options.subset(ModelOptions).given)):
        cause = f"{flag(lost[0])} would be ignored in a conversion to lavaan's syntax."
        raise OptionError("ignored-option", cause, "Give it when you fit the model.")
    result = _to_lavaan(compiled, data is not None) if to == "lavaan" else _to_mplus(compiled)
    if options.out is not None:
        claim("out", options.out, partial(check_model_target, syntax=to))
        write_file(options.out, result.text)
    return result


COMMAND = Command(
    "MODEL [DATA]",
    ConvertOptions,
    convert,
    "With DATA, the model gets the groups and thresholds of the data.",
    publishes=False,
)


class Conversion(PlainResult):
    def __init__(self, name: str, syntax: str, text: str, renamed: dict[str, str], notes: Iterable[Diagnostic]) -> None:
        self.name, self.syntax, self.text, self.renamed, self.diagnostics = name, syntax, text, renamed, tuple(notes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "syntax": self.syntax,
            "text": self.text,
            "renamed": self.renamed,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return self.text.rstrip("\n")


def _to_mplus(model: Model) -> Conversion:
    text, renamed = mplus_input(model.compiled, model.name)
    notes = list(model.input_notes)
    if renamed:
        changes = listing(f"{old} is {new}" for old, new in renamed.items())
        notes.append(Diagnostic("renamed", f"Mplus cannot spell some names, so {changes}."))
    if model.script:
        notes.append(Diagnostic("setup-left-out", "The input's own DATA, VARIABLE and ANALYSIS are not carried over."))
    return Conversion(model.name, "mplus", text, renamed, notes)


def _to_lavaan(model: Model, bound: bool) -> Conversion:
    """What a model file cannot hold goes into comments and warnings."""
    advice = list(_advice(model.script.setup, bound)) if model.script else []
    text = "".join(f"# {line}\n" for line in advice) + model.text
    notes = (*model.input_notes, *(Diagnostic("setup-left-out", line) for line in advice))
    return Conversion(model.name, "lavaan", text, {}, notes)


def _advice(setup: Setup, bound: bool) -> Iterator[str]:
    flags = [flag(name) + ("" if value is True else f" {value}") for name, value in setup.options.items()]
    if setup.grouping:
        flags.append(f"--group {setup.grouping} --reference {min(setup.groups.values()):g}")
    if flags:
        yield f"Fit with {' '.join(flags)}"
    if setup.grouping and not bound:
        values = listing((f"{value:g}" for value in setup.groups.values()), len(setup.groups))
        yield f"c() lists the groups {values}. They must first appear in the data in this order."
    if setup.codes or setup.marks:
        ranges = dict.fromkeys(pair for own in setup.codes.values() for pair in own)
        codes = [f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ranges]
        yield f"The input declares missing values: {listing([*setup.marks, *codes], 20)}. Give them with --na."
    if setup.categorical and not bound:
        yield "Without data the thresholds are not all known, nor held equal. Give DATA to have them written."
