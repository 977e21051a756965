"""Standardized item residuals against item means and normal quantiles (Knafl and Grey 2007, figures 1 to 6)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from fsel.algebra.linalg import Array, Index
from fsel.io.inert import printable
from fsel.measurement.item_residuals import ItemResiduals
from fsel.render.plots import COLOURS, Figure, drawing

_MOST_POINTS = 100_000
"""In a panel. Beyond that they are thinned, except for the extremes."""
_EXTREMES = 20
_MOST_AS_VECTORS = 6000
_LABELS = 3


def residual_figure(
    residuals: ItemResiduals, items: Sequence[str], place: Callable[[int], str], limit: float
) -> Figure:
    """`place` says where the user finds a row. Residuals beyond ±limit stand out."""
    with drawing(8.0, 3.8) as figure:
        by_mean, by_quantile = figure.subplots(1, 2, sharey=True)
        _against_means(by_mean, residuals, limit)
        _name_extremes(by_mean, residuals, items, place, limit)
        _against_quantiles(by_quantile, residuals.pooled, limit)
        for axes in (by_mean, by_quantile):
            axes.margins(0.06)
            for level in (-limit, limit):
                axes.axhline(level, color=COLOURS[-1], linewidth=0.7, linestyle="--", zorder=0)
    return figure


def _against_means(axes: Any, residuals: ItemResiduals, limit: float) -> None:
    columns = [np.sort(own[~np.isnan(own)]) for own in residuals.values.T]
    shown = [own[_spread(len(own), max(200, _MOST_POINTS // len(columns)))] for own in columns]
    _points(axes, np.repeat(residuals.means, list(map(len, shown))), np.concatenate(shown), limit)
    axes.axhline(0, color=COLOURS[-1], linewidth=0.7, zorder=0)
    axes.set(title="Residuals by item mean", xlabel="Item mean", ylabel="Standardized residual")


def _name_extremes(
    axes: Any, residuals: ItemResiduals, items: Sequence[str], place: Callable[[int], str], limit: float
) -> None:
    """A label that would cover an earlier one is left out."""
    middle, height = (residuals.means.min() + residuals.means.max()) / 2, np.ptp(residuals.pooled)
    taken: list[float] = []
    for row, item in residuals.beyond(limit)[:_LABELS]:
        x, y = residuals.means[item], residuals.values[row, item]
        if all(abs(y - other) > 0.04 * height for other in taken):
            taken.append(y)
            offset, side = ((-5, 0), "right") if x > middle else ((5, 0), "left")
            label = f"{printable(items[item])[:30]}, {printable(place(row))[:30]}"
            axes.annotate(label, (x, y), offset, textcoords="offset points", ha=side, va="center", fontsize=7)


def _against_quantiles(axes: Any, ordered: Array, limit: float) -> None:
    """With Blom's plotting positions."""
    ranks = _spread(len(ordered), _MOST_POINTS)
    _points(axes, ndtri((ranks + 0.625) / (len(ordered) + 0.25)), ordered[ranks], limit)
    axes.axline((0, 0), slope=1, color="black", linewidth=0.7)
    axes.set(title="Normal probability plot", xlabel="Normal quantile")


def _points(axes: Any, x: Array, y: Array, limit: float) -> None:
    far, many = np.abs(y) > limit, len(y) > _MOST_AS_VECTORS
    axes.scatter(x[~far], y[~far], s=6, color=COLOURS[0], alpha=0.1 if many else 0.35, linewidths=0, rasterized=many)
    axes.scatter(x[far], y[far], s=12, color=COLOURS[1], linewidths=0, rasterized=many)


def _spread(count: int, most: int) -> Index:
    """About `most` evenly spaced ranks out of `count`, and the first and last few."""
    ranks = np.arange(count)
    return ranks[(ranks % -(-count // most) == 0) | (ranks < _EXTREMES) | (ranks >= count - _EXTREMES)]
