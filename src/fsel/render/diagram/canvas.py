"""A coarse picture of what has been drawn, to find room for what comes next."""

from collections.abc import Iterable

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.render.diagram.shapes import Shape

_CELL = 2.0


class Canvas:
    def __init__(self, shapes: Iterable[Shape]) -> None:
        frames = np.array([shape[:4] for shape in shapes])
        low, high = (frames[:, :2] - frames[:, 2:]).min(0), (frames[:, :2] + frames[:, 2:]).max(0)
        margin = np.array([min(900, 250 + (high - low)[1] / 2), 250])
        self._origin = low - margin
        size = tuple(np.ceil((high - low + 2 * margin) / _CELL).astype(int))
        self._taken = np.zeros(size, dtype=bool)
        self._ink = np.zeros(size, dtype=np.int16)

    def take(self, shape: Shape) -> None:
        window = self._window(shape)
        if shape.round:
            centres = (np.moveaxis(np.mgrid[window], 0, -1) + 0.5) * _CELL + self._origin
            self._taken[window] |= shape.holds(centres, _CELL)
        else:
            self._taken[window] = True

    def is_free(self, shape: Shape) -> bool:
        return not self._taken[self._window(shape)].any()

    def ink_under(self, shape: Shape) -> int:
        return int(self._ink[self._window(shape)].sum())

    def trace(self, line: Array, amount: int = 1) -> None:
        """Add a line (k, 2), or with -1 lift it off again."""
        self._ink[self._cells(line)] += amount

    def obstacles(self, line: Array) -> tuple[int, int]:
        """How many of a line's points lie on a shape, and how many on another line."""
        cells = self._cells(line)
        return int(self._taken[cells].sum()), int((self._ink[cells] > 0).sum())

    def _cells(self, points: Array) -> tuple[Index, Index]:
        cells = np.clip((points - self._origin) // _CELL, 0, np.array(self._ink.shape) - 1).astype(np.intp)
        return cells[:, 0], cells[:, 1]

    def _window(self, shape: Shape) -> tuple[slice, slice]:
        corners = np.array([[shape.x - shape.rx, shape.y - shape.ry], [shape.x + shape.rx, shape.y + shape.ry]])
        (left, right), (top, bottom) = self._cells(corners)
        return slice(left, right + 1), slice(top, bottom + 1)
