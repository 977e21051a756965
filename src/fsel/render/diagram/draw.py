"""Layouts as matplotlib figures."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import counted
from fsel.io.inert import printable
from fsel.render.diagram.graph import graph_of
from fsel.render.diagram.layout import Drawing, Stroke, lay_out
from fsel.render.diagram.shapes import FONT, LABEL_SIZE, NAME_SIZE, Shape, text_size
from fsel.render.document import Json
from fsel.render.plots import Figure, drawing

_MARGIN, _LINE = 10.0, 14.0
_PANELS_ACROSS = 3
_INK, _FAINT, _FACTOR_FILL = "#222222", "#8a8a8a", "#e8f1f8"
_HEAD_LENGTH, _HEAD_WIDTH = 5.5, 2.1
_SMALL = 0.1
_FAMILY = (FONT, "sans-serif")


def path_diagram(result: Json, groups: Sequence[int] | None = None) -> Figure:
    """From the JSON of a fit or of a model. Each group gets a panel."""
    groups = groups or group_numbers(result)
    layouts = [lay_out(graph_of(result["parameters"], group)) for group in groups]
    captions = [_captions(result, group, layout) for group, layout in zip(groups, layouts, strict=True)]
    bounds = [layout.bounds for layout in layouts]
    top = _LINE * max(map(len, captions))
    panel = np.max([high - low for low, high in bounds], axis=0) + 2 * _MARGIN + np.array([0, top])
    panel[0] = max([panel[0], *(text_size(line, NAME_SIZE)[0] + 2 * _MARGIN for own in captions for line in own)])
    across = min(len(groups), _PANELS_ACROSS)
    width, height = panel * (across, -(-len(groups) // across))
    with drawing(width / 72, height / 72) as figure:
        figure.set_layout_engine("none")
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for place, (layout, (low, _), lines) in enumerate(zip(layouts, bounds, captions, strict=True)):
            corner = panel * (place % across, place // across) + _MARGIN
            for row, line in enumerate(lines):
                axes.text(corner[0], corner[1] + _LINE * row, line, va="top", size=NAME_SIZE, family=_FAMILY)
            _draw(axes, layout, corner + np.array([0, top]) - low)
        return figure


def group_numbers(result: Json) -> list[int]:
    return sorted({row.get("group", 1) for row in result["parameters"]} - {0})


def _captions(result: Json, group: int, layout: Drawing) -> list[str]:
    """What a reader of the picture alone must know."""
    named = result.get("data", {}).get("groups")
    lines = [f"Group {group}" + (f": {named[group - 1]['value']:.60}" if named else "")] * (
        len(group_numbers(result)) > 1
    )
    if not result.get("converged", True):
        lines.append("NOT CONVERGED: do not use these estimates")
    elif not result.get("admissible", True):
        lines.append("INADMISSIBLE: some estimates are impossible")
    lines += [f"No room for {counted(layout.unlabelled, 'label')}"] * bool(layout.unlabelled)
    return [printable(line) for line in lines]


def _draw(axes: Any, layout: Drawing, shift: Array) -> None:
    for stroke in layout.strokes:
        _stroke(axes, stroke._replace(curve=stroke.curve + shift))
    for shape in layout.variables.values():
        _shape(axes, shape, shift, NAME_SIZE, _FACTOR_FILL if shape.round else "white", _INK)
    for shape in layout.labels:
        _shape(axes, shape, shift, LABEL_SIZE, "white", _INK if shape.round else "none")


def _shape(axes: Any, shape: Shape, shift: Array, size: float, fill: str, outline: str) -> None:
    from matplotlib.patches import Ellipse, Rectangle

    x, y = shift + shape[:2]
    kind, anchor = (Ellipse, (x, y)) if shape.round else (Rectangle, (x - shape.rx, y - shape.ry))
    axes.add_artist(kind(anchor, 2 * shape.rx, 2 * shape.ry, facecolor=fill, edgecolor=outline, lw=0.8, zorder=2))
    if shape.text:
        axes.text(x, y + 0.06 * size, shape.text, ha="center", va="center", size=size, family=_FAMILY, color="black")


def _stroke(axes: Any, stroke: Stroke) -> None:
    from matplotlib.patches import PathPatch, Polygon
    from matplotlib.path import Path

    arrow, curve = stroke.arrow, stroke.curve.copy()
    colour = _FAINT if 0 < arrow.size < _SMALL else _INK
    for tip, behind in ((3, 2), (0, 1))[: 1 + (arrow.op == "~~")]:
        along = curve[tip] - curve[behind]
        along /= np.hypot(*along)
        base, aside = curve[tip] - _HEAD_LENGTH * along, _HEAD_WIDTH * np.array([along[1], -along[0]])
        axes.add_artist(Polygon([curve[tip], base + aside, base - aside], facecolor=colour, lw=0, zorder=1))
        curve[[tip, behind]] -= 0.8 * _HEAD_LENGTH * along
    path = Path(curve, [Path.MOVETO, *[Path.CURVE4] * 3])
    dashes = (0, (4, 2.5)) if arrow.fixed else "solid"
    axes.add_artist(PathPatch(path, fill=False, edgecolor=colour, lw=0.7, linestyle=dashes, zorder=1))
