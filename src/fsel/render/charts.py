"""The figures that several kinds of result share."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from fsel.algebra.linalg import Array
from fsel.io.inert import printable
from fsel.render.diagram.draw import group_numbers, path_diagram
from fsel.render.document import Json, Plot, prose
from fsel.render.numerals import bounded
from fsel.render.plots import COLOURS, Figure, drawing
from fsel.render.sample import group_suffix

_MOST_GROUPS = 8
_MOST_NUMBERED, _MOST_NAMED = 400, 60
_TRACE_POINTS = 500
_STANDARDIZED = (
    "Estimates are standardized. Dashed arrows are fixed, and grey ones are below .10 in size. Short arrows are "
    "residual variances. Means and thresholds are not drawn."
)
_WITHOUT_DATA = "Dashed arrows are fixed at the value shown. Small circles are residuals."


def short(name: object, most: int = 32) -> str:
    text = printable(str(name))
    return text if len(text) <= most else text[: most - 1] + "…"


def by_group(result: Json) -> Iterator[tuple[int, str, str]]:
    """The groups that get figures: each one's number, a suffix for titles, and a remark if others are left out."""
    groups = group_numbers(result)
    remark = f"Only the first {_MOST_GROUPS} of {len(groups)} groups are drawn." * (len(groups) > _MOST_GROUPS)
    for group in groups[:_MOST_GROUPS]:
        yield group, group_suffix(result["data"], group) if "data" in result else "", remark


def diagrams(result: Json, title: str = "Path Diagram") -> Iterator[Plot]:
    note = _STANDARDIZED if "std_all" in result["parameters"][0] else _WITHOUT_DATA
    for group, suffix, remark in by_group(result):
        yield Plot(title + suffix, partial(path_diagram, result, [group]), prose(note, remark))


def heat_map(values: Array, rows: Sequence[str], columns: Sequence[str], limit: float, label: str) -> Figure:
    """Values (rows, columns), with NaN for an empty cell. The colours run from -limit to limit."""
    numbered = values.size <= _MOST_NUMBERED
    names = [[short(name, 24) for name in side] for side in (rows, columns)]
    margins = [0.07 * max(map(len, side)) for side in names]
    width, height = (
        min(8.0, cell * len(side))
        for cell, side in zip((0.4, 0.26) if numbered else (0.2, 0.2), (columns, rows), strict=True)
    )
    with drawing(max(2.0, width) + margins[0] + 1.3, max(1.6, height) + margins[1] + 0.4) as figure:
        axes = figure.subplots()
        image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
        for axis, side, turn in (
            (axes.yaxis, names[0], 0),
            (axes.xaxis, names[1], 90 * (margins[1] > 0.3 or not numbered)),
        ):
            step = -(-len(side) // _MOST_NAMED)
            axis.set_ticks(range(0, len(side), step), side[::step], rotation=turn, size=8)
        for row, column in np.argwhere(np.isfinite(values)) if numbered else ():
            value = values[row, column]
            colour = "white" if abs(value) > 0.6 * limit else "black"
            axes.text(column, row, bounded(value, 2), ha="center", va="center", size=7.5, color=colour)
        axes.spines[:].set_visible(False)
        figure.colorbar(image, label=label, aspect=25).outline.set_visible(False)
        return figure


def bars(
    panels: Mapping[str, Sequence[float | None]], names: Sequence[str], digits: int, line: float | None = None
) -> Figure:
    """A panel of horizontal bars for each quantity, with a dashed `line` across."""
    labels = [short(name) for name in names]
    width = 0.075 * max(map(len, labels)) + (4.5 if len(panels) == 1 else 2.2 * len(panels))
    with drawing(width, 0.9 + 0.23 * len(names)) as figure:
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, (title, values) in zip(row, panels.items(), strict=True):
            drawn = axes.barh(range(len(names)), [value or 0 for value in values], height=0.65, color=COLOURS[0])
            axes.bar_label(drawn, ["n/a" if v is None else f"{v:.{digits}f}" for v in values], padding=3, size=8)
            axes.margins(x=0.25)
            axes.set_xlabel(title)
            if line is not None:
                axes.axvline(line, color=COLOURS[-1], linestyle="--", linewidth=0.8, zorder=0)
        row[0].set_yticks(range(len(names)), labels)
        row[0].set_ylim(len(names) - 0.4, -0.6)
        return figure


def traces(draws: Array, names: Sequence[str]) -> Figure:
    """Draws (chains, d, k), thinned for drawing."""
    across = min(3, len(names))
    down, kept = -(-len(names) // across), np.arange(0, draws.shape[1], -(-draws.shape[1] // _TRACE_POINTS))
    with drawing(2.9 * across, 0.4 + 1.5 * down) as figure:
        for place, name in enumerate(names):
            axes = figure.add_subplot(down, across, place + 1)
            for chain, colour in zip(draws, COLOURS, strict=False):
                axes.plot(kept + 1, chain[kept, place], color=colour, linewidth=0.4, alpha=0.75)
            axes.set_title(short(name), size=9)
        figure.supxlabel("Draw after warm-up", size=9)
        return figure
