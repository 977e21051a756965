"""Boxes and ellipses, and the room that text takes."""

import textwrap
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsel.algebra.linalg import Array
from fsel.diagnostics.extras import need
from fsel.io.inert import printable

FONT = "DejaVu Sans"
"""It comes with matplotlib, and is wide: a viewer that substitutes another font still fits the text in."""
NAME_SIZE, LABEL_SIZE = 9.0, 8.0
_LINE = 1.25


class Shape(NamedTuple):
    """A centre, with y downwards, and half the width and height."""

    x: float
    y: float
    rx: float
    ry: float
    text: str = ""
    round: bool = False

    def at(self, x: float, y: float) -> "Shape":
        return self._replace(x=x, y=y)

    def holds(self, points: Array, margin: float = 0.0) -> NDArray[np.bool_]:
        """Which of the points (..., 2) lie inside."""
        across = np.abs(points[..., 0] - self.x) / (self.rx + margin)
        down = np.abs(points[..., 1] - self.y) / (self.ry + margin)
        return (np.hypot(across, down) if self.round else np.maximum(across, down)) < 1

    def rim(self, dx: float, dy: float) -> Array:
        """Where a ray from the centre leaves."""
        across, down = abs(dx) / self.rx, abs(dy) / self.ry
        reach = np.hypot(across, down) if self.round else max(across, down)
        return np.array([self.x + dx / reach, self.y + dy / reach])


def variable_shape(name: str, latent: bool) -> Shape:
    text = textwrap.fill(printable(name), 16 if latent else 30, max_lines=4, placeholder="…")
    width, height = text_size(text, NAME_SIZE)
    if latent:
        return Shape(0, 0, max(30, 0.62 * width + 8), max(19, 0.75 * height + 6), text, round=True)
    return Shape(0, 0, max(16, width / 2 + 6), height / 2 + 3, text)


def label_shape(label: str) -> Shape:
    text = printable(label if len(label) <= 20 else label[:19] + "…")
    width, height = text_size(text, LABEL_SIZE)
    return Shape(0, 0, width / 2 + 2.5, height / 2, text)


def text_size(text: str, size: float) -> tuple[float, float]:
    lines = text.split("\n")
    return size * max(sum(map(_advance, line)) for line in lines), size * _LINE * len(lines)


@lru_cache(maxsize=4096)
def _advance(char: str) -> float:
    """A character's width in ems."""
    fonts = need("matplotlib.font_manager", "report", "A diagram")
    font = fonts.get_font(fonts.findfont(FONT))
    if not font.get_char_index(ord(char)):
        return 0.0 if unicodedata.combining(char) else 1.2
    font.set_size(100, 72)
    return font.load_char(ord(char)).linearHoriAdvance / 65536 / 100
