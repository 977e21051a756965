"""From an open table to a `Dataset`: choose the rows, apply the missing codes, screen the values, sort into groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask
from fsel.compiler.key import response_range
from fsel.compiler.model import CompiledModel
from fsel.data import screening
from fsel.data.categories import category_notes, find_categories
from fsel.data.dataset import Dataset, Rows
from fsel.data.missing_codes import MissingCodes
from fsel.data.options import DataOptions
from fsel.data.ranges import refuse_outside, refuse_stray_ratings
from fsel.data.rows import choose_rows
from fsel.diagnostics import DataError, Diagnostic, OptionError, counted, did_you_mean, limits, listing
from fsel.io.matrix import read_matrix
from fsel.io.summary_rows import refuse_summary_rows
from fsel.io.table import DataTable, Spans


class Variables(NamedTuple):
    """The columns that an analysis uses, and the parts that they play."""

    names: Sequence[str]
    scales: Sequence[Sequence[str]] = ()
    """The items that share a response format, as far as is known."""
    covariates: Sequence[str] = ()
    ordered: Sequence[str] = ()
    range: Sequence[str] = ()
    """The words of --range."""
    spans: Spans | None = None

    @property
    def items(self) -> list[str]:
        return [name for name in self.names if any(name in scale for scale in self.scales)]


def variables_of(model: CompiledModel) -> Variables:
    roles, ordered = model.table.roles, list(model.table.thresholds)
    scales = [own for names in roles.indicators.values() if (own := [n for n in names if n not in roles.indicators])]
    scales += [[name] for name in ordered if name not in roles.items]
    return Variables(model.observed, scales, roles.covariates, ordered, model.options.range, roles.mentions)


def read_dataset(table: DataTable, variables: Variables, options: DataOptions) -> Dataset:
    """With ordered items, missing values are kept pairwise, but a row needs all the covariates."""
    if variables.ordered:
        _refuse_for_ordered(options)
    if options.n is not None:
        matrix, notes = read_matrix(table, variables.names, options.n, variables.spans)
        return Dataset(table, tuple(variables.names), (), (), rows_read=options.n, notes=tuple(notes), matrix=matrix)
    dataset = _read_rows(table.snapshot(), variables, options)
    if not variables.ordered:
        return dataset
    categories = find_categories(dataset.rows, variables.names, variables.ordered, dataset.group_names)
    return replace(dataset, categories=categories, notes=(*dataset.notes, *category_notes(categories)))


def read_new_rows(table: DataTable, variables: Variables, fitted: Dataset) -> tuple[Array, Index, list[Diagnostic]]:
    """Every row (n, p) of new data as the fitted rows were read, each one's group or −1, and what was noticed."""
    codes, names = MissingCodes(table, fitted.options.na, strict=False), fitted.names
    values = codes.without_own(table, names)
    if not len(values):
        raise DataError("no-rows", f"{table.name} has no rows of data.")
    refuse_summary_rows(table, values)
    known = np.concatenate(fitted.rows) + fitted.shift  # these say what is ordinary, however few the new rows are
    both, notes = codes.without_general(table, np.concatenate([values, known]), names, variables.items)
    values = both[: len(values)]
    screening.refuse_infinite(table, names, values)
    _refuse_impossible_answers(table, values if variables.range else both, variables._replace(names=names))
    notes += screening.likely_codes(names, values, np.fmin.reduce(values), np.fmax.reduce(values))
    group = np.zeros(len(values), dtype=np.intp)
    if fitted.options.group is not None:
        labels = codes.labels(table, fitted.options.group, "NA" in fitted.group_names)
        if strangers := [label for label in dict.fromkeys(labels) if label not in (None, *fitted.group_names)]:
            cause = f"The model was fitted to the groups {listing(fitted.group_names)}, not to {listing(strangers)}."
            raise DataError("bad-groups", cause, "Leave those rows out, or fit the model without groups.")
        group = _group_numbers(labels, fitted.group_names)
    return values - fitted.shift, group, notes


def _refuse_for_ordered(options: DataOptions) -> None:
    if options.cov:
        raise OptionError("ignored-option", "Ordered items need rows of data, and --cov gives none.", "Give the rows.")
    if options.missing == "fiml":
        cause = "FIML is for continuous items."
        raise OptionError(
            "ignored-option", cause, "Leave --missing out: missing values in ordered items are kept pairwise."
        )


def _read_rows(source: DataTable, variables: Variables, options: DataOptions) -> Dataset:
    codes, names = MissingCodes(source, options.na), tuple(variables.names)
    table, chosen, dropped = choose_rows(source, options, codes)
    values, notes = _screened_values(table, variables, codes)
    group, group_names = _groups(table, names, options, codes, len(values))
    reasons = _unusable(values, group, variables, options)
    if count := sum(int(reasons[reason].sum()) for reason in reasons if "covariate" in reason):
        cause = f"{counted(count, 'row')} had to be left out: ordered items are fitted given the covariates."
        notes.append(
            Diagnostic("covariate-gaps", cause, "--random-x keeps them, by treating the covariates as normal.")
        )
    used = ~np.logical_or.reduce(list(reasons.values()))
    places = np.arange(len(values)) if chosen is None else chosen
    members = [np.flatnonzero(used & (group == number)) for number in range(len(group_names) or 1)]
    rows = tuple(values[own] if len(own) < len(values) else values for own in members)
    unfitted = np.flatnonzero(~used & (group >= 0))
    incomplete = any(np.isnan(own.sum()) for own in rows)
    dataset = Dataset(
        source,
        names,
        rows,
        tuple(places[own] for own in members),
        group_names,
        options.missing or ("listwise" if not incomplete else "pairwise" if variables.ordered else "fiml"),
        len(values) + sum(dropped.values()),
        {**dropped, **{reason: int(mask.sum()) for reason, mask in reasons.items() if mask.any()}},
        tuple(notes),
        options=options,
        unfitted=Rows(values[unfitted], places[unfitted], group[unfitted]) if len(unfitted) else None,
    )
    if rows[0] is not values:
        dataset.check_groups(may_be_empty=set(names) - set(variables.covariates) if group_names else ())
    return dataset


def _screened_values(table: DataTable, variables: Variables, codes: MissingCodes) -> tuple[Array, list[Diagnostic]]:
    names = variables.names
    values = codes.without_own(table, names, variables.spans)
    if not len(values):
        raise DataError("no-rows", f"{table.name} has no rows of data.")
    refuse_summary_rows(table, values)
    items = variables.items or [name for name in names if name not in variables.covariates]
    values, notes = codes.without_general(table, values, names, items)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.nan_to_num(np.maximum(-low, high)).max() > screening.LARGEST:
        screening.refuse_infinite(table, names, values)
    screening.refuse_uninformative(names, low, high, "")
    _refuse_impossible_answers(table, values, variables)
    return values, [*notes, *screening.likely_codes(names, values, low, high)]


def _refuse_impossible_answers(table: DataTable, values: Array, variables: Variables) -> None:
    if variables.range:
        refuse_outside(table, values, variables.names, variables.items, response_range(variables.range))
    else:
        refuse_stray_ratings(table, values, variables.names, variables.scales, variables.ordered)


def _unusable(values: Array, group: Index, variables: Variables, options: DataOptions) -> dict[str, Mask]:
    """The rows to leave out, each under the first reason that applies."""
    reasons: dict[str, Any] = {"without a group": group < 0}
    if np.isnan(values.sum()):
        absent, covariate = np.isnan(values), np.isin(variables.names, variables.covariates)
        reasons["wholly empty"] = absent.all(1)
        if options.missing == "listwise":
            reasons["incomplete"] = absent.any(1)
        elif variables.ordered:
            reasons["without a covariate"] = absent[:, covariate].any(1)
            reasons["with covariates only"] = absent[:, ~covariate].all(1)
    earlier = np.zeros(len(values), dtype=bool)
    for mask in reasons.values():
        mask &= ~earlier
        earlier |= mask
    return reasons


def _groups(
    table: DataTable, names: Sequence[str], options: DataOptions, codes: MissingCodes, size: int
) -> tuple[Index, tuple[str, ...]]:
    """Each row's group in order of first appearance after the reference, -1 for none, and the groups' values."""
    if options.group is None:
        return np.zeros(size, dtype=np.intp), ()
    if options.group in names:
        cause = f"{options.group} is both the grouping column and a variable of the model."
        raise DataError("group-in-model", cause, "It is constant within each group: take it out of the model.")
    labels = codes.labels(table, options.group, options.reference == "NA")
    found = tuple(label for label in dict.fromkeys(labels) if label is not None)
    if not 2 <= len(found) <= limits.GROUPS:
        cause = f"The grouping column {options.group} has {counted(len(found), 'value')}: {listing(found, 5)}."
        raise DataError("bad-groups", cause, f"It needs from 2 to {limits.GROUPS}.")
    if (first := options.reference) is not None:
        if first not in found:
            cause = f"The grouping column {options.group} has no value {first!r} to serve as --reference."
            raise DataError("bad-groups", cause, did_you_mean(first, found, f"Its values are {listing(found, 12)}."))
        found = (first, *(label for label in found if label != first))
    return _group_numbers(labels, found), found


def _group_numbers(labels: Sequence[str | None], groups: Sequence[str]) -> Index:
    number: dict[str | None, int] = {label: index for index, label in enumerate(groups)}
    return np.array([number.get(label, -1) for label in labels], dtype=np.intp)
