"""`fsel.compile` and the model that it returns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from fsel.analyses.check.document import model_document
from fsel.analyses.fit.batch import Batch, fit_batch
from fsel.analyses.fit.generate import DrawOptions, data_sets
from fsel.analyses.fit.options import EstimationOptions, FitOptions
from fsel.analyses.fit.result import Fit
from fsel.analyses.fit.run import fit_written
from fsel.analyses.shared.export import frame, plain
from fsel.analyses.shared.prepare import prepare
from fsel.analyses.shared.public import public
from fsel.analyses.shared.result import Drawable, warn
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.compiler.options import ModelOptions
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic
from fsel.io.read import Data
from fsel.options.declaration import option
from fsel.render.document import Document
from fsel.syntax.printer import expression_text

if TYPE_CHECKING:
    import pandas as pd

    from fsel.analyses.fit.bayes import BayesFit


class ModelAndData(ModelOptions, DataOptions):
    pass


class PopulationOptions(DrawOptions):
    standardized: bool = option("Variances left open make each variable's total 1. Otherwise they are 1.", True)


@public(ModelOptions, warns=False)
def compile(model: ModelLike, *, options: ModelOptions) -> "Model":
    """Compile model text, or the file at a `Path`, in lavaan's or Mplus's syntax."""
    return Model.read(model, options)


class Model(WrittenModel, Drawable):
    """A compiled model. It needs no data, and can be fitted to any number of data sets."""

    shows_formulas = False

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
    def parameters(self) -> "pd.DataFrame":
        return frame(self._parameter_rows())

    @property
    def trustworthy(self) -> bool:
        return self.identification.identified

    @public(ModelOptions, warns=False)
    def with_options(self, *, options: ModelOptions) -> "Model":
        """The same text under other options."""
        return self.under(options)

    @public(ModelAndData, warns=False)
    def for_data(self, data: Data, *, options: ModelAndData) -> "Model":
        """The model as `fit` would compile it for these data: with their groups, categories and missing values."""
        model, table, options = self.bind(data, options, fitted=False)
        return Model(prepare(model.compiled, table, options)[0], self.name, self.script)

    @public(FitOptions)
    def fit(self, data: Data = None, *, options: FitOptions) -> "Fit | BayesFit":
        """Fit the model to a DataFrame or a file. Returns a `Fit`, or a `BayesFit` with estimator="bayes"."""
        return fit_written(self, data, options)

    @public(EstimationOptions)
    def fit_many(self, data_sets: Iterable[Data], *, options: EstimationOptions) -> Batch:
        """Fit the model to many DataFrames at once, or to an array (sets, rows, `observed`)."""
        return fit_batch(self.under(options), data_sets, options)

    @public(PopulationOptions)
    def simulate(self, n: int, *, options: PopulationOptions) -> Any:
        """A DataFrame of n rows for each group, drawn from the values in the model. A warning shows any filled in."""
        from fsel.analyses.shared.population import complete

        population = complete(self.compiled, options.standardized)
        data = data_sets(population, options.replace(n=n))
        if population.filled:
            warn([Diagnostic("completed-population", f"The population was completed to:\n{population.text}")], depth=2)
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
        if formulas or self.shows_formulas:
            result["formulas"] = [{**row, "expression": str(row["expression"])} for row in self.formulas()]
        return plain(result)

    def document(self, full: bool = False) -> Document:
        return model_document(self.to_dict())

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
