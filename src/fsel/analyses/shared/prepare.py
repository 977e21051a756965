"""Bring a model and data together: the rows to use, and the model compiled for their groups and missing values."""

from collections.abc import Sequence
from typing import Any

from fsel.compiler.model import CompiledModel
from fsel.compiler.options import ItemOptions
from fsel.compiler.thresholds import refuse_misnumbered_thresholds
from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions
from fsel.data.reading import Variables, read_dataset, variables_of
from fsel.data.rows import choice_of
from fsel.diagnostics import DataError, ModelError, OptionError, did_you_mean
from fsel.io.table import DataTable
from fsel.options.declaration import Options


def prepare(model: CompiledModel, table: DataTable, options: Options) -> tuple[CompiledModel, Dataset]:
    refuse_factor_columns(model, table)
    sample = dataset_for(model, table, options)
    return for_dataset(model, sample), sample


def dataset_for(
    model: CompiledModel, table: DataTable, options: Options, variables: Variables | None = None
) -> Dataset:
    for name in model.options.ordered:
        if name != "all":
            table.find(name, model.table.roles.mentions.get(name))
    return read_dataset(table, variables or variables_of(model), options.subset(DataOptions))


def refuse_factor_columns(model: CompiledModel, table: DataTable) -> None:
    for factor in model.table.roles.latent:
        if table.has(factor):
            cause = f"{factor} is a factor in the model and also a column of {table.name}."
            raise ModelError(
                "factor-is-column", cause, "Give the factor another name.", model.table.roles.mentions[factor]
            )


def for_dataset(model: CompiledModel, sample: Dataset) -> CompiledModel:
    """The model for the sample's groups and categories, with means if its missing values call for them."""
    if model.options.reverse:
        require_key_fits(model.options, model.table.roles.items, sample)
    changes: dict[str, Any] = {}
    if (groups := len(sample.sizes)) != model.table.groups:
        changes["groups"] = groups
    if sample.missing == "fiml" and not model.table.means:
        changes["meanstructure"] = True
    if sample.unseen != model.options.unseen:
        changes["unseen"] = sample.unseen
    if sample.categories:
        refuse_misnumbered_thresholds(model.table, sample.categories)
        changes["thresholds"] = tuple((name, len(values) - 1) for name, values in sample.categories.items())
    elif model.table.thresholds:
        cause = "This analysis treats items as continuous, and the model has ordered ones."
        raise OptionError("ignored-option", cause, "Leave out --ordered and thresholds, or use fsel fit with WLSMV.")
    model = model.with_options(**changes) if changes else model
    _refuse_idle_equalities(model)
    if sample.matrix is not None and model.table.means and not sample.matrix.mean.any():
        cause = "The model has means or intercepts, and this covariance matrix has none to fit them to."
        raise DataError("no-means", cause, "Give the rows of data, or leave out ~ 1, --meanstructure and --growth.")
    return model


def _refuse_idle_equalities(model: CompiledModel) -> None:
    table, families = model.table, model.options.group_equal
    if "thresholds" in families and not table.thresholds:
        cause = "--group-equal thresholds needs ordered items."
        raise OptionError("ignored-option", cause, "Name them with --ordered, or hold the intercepts equal.")
    if model.options.parameterization and not table.thresholds:
        raise OptionError("ignored-option", "--parameterization is for ordered items.", "Name them with --ordered.")
    if (
        "residuals" in families
        and table.thresholds
        and not table.theta
        and len(table.thresholds) == len(model.observed) - len(table.roles.covariates)
    ):
        cause = (
            "--group-equal residuals cannot hold: under delta, ordered items' residual variances are not parameters."
        )
        raise OptionError("ignored-option", cause, "Add --parameterization theta.")


def require_key_fits(options: ItemOptions, items: Sequence[str], sample: Dataset) -> None:
    """A key may name columns that the model leaves out, but a misspelt item must not go unreversed."""
    folded = {item.casefold() for item in items}
    for name in (name for name in options.reverse if name not in (*items, "none")):
        if name.casefold() in folded or not sample.source.has(name):
            remedy = did_you_mean(name, items, "Name the items one by one, or write none.")
            raise OptionError("unknown-variable", f"The key reverses {name}, which is not an item.", remedy)


def refuse_bayesian_parts(model: CompiledModel) -> None:
    for parameter in model.table.parameters:
        if parameter.prior is not None or parameter.candidate:
            used, command = ("ssp()", "fsel select") if parameter.candidate else ("prior()", "--estimator bayes")
            cause = f"{used} would be ignored by this estimator."
            raise OptionError("ignored-option", cause, f"Use {command}, or remove it.", parameter.span)


def refuse_blocks(model: CompiledModel, what: str) -> None:
    if model.axes:
        remedy = "Use fsel fit, compare or invariance with another estimator, or write the model without efa()."
        raise OptionError(
            "ignored-option", f"{what} does not take exploratory blocks.", remedy, model.axes[0].block.span
        )


def refuse_idle_rotation(models: Sequence[CompiledModel]) -> None:
    options = models[0].options
    if (options.rotation or options.epsilon) and not any(model.axes for model in models):
        remedy = 'Mark exploratory factors as in efa("block")*f1 + efa("block")*f2 =~ x1 ... x9.'
        raise OptionError("ignored-option", "There is no exploratory block to rotate.", remedy)


def describe_dataset(sample: Dataset) -> dict[str, Any]:
    """The part of a result's JSON that says what was analysed."""
    return {
        "name": sample.source.name,
        "kind": "rows" if sample.matrix is None else "matrix",
        "rows_read": sample.rows_read,
        "rows_used": sample.n,
        "rows_dropped": dict(sample.dropped),
        "rows_incomplete": sample.incomplete,
        **choice_of(sample.options),
        "missing": sample.missing,
        "ordered": [{"name": name, "categories": values.tolist()} for name, values in sample.categories.items()],
        "groups": [
            {"group": number + 1, "value": value, "n": sample.sizes[number]}
            for number, value in enumerate(sample.group_names)
        ],
    }
