"""Where each variable stands: items in a column at either side, and the others in columns between them."""

from collections import Counter
from itertools import product

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.render.diagram.blocks import Blocks
from fsel.render.diagram.graph import Graph
from fsel.render.diagram.shapes import Shape, variable_shape

_ITEM_GAP, _BLOCK_GAP, _COLUMN_GAP, _STEP = 6.0, 14.0, 84.0, 26.0
_SWEEPS = 4
_MOST_SEARCHED = 120


def place(graph: Graph, blocks: Blocks, room: float) -> dict[str, Shape]:
    """`room` multiplies the gaps."""
    shapes = {name: variable_shape(name, name in graph.latent) for name in graph.variables}
    structural = any(arrow.op == "~" and arrow.head in graph.latent for arrow in graph.arrows)
    for side in (blocks.left, blocks.right):
        shapes |= _stack(side, shapes, room, 96 if structural else 56)
    shapes |= _columns(graph, blocks, shapes, room)
    anchored = {name for side in (blocks.left, blocks.right) for f, items in side.items() for name in (f, *items)}
    anchored -= set(blocks.across) | _crossing_fans(graph, blocks)
    loose = [name for name in graph.variables if name not in anchored]
    return _settle(graph, shapes, loose, room) if loose else shapes


def _crossing_fans(graph: Graph, blocks: Blocks) -> set[str]:
    """The one factor that holds all the items must make way for others that load on them too."""
    fans = {arrow.tail for arrow in graph.arrows if arrow.op == "=~" and arrow.head not in graph.latent}
    return set(blocks.right) if len(blocks.right) == 1 and fans - {*blocks.right, *blocks.left} else set()


def _stack(side: dict[str, list[str]], shapes: dict[str, Shape], room: float, least: float) -> dict[str, Shape]:
    """The items, equally wide and centred on y = 0, and each factor level with its own. No block is below `least`."""
    width = max((shapes[item].rx for items in side.values() for item in items), default=0)
    placed, y = {}, 0.0
    for factor, items in side.items():
        height = sum(2 * shapes[item].ry + _ITEM_GAP * room for item in items)
        band = max(height + _BLOCK_GAP * room, least * room, 2 * shapes[factor].ry + 24)
        placed[factor], top = shapes[factor].at(0, y + band / 2), y + (band - height) / 2
        for item in items:
            half = shapes[item].ry + _ITEM_GAP * room / 2
            placed[item], top = shapes[item]._replace(y=top + half, rx=width), top + 2 * half
        y += band
    return {name: shape.at(0, shape.y - y / 2) for name, shape in placed.items()}


def _columns(graph: Graph, blocks: Blocks, shapes: dict[str, Shape], room: float) -> dict[str, Shape]:
    """A gap is wider where many arrows fan out, so that they do not run too steeply."""
    depths = sorted(set(blocks.depth.values()))
    inner = [[name for name, own in blocks.depth.items() if own == depth] for depth in depths]
    left, right = ([item for items in side.values() for item in items] for side in (blocks.left, blocks.right))
    fan = Counter(name for arrow in graph.paths for name in arrow[:2])
    placed, x, before = dict[str, Shape](), 0.0, list[str]()
    for column in filter(None, [left, *inner, right, blocks.across, blocks.beyond]):
        joining = [a for a in graph.paths if {a.tail, a.head} & {*column} and {a.tail, a.head} & {*before}]
        rise = max((abs(shapes[a.tail].y - shapes[a.head].y) for a in joining), default=0)
        crowd = max((fan[name] for arrow in joining for name in arrow[:2]), default=0)
        half = max(shapes[name].rx for name in column)
        x += room * max(_COLUMN_GAP, min(8.0 * crowd, 240), 0.5 * rise) + half
        placed |= {
            name: shapes[name]._replace(x=x, rx=half if name in graph.latent else shapes[name].rx) for name in column
        }
        x, before = x + half, column
    return placed


def _settle(graph: Graph, shapes: dict[str, Shape], loose: list[str], room: float) -> dict[str, Shape]:
    """Spread each column's loose variables evenly, then move or swap them while that untangles the paths."""
    index = {name: number for number, name in enumerate(shapes)}
    frames = np.array([shape[:4] for shape in shapes.values()], dtype=float)
    paths = np.array([(index[a.tail], index[a.head]) for a in graph.paths], dtype=np.intp).reshape(-1, 2)
    moving, step = [index[name] for name in loose], _STEP * room
    for x in dict.fromkeys(frames[moving, 0]):
        _spread(frames, [node for node in moving if frames[node, 0] == x], moving, step)
    for _, node in product(range(_SWEEPS), moving if len(paths) * len(moving) <= _MOST_SEARCHED**2 / 4 else ()):
        frames = min(_moves(frames, node, moving, step), key=lambda moved: _tangle(moved, paths, moving, step))
    return {name: shape.at(*frames[index[name], :2]) for name, shape in shapes.items()}


def _spread(frames: Array, nodes: list[int], moving: list[int], step: float) -> None:
    """Centred on y = 0, or below the variables that are anchored in the column."""
    pitch = step * np.ceil((2 * frames[nodes, 3].max() + step) / step)
    fixed = [y + ry for node, (x, y, _, ry) in enumerate(frames) if node not in moving and x == frames[nodes[0], 0]]
    first = max(fixed) + pitch if fixed else -pitch * (len(nodes) - 1) / 2
    frames[nodes, 1] = first + pitch * np.arange(len(nodes))


def _moves(frames: Array, node: int, moving: list[int], step: float) -> list[Array]:
    """The frames (v, 4) as they are, with the node shifted, and with it swapped within its column."""
    moves = [frames]
    for shift in (-1, 1, -2, 2, -3, 3, -4, 4, -6, 6, -9, 9):
        moves.append(frames.copy())
        moves[-1][node, 1] += shift * step
    for other in moving:
        if other != node and frames[other, 0] == frames[node, 0]:
            moves.append(frames.copy())
            moves[-1][[node, other], 1] = frames[[other, node], 1]
    return moves


def _tangle(frames: Array, paths: Index, moving: list[int], step: float) -> float:
    """The cost of variables that touch, straight paths that pass through a variable or cross, and steep paths."""
    x, y, rx, ry = frames.T
    close = (x[moving, None] == x) & (np.abs(y[moving, None] - y) < ry[moving, None] + ry + 0.9 * step)
    (x0, x1), (y0, y1) = x[paths].T[..., None], y[paths].T[..., None]
    slope = (y1 - y0) / np.where(x1 == x0, np.inf, x1 - x0)
    offset = y - (y0 + slope * (x - x0))
    through = ((x - x0) * (x - x1) < 0) & (np.abs(offset) < ry + np.abs(slope) * rx + 0.6 * step)
    parted = np.round(offset[:, paths[:, 0]], 6) * np.round(offset[:, paths[:, 1]], 6) < 0
    steepness = (((y1 - y0) / step) ** 2).sum() / 20 + np.abs(y[moving]).sum() / step / 100
    return 1e6 * (close.sum() - len(moving)) + 30 * through.sum() + (parted & parted.T).sum() + steepness
