"""`fsel.describe`: item analysis before any model is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fsel.algebra.linalg import Array, Index, correlations
from fsel.analyses.describe.document import description_document
from fsel.analyses.shared.export import frame, plain, records
from fsel.analyses.shared.items import ColumnOptions, sample_notes
from fsel.analyses.shared.prepare import describe_dataset, require_key_fits
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.written import ModelLike, WrittenModel
from fsel.compiler.key import stated_key
from fsel.compiler.options import ItemOptions
from fsel.compiler.table import ParameterTable
from fsel.data.categories import find_categories
from fsel.data.dataset import Dataset
from fsel.data.items import choose_items, id_columns
from fsel.data.options import DataOptions
from fsel.data.ranges import are_ratings, observed_range
from fsel.data.reading import Variables, read_dataset
from fsel.diagnostics import DataError, Diagnostic, ModelError, OptionError, listing
from fsel.io.cells import label_of
from fsel.io.read import Data, open_table
from fsel.measurement import item_analysis as analysis
from fsel.measurement.keys import Keyed, against_the_key, members, turned_scales, with_oriented_total
from fsel.render.document import Document
from fsel.stats.moments import mardia

if TYPE_CHECKING:
    import pandas as pd

ALL_ITEMS = "all items"


@dataclass(frozen=True)
class _Plan:
    names: tuple[str, ...]
    options: ItemOptions
    table: ParameterTable | None = None


class DescribeOptions(ColumnOptions, ItemOptions, DataOptions, without=("group", "reference", "cov", "n")):
    pass


@public(DescribeOptions)
def describe(data: Data, model: ModelLike | None = None, *, options: DescribeOptions) -> "Description":
    """Describe the items, the scales that a model makes of them, and whether they are worth factoring."""
    options.validate()
    table, reading = open_table(data), options.subset(DataOptions)
    if options.missing == "pairwise":
        raise OptionError("ignored-option", "describe keeps rows with missing values by EM.", "Use fiml or listwise.")
    if model is None:
        plan = _Plan(
            choose_items(table, options.items, options.exclude, reading, stated_range=bool(options.range)), options
        )
    else:
        plan = _with_model(model, options)
    scales = (
        [plan.names]
        if plan.table is None
        else [[plan.table.roles.observed[i] for i in items] for items in members(plan.table).values()]
    )
    sample = read_dataset(table, Variables(plan.names, scales, range=plan.options.range), reading)
    require_key_fits(plan.options, plan.names, sample)
    return Description(sample, plan)


def _command(files: Sequence[str], **options: Any) -> Result:
    if len(files) > 2:
        raise OptionError("bad-option", "Name the data, or a model and the data.")
    return describe(files[-1], Path(files[0]) if len(files) == 2 else None, **options)


COMMAND = Command(
    "[MODEL] DATA", DescribeOptions, _command, "MODEL says which items make up each scale. It is not fitted."
)


def _with_model(model: ModelLike, options: DescribeOptions) -> _Plan:
    ItemOptions.refuse_unknown(options.subset(ColumnOptions).given, "describe with a model")
    compiled = WrittenModel.read(model, options).compiled
    roles = compiled.table.roles
    if len(roles.items) < 2:
        raise ModelError("no-factors", "The model has no scale to describe.", "Give a factor two items or more.")
    if block := next((b for b in roles.blocks if not b.assigns and len(b.factors) > 1), None):
        cause = f"The block {block.name} does not say which items make up which scale."
        raise ModelError("no-factors", cause, "Write a line for each scale, or leave the model out.", block.span)
    return _Plan(roles.items, compiled.options.replace(ordered=tuple(compiled.table.thresholds)), compiled.table)


def _scale_items(table: ParameterTable | None, cov: Array) -> dict[str, Index]:
    """An item with cross-loadings goes to the scale with whose other items it correlates most."""
    if table is None:
        return {ALL_ITEMS: np.arange(len(cov))}
    places = np.array([table.position[item] for item in table.roles.items])
    sizes, strengths = np.abs(correlations(cov)), np.zeros((len(table.roles.observed), len(table.roles.latent)))
    for factor, own in members(table).items():
        inside = np.isin(places, own)
        strengths[places, table.roles.latent.index(factor)] = (sizes @ inside - inside) / max(len(own) - 1, 1)
    return {factor: np.searchsorted(places, own) for factor, own in members(table, strengths).items()}


class Description(Result):
    def __init__(self, sample: Dataset, plan: _Plan) -> None:
        self.sample, self.n, self._options = sample, sample.n, plan.options
        self._rows, self._names = sample.rows[0], sample.names
        self._cov, faults = self._covariances()
        self._singular = bool(faults)
        self._scales = [self._keyed(*scale) for scale in _scale_items(plan.table, self._cov).items()]
        if self._stated and plan.table is not None:
            self._scales = with_oriented_total(
                plan.table,
                self._scales,
                lambda total: analysis.first_component(self._cov[np.ix_(total.items, total.items)]),
            )
        self._polychoric = self._latent_correlations()
        self._margins = analysis.margins(self._rows, *self._ends())
        self._item_rows = list(self._within_scales())
        against = (row["item"] for row in self._item_rows if self._stated and row["item_total"] < 0)
        notes = sample.notes if faults else tuple(sample_notes(sample))
        self.diagnostics = (
            *notes,
            *faults,
            *against_the_key(list(dict.fromkeys(against))),
            *turned_scales(self._scales),
        )

    @property
    def items(self) -> "pd.DataFrame":
        """A row for each item of each scale."""
        return frame(self._item_rows)

    @property
    def scales(self) -> "pd.DataFrame":
        return frame(list(map(self._scale_row, self._scales)))

    def to_dict(self) -> dict[str, Any]:
        result = {
            "n": self.n,
            "warnings": self.warnings,
            "data": describe_dataset(self.sample),
            "key_stated": self._stated,
            "range": self._options.span,
            "items": self._item_rows,
            "scales": list(map(self._scale_row, self._scales)),
            **self._factorability,
            "straight_lining": self._straight_lines,
        }
        return plain(result)

    def document(self, full: bool = False) -> Document:
        return description_document(self.to_dict())

    @property
    def _stated(self) -> bool:
        return bool(self._options.reverse)

    def _covariances(self) -> tuple[Array, list[Diagnostic]]:
        """Items can be described even where they cannot be factored. The covariances are then taken pair by pair."""
        try:
            return self.sample.moments.cov[0, 0], []
        except DataError as error:
            note = error.diagnostic._replace(remedy="So there is no KMO, Bartlett's test or Mardia's kurtosis.")
            return self.sample.score_covariances()[0], [note]

    def _keyed(self, name: str, items: Index) -> Keyed:
        if self._stated:
            return Keyed(name, items, stated_key(self._names, self._options.reverse)[items])
        return Keyed(name, items, analysis.majority_key(analysis.first_component(self._cov[np.ix_(items, items)])))

    def _latent_correlations(self) -> Array | None:
        named = self._options.ordered
        if unknown := [name for name in named if name not in ("all", *self._names)]:
            raise OptionError("bad-option", f"--ordered names {listing(unknown)}, which is not among the items.")
        if not (ordered := [name for name in self._names if name in named or "all" in named]):
            return None
        categories = find_categories(self.sample.rows, self._names, ordered, ())
        return replace(self.sample, categories=categories).polychorics()[0].correlations

    def _ends(self) -> tuple[Array, Array]:
        """Where each item's floor and ceiling are. Ratings share the range of their scale."""
        low, high = np.nanmin(self._rows, axis=0), np.nanmax(self._rows, axis=0)
        for scale in self._scales:
            own = self._rows[:, scale.items]
            if self._options.span or are_ratings(own):
                low[scale.items], high[scale.items] = self._options.span or observed_range(own)
        return low, high

    def _within_scales(self) -> Iterator[dict[str, Any]]:
        margins = records(self._margins._asdict())
        adequacy = np.full(len(margins), np.nan) if self._singular else analysis.sampling_adequacy(self._cov)[1]
        for name, items, key, _ in self._scales:
            totals, alphas = analysis.item_rest(self._cov[np.ix_(items, items)], key)
            for item, sign, total, alpha in zip(items, key, totals, alphas, strict=True):
                naming = {"item": self._names[item], "scale": name, "reversed": bool(sign < 0)}
                yield naming | margins[item] | {"item_total": total, "alpha_if_dropped": alpha, "kmo": adequacy[item]}

    def _scale_row(self, scale: Keyed) -> dict[str, Any]:
        among, names = np.ix_(scale.items, scale.items), ("alpha", "alpha_ci_lower", "alpha_ci_upper")
        row: dict[str, Any] = {
            "name": scale.name,
            "items": [self._names[i] for i in scale.items],
            "reversed": scale.reversed(self._names),
        }
        if len(scale.items) < 2:
            return row | dict.fromkeys((*names, "mean_correlation"), np.nan)
        alphas = analysis.alpha_interval(self._cov[among], scale.key, self._margins.n[scale.items].mean())
        row |= dict(zip(names, alphas, strict=True))
        row["mean_correlation"] = analysis.mean_correlation(self._cov[among], scale.key)
        if self._polychoric is not None:
            row["alpha_ordinal"] = analysis.cronbach_alpha(self._polychoric[among], scale.key)
        return row

    @cached_property
    def _factorability(self) -> dict[str, Any]:
        if self._singular:
            return dict.fromkeys(("kmo", "bartlett", "mardia"))
        moments = self.sample.moments
        return {
            "kmo": analysis.sampling_adequacy(self._cov)[0],
            "bartlett": analysis.sphericity(self._cov, self.n),
            "mardia": mardia(self.sample.rows, moments.mean[0], moments.cov[0]),
        }

    @cached_property
    def _straight_lines(self) -> list[dict[str, Any]]:
        table, found = self.sample.source, analysis.straight_lines(self._rows)
        ids = next((table.cells(table.find(name)) for name in id_columns(table) if len(found)), None)
        return [
            {
                "row": row + 1,
                "place": table.place(row),
                "id": ids and label_of(ids[row], keep_na=True),
                "answer": np.nanmax(self._rows[own]),
            }
            for own, row in zip(found, self.sample.positions[0][found].tolist(), strict=True)
        ]
