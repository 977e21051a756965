"""The course of each arrow: of a few cubic Bézier curves, the one that avoids most."""

from collections.abc import Iterator

import numpy as np

from fsel.algebra.linalg import Array
from fsel.render.diagram.canvas import Canvas
from fsel.render.diagram.shapes import Shape

_BENDS = (0.12, 0.2, 0.3, 0.45, 0.65, 0.9)
_SPACING = 1.5
_CLEARANCE = 5.0


def points_of(curve: Array) -> Array:
    """Close points (k, 2) on a curve with the control points (4, 2)."""
    count = max(8, int(np.hypot(*np.diff(curve, axis=0).T).sum() / _SPACING))
    t = np.linspace(0, 1, count)[:, None]
    return np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3]) @ curve


def loading_route(canvas: Canvas, factor: Shape, item: Shape, swept: bool) -> Array | None:
    """To the middle of the item's near side, if the way is free. A `swept` arrow ends level, with room for a label."""
    end = item.rim(factor.x - item.x, 0)
    knee = end + np.array([0.55 * (factor.x - end[0]) * swept, 0])
    start = factor.rim(*(knee - factor[:2]))
    curve = np.array([start, (start + 2 * knee) / 3, knee, end]) if swept else _straight(start, end)
    line = points_of(curve)
    between = ~factor.holds(line, _CLEARANCE) & (np.abs(line[:, 0] - end[0]) > _CLEARANCE)
    return None if canvas.obstacles(line[between])[0] else curve


def best_route(canvas: Canvas, tail: Shape, head: Shape, curved: bool, side: int = 0) -> Array:
    """`side` is -1 or 1 to keep an arc within a column to its left or right."""

    def cost(curve: Array) -> float:
        line = points_of(curve)
        clear = line[~(tail.holds(line, _CLEARANCE) | head.holds(line, _CLEARANCE))]
        inside = tail.holds(line, -1).sum() + head.holds(line, -1).sum()
        on_shapes, on_lines = canvas.obstacles(clear)
        near = sum(canvas.obstacles(clear[8:-8] + shift)[0] for shift in ((0, 6), (0, -6), (6, 0), (-6, 0)))
        return 200 * (on_shapes + inside) + 4 * near + 3 * on_lines + np.hypot(*np.diff(line, axis=0).T).sum()

    direct = _bent(tail, head, 0)
    if not curved and cost(direct) < 1.25 * np.hypot(*(direct[3] - direct[0])) + 20:
        return direct
    if curved and tail.x == head.x:
        return min(_arcs(tail, head, (side,) if side else (-1, 1), 0.35 * tail.round), key=cost)
    bent = [_bent(tail, head, sign * bend) for bend in _BENDS for sign in (1, -1)]
    return min([*[direct] * (not curved), *bent, *_arcs(tail, head, (-1, 1), 0), *_hoops(tail, head)], key=cost)


def _straight(start: Array, end: Array) -> Array:
    return np.linspace(start, end, 4)


def _bent(tail: Shape, head: Shape, bend: float) -> Array:
    start, end = np.array(tail[:2]), np.array(head[:2])
    chord = end - start
    apex = (start + end) / 2 + bend * np.array([chord[1], -chord[0]])
    start, end = tail.rim(*(apex - start)), head.rim(*(apex - end))
    return np.array([start, (start + 2 * apex) / 3, (end + 2 * apex) / 3, end]) if bend else _straight(start, end)


def _arcs(tail: Shape, head: Shape, sides: tuple[int, ...], tilt: float) -> Iterator[Array]:
    """Out to one side and back. Longer arcs reach further, and short ones start nearer to each other."""
    rise = head.y - tail.y
    lean = np.sign(rise) * tilt * min(1.5, 110 / max(abs(rise), 1))
    for side in sides:
        start, end = tail.rim(side, lean), head.rim(side, -lean)
        for stretch in (1, 1.2, 1.45, 1.8):
            x = side * (
                max(side * start[0], side * end[0])
                + stretch * min((16 + 0.3 * abs(rise)) * (1 if tail.ry > 8 else 1.7), 600)
            )
            yield np.array([start, (x, start[1] + 0.1 * rise), (x, end[1] - 0.1 * rise), end])


def _hoops(tail: Shape, head: Shape) -> Iterator[Array]:
    """Over the top or under the bottom."""
    for side in (-1, 1) if tail.x != head.x else ():
        start, end = tail.rim(0, side), head.rim(0, side)
        for reach in (40, 90, 160, 260):
            y = side * (max(side * start[1], side * end[1]) + reach)
            yield np.array([start, (start[0], y), (end[0], y), end])
