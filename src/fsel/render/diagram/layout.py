"""A finished drawing, in which no label lies on another or on a variable."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.render.diagram.blocks import Blocks, blocks_of
from fsel.render.diagram.canvas import Canvas
from fsel.render.diagram.graph import Arrow, Graph
from fsel.render.diagram.place import place
from fsel.render.diagram.route import best_route, loading_route, points_of
from fsel.render.diagram.shapes import Shape, label_shape

_ROOMS = (1.0, 1.3, 1.7)
_WIDE_FAN = 8
_STUB = 13.0
_ARROWHEAD = 9.0
_DIRECTIONS = ((0, -1), (0, 1), (1, 0), (1, -1), (1, 1), (-1, -1), (-1, 1), (-1, 0))


class Stroke(NamedTuple):
    curve: Array
    """Control points (4, 2)."""
    arrow: Arrow


@dataclass
class Drawing:
    variables: dict[str, Shape]
    strokes: list[Stroke] = field(default_factory=list)
    labels: list[Shape] = field(default_factory=list)
    unlabelled: int = 0
    """The arrows whose label found no room."""
    smudged: int = 0
    """The labels that cover part of another arrow."""

    @property
    def bounds(self) -> tuple[Array, Array]:
        frames = np.array([shape[:4] for shape in (*self.variables.values(), *self.labels)])
        corners = frames[:, :2] - frames[:, 2:], frames[:, :2] + frames[:, 2:]
        points = np.vstack([*corners, *(points_of(stroke.curve) for stroke in self.strokes)])
        return points.min(0), points.max(0)


def lay_out(graph: Graph) -> Drawing:
    """With wider gaps if that lets more labels stand clear."""
    blocks, tried = blocks_of(graph), []
    for room in _ROOMS:
        tried.append(_Drafter(graph, blocks, room).layout)
        if not tried[-1].unlabelled and tried[-1].smudged <= len(graph.arrows) // 40:
            return tried[-1]
    return min(tried, key=lambda layout: (layout.unlabelled, layout.smudged))


class _Drafter:
    def __init__(self, graph: Graph, blocks: Blocks, room: float) -> None:
        self._shapes = place(graph, blocks, room)
        self.layout, self._canvas = Drawing(self._shapes), Canvas(self._shapes.values())
        sides = ((-1, blocks.left), (1, blocks.right))
        self._outward = {item: sign for sign, side in sides for items in side.values() for item in items}
        fans = Counter(arrow.tail for arrow in graph.paths if arrow.head in self._outward)
        self._swept = {name for name, count in fans.items() if name in blocks.across or count > _WIDE_FAN}
        self._errors: dict[str, Shape] = {}
        for shape in self._shapes.values():
            self._canvas.take(shape)
        residuals = {
            name: label_shape(text) if text else Shape(0, 0, 4, 4, round=True) for name, text in graph.residuals.items()
        }
        if not blocks.across:  # else the general factor's arrows take that side
            self._item_residuals({name: shape for name, shape in residuals.items() if name in self._outward})
        for arrow in sorted(graph.arrows, key=lambda arrow: (arrow.op == "~~", arrow.op == "~", self._span(arrow))):
            self._add(Stroke(self._route(arrow), arrow))
        strokes = [stroke for stroke in self.layout.strokes if stroke.arrow.label]
        for name in (name for name in residuals if name not in self._outward):
            self._disturbance(name, residuals[name])
        for stroke in sorted(strokes, key=lambda stroke: -stroke.arrow.size):
            self._label(stroke)

    def _span(self, arrow: Arrow) -> float:
        tail, head = self._shapes[arrow.tail], self._shapes[arrow.head]
        return float(np.hypot(tail.x - head.x, tail.y - head.y))

    def _add(self, stroke: Stroke) -> None:
        self.layout.strokes.append(stroke)
        self._canvas.trace(points_of(stroke.curve))

    def _write(self, label: Shape) -> None:
        self.layout.labels.append(label)
        self._canvas.take(label)

    def _route(self, arrow: Arrow) -> Array:
        tail, head = self._shapes[arrow.tail], self._shapes[arrow.head]
        if arrow.op != "~~" and tail.x == head.x and arrow.head in self._outward:
            return best_route(self._canvas, tail, head, True, -self._outward[arrow.head])
        if arrow.op != "~~":
            to_item, swept = arrow.head in self._outward, arrow.tail in self._swept
            curve = loading_route(self._canvas, tail, head, swept) if to_item else None
            return best_route(self._canvas, tail, head, False) if curve is None else curve
        if tail.x == head.x and arrow.tail in self._outward:
            errors = [self._errors[name] for name in arrow[:2] if name in self._errors]
            tail, head = errors if len(errors) == 2 else (tail, head)
            return best_route(self._canvas, tail, head, True, self._outward[arrow.tail])
        sides = [shape.x for shape in self._shapes.values()]
        return best_route(self._canvas, tail, head, True, int(tail.x == max(sides)) - int(tail.x == min(sides)))

    def _item_residuals(self, residuals: dict[str, Shape]) -> None:
        """In a column beside the items. Residual covariances join these, not the items."""
        half = max((shape.rx for shape in residuals.values()), default=0)
        for name, shape in residuals.items():
            shape = shape if shape.round else shape._replace(rx=half)
            self._errors[name], curve = self._beside(name, shape, (self._outward[name], 0))
            self._write(self._errors[name])
            self._add(Stroke(curve, Arrow("", name, "residual")))

    def _disturbance(self, name: str, label: Shape) -> None:
        """On whichever side of the variable is emptiest."""
        options = [self._beside(name, label, way, stub) for stub in (_STUB, 2 * _STUB) for way in _DIRECTIONS]
        if not (options := [option for option in options if self._canvas.is_free(option[0])]):
            self.layout.unlabelled += 1
            return

        def clutter(option: tuple[Shape, Array]) -> int:
            roomy = option[0]._replace(rx=option[0].rx + 4, ry=option[0].ry + 4)
            return 5 * self._canvas.ink_under(roomy) + self._canvas.obstacles(points_of(option[1]))[1]

        shape, curve = min(options, key=clutter)
        self.layout.smudged += self._canvas.ink_under(shape) > 0
        self._write(shape)
        self._add(Stroke(curve, Arrow("", name, "residual")))

    def _beside(self, name: str, label: Shape, direction: tuple[int, int], stub: float = _STUB) -> tuple[Shape, Array]:
        """A residual's place, and its short arrow."""
        end = self._shapes[name].rim(*direction)
        start = end + stub * np.array(direction) / np.hypot(*direction)
        return label.at(*(start + label.rim(*direction))), np.linspace(start, end, 4)

    def _label(self, stroke: Stroke) -> None:
        """On the arrow, clear of its heads, where it hides least of the others. Loadings line up near their items."""
        line, label, arrow = points_of(stroke.curve), label_shape(stroke.arrow.label), stroke.arrow
        wanted = 0.66 if arrow.head in self._outward and arrow.op == "=~" else 0.5
        wanted = 0.88 if arrow.tail in self._swept and arrow.head in self._outward else wanted
        shares = sorted(np.linspace(0.06, 0.94, 45), key=lambda share: abs(share - wanted))
        tips = line[[0, -1] if arrow.op == "~~" else [-1]]
        self._canvas.trace(line, -1)
        best: tuple[int, Shape] | None = None
        for share in shares:
            spot = label.at(*line[round(share * (len(line) - 1))])
            if self._canvas.is_free(spot) and not spot.holds(tips, _ARROWHEAD - 3).any():
                ink = self._canvas.ink_under(spot)
                best = (ink, spot) if best is None or ink < best[0] else best
                if not ink:
                    break
        self._canvas.trace(line)
        if best is None:
            self.layout.unlabelled += 1
        else:
            self.layout.smudged += best[0] > 0
            self._write(best[1])
