"""`fsel.compile` and the model that it returns."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Union, overload

from fsel.analyses.check.text import check_report
from fsel.analyses.fit.batch import Batch, fit_batch
from fsel.analyses.fit.result import Fit, fit_one
from fsel.analyses.shared import keywords
from fsel.analyses.shared.prepare import prepare
from fsel.analyses.shared.result import Drawable, frame, keeps_inputs, one_thread, plain, warn
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import Identification, identify
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic, FselError, OptionError, Source
from fsel.diagnostics.ledger import record_input
from fsel.estimators.registry import Estimator
from fsel.io.read import Data, open_table
from fsel.io.table import DataTable
from fsel.syntax.lavaan import parse
from fsel.syntax.mplus.commands import is_mplus
from fsel.syntax.printer import expression_text, model_text
from fsel.syntax.source import file_source, text_source
from fsel.syntax.tree import Statement

if TYPE_CHECKING:
    import pandas as pd

    from fsel.analyses.fit.bayes import BayesFit
    from fsel.syntax.mplus.script import Script

ModelLike = Union[str, os.PathLike[str], "Model"]
"""Model text, the path of a model file, or a compiled model."""


@keeps_inputs
def compile(model: ModelLike, **options: Any) -> "Model":
    """Compile model text, or the file at a `Path`, in lavaan's or Mplus's syntax.

    Options: std_lv, orthogonal, meanstructure, growth, random_x, group_equal, group_partial, ordered, reverse, range,
    rotation and epsilon.
    """
    options = keywords.given(options)
    keywords.refuse_unknown(options, keywords.MODEL_KEYWORDS, "fsel.compile")
    if isinstance(model, Model):
        return model.with_options(**options)
    source, name = model_source(model)
    chosen = keywords.pick(ModelOptions, options)
    if not is_mplus(source):
        return Model(compile_model(parse(source), chosen), name)
    from fsel.syntax.mplus.script import Script

    script = Script(source)
    compiled = Model(_compiled(script, script.statements(), chosen), name, script)
    if (data := compiled.existing_data_file) is not None:  # even a run that does not read it must not replace it
        record_input(data)
    return compiled


def model_source(model: "str | os.PathLike[str]") -> tuple[Source, str]:
    """The text of a model, and its name."""
    if isinstance(model, str) and model.lower().endswith((".fa", ".inp")) and not set(model) & set("~\n"):
        model = Path(model)
    if not isinstance(model, str | os.PathLike):
        raise OptionError("bad-option", f"A model is text or a path, not {type(model).__name__}.")
    return (text_source(model), "model") if isinstance(model, str) else (file_source(Path(model)), Path(model).stem)


def _compiled(script: "Script", statements: tuple[Statement, ...], options: ModelOptions) -> CompiledModel:
    return compile_model(statements, replace(options, groups=len(script.setup.groups) or options.groups))


class Model(Drawable):
    """A compiled model. It needs no data, and can be fitted to any number of data sets."""

    def __init__(self, compiled: CompiledModel, name: str = "model", script: "Script | None" = None) -> None:
        """`script` is the Mplus input that the model came from."""
        self.compiled, self.name, self.script = compiled, name, script
        self.input_notes = tuple(script.notes) if script else ()
        """Warnings about the input file, which belong with every result of this model."""
        self.diagnostics = (*self.input_notes, *compiled.table.notes)

    @property
    def observed(self) -> list[str]:
        """The columns that the model uses, in the order that `fit_many` expects of an array."""
        return list(self.compiled.observed)

    @property
    def latent(self) -> list[str]:
        return list(self.compiled.table.roles.latent)

    @property
    def df(self) -> int:
        return self.compiled.df - self.compiled.unseen_count

    @property
    def npar(self) -> int:
        return self.compiled.npar

    @property
    def text(self) -> str:
        """The model in lavaan's syntax."""
        return model_text(self.compiled.statements)

    @property
    def parameters(self) -> "pd.DataFrame":
        return frame(self._parameter_rows())

    @cached_property
    def identification(self) -> Identification:
        return identify(self.compiled)

    @property
    def trustworthy(self) -> bool:
        return self.identification.identified

    @keeps_inputs
    def with_options(self, **options: Any) -> "Model":
        """The same text under those of the options that concern the model; the others are left to the caller."""
        own = {name: options[name] for name in keywords.MODEL_KEYWORDS if name in options}
        changes = keywords.converted(ModelOptions, own)
        same = replace(self.compiled.options, **changes) == self.compiled.options
        return self if same else Model(self.compiled.with_options(**changes), self.name, self.script)

    def bind(self, data: Data, options: Mapping[str, Any]) -> tuple["Model", DataTable, dict[str, Any]]:
        """The first step of every analysis: the model under these options, the open data, and the options given.

        An Mplus input file supplies the data if there are none, adds the options that it implies, and has its
        variables spelled as the data spell them.
        """
        options = keywords.given(options)
        data = self.data_file if data is None else data
        if data is None:
            raise OptionError("missing-option", "No data were given.", "Name the data file after the model.")
        if self.script is None:
            return self.with_options(**options), open_table(data), options
        from fsel.analyses.shared.mplus import bind_script

        statements, table, options = bind_script(self.script, data, options)
        model = self
        if statements != self.compiled.statements:
            means = self.compiled.options.meanstructure and not self.script.setup.means
            compiled = _compiled(self.script, statements, replace(self.compiled.options, meanstructure=means))
            model = Model(compiled, self.name, self.script)
        return model.with_options(**options), table, options

    @property
    def data_file(self) -> Path | None:
        """The file that an Mplus input names."""
        if self.script is None:
            return None
        from fsel.analyses.shared.mplus import data_file

        return data_file(self.script)

    @property
    def existing_data_file(self) -> Path | None:
        try:
            return self.data_file
        except FselError:
            return None

    @keeps_inputs
    def for_data(self, data: Data, **options: Any) -> "Model":
        """The model as `fit` would compile it for these data, with their groups, and means if they have missing
        values.
        """
        known = (*keywords.MODEL_KEYWORDS, *keywords.keywords_of(DataOptions))
        keywords.refuse_unknown(keywords.given(options), known, "check")
        model, table, options = self.bind(data, options)
        return Model(prepare(model.compiled, table, keywords.pick(DataOptions, options))[0], self.name, self.script)

    @overload
    def fit(self, data: Data = None, *, estimator: Literal["bayes"], **options: Any) -> "BayesFit": ...

    @overload
    def fit(self, data: Data = None, *, estimator: Estimator | None = None, **options: Any) -> Fit: ...

    @overload
    def fit(self, data: Data = None, **options: Any) -> "Fit | BayesFit": ...

    @one_thread
    def fit(self, data: Data = None, **options: Any) -> "Fit | BayesFit":
        """Fit the model to a DataFrame or a file. The keywords are the options of `fsel fit`.

        Returns a `Fit`, or a `BayesFit` with estimator="bayes".
        """
        model, table, options = self.bind(data, options)
        fit: Fit | BayesFit
        if str(options.get("estimator")).lower() == "bayes":
            from fsel.analyses.fit.bayes import fit_bayes

            fit = fit_bayes(model, table, options)
        else:
            fit = fit_one(model, table, options)
        fit.diagnostics = tuple(dict.fromkeys((*model.input_notes, *fit.diagnostics)))
        warn(fit.diagnostics)
        return fit

    @one_thread
    def fit_many(self, data_sets: Iterable[Data], **options: Any) -> Batch:
        """Fit the model to many DataFrames at once, or to an array (sets, rows, `observed`)."""
        options = keywords.given(options)
        batch = fit_batch(self.with_options(**options), data_sets, options)
        warn(batch.diagnostics)
        return batch

    @one_thread
    def simulate(self, n: int, *, standardized: bool = True, **options: Any) -> Any:
        """A DataFrame of n rows for each group, drawn from the values written in the model; with `sets=`, a list.

        Variances left open make each variable's total 1 if `standardized`, and are 1 otherwise. A warning shows
        whatever was filled in. The other options are seed, and tails, categories, cuts and missing as in a study.
        """
        from fsel.analyses.fit.generate import data_sets
        from fsel.engine.population import complete

        population = complete(self.compiled, standardized)
        data = data_sets(population, {"n": n, **options})
        if population.filled:
            warn([Diagnostic("completed-population", f"The population was completed to:\n{population.text}")])
        return data

    def formulas(self) -> list[dict[str, Any]]:
        """The implied variances, covariances and means, each with a SymPy `expression`."""
        from fsel.compiler.formulas import moment_formulas

        return [formula._asdict() for formula in moment_formulas(self.compiled.table)]

    def to_dict(self, formulas: bool = False) -> dict[str, Any]:
        table, verdict = self.compiled.table, self.identification
        result = {
            "name": self.name,
            "identified": verdict.identified,
            "df": self.df,
            "npar": self.npar,
            "groups": table.groups,
            "observed": self.observed,
            "latent": self.latent,
            "parameters": self._parameter_rows(),
            "equalities": self._equalities(),
            "constraints": [restriction.text for restriction in self.compiled.linear + self.compiled.restrictions],
            "unidentified": [dict(zip(("lhs", "op", "rhs", "group"), p, strict=False)) for p in verdict.unidentified],
            "suggestions": verdict.suggestions,
            "warnings": self.warnings,
        }
        if formulas:
            result["formulas"] = [{**row, "expression": str(row["expression"])} for row in self.formulas()]
        return plain(result)

    def __str__(self) -> str:
        return check_report(self.to_dict())

    def _parameter_rows(self) -> list[dict[str, Any]]:
        table = self.compiled.table
        names = ("lhs", "op", "rhs", "group", "label", "free", "value")
        rows = [{name: getattr(parameter, name) for name in names} for parameter in table.parameters]
        defined = ((d.name, ":=", expression_text(d.expression), 0, d.name, False, None) for d in table.definitions)
        return rows + [dict(zip(names, row, strict=True)) for row in defined]

    def _equalities(self) -> list[list[str]]:
        """The sets of parameters that labels, equal() or group_equal hold equal."""
        table = self.compiled.table
        sets: dict[int, list[str]] = {}
        for row, first in enumerate(table.ties):
            if row != first:
                sets.setdefault(first, [table.name(first)]).append(table.name(row))
        return [sets[first] for first in sorted(sets)]
