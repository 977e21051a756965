"""Which factor each item is drawn with, and on which side of the diagram."""

from dataclasses import dataclass

from fsel.render.diagram.graph import Arrow, Graph


@dataclass(frozen=True)
class Blocks:
    left: dict[str, list[str]]
    """The items of factors that only predict, as in a LISREL diagram."""
    right: dict[str, list[str]]
    across: list[str]
    """General and method factors. They face the items from the other side."""
    beyond: list[str]
    """Their own predictors and outcomes."""
    depth: dict[str, int]
    """The column of each remaining variable: every path that is in no loop points to the right."""


def blocks_of(graph: Graph) -> Blocks:
    loadings = [arrow for arrow in graph.arrows if arrow.op == "=~" and arrow.head not in graph.latent]
    items: dict[str, set[str]] = {}
    for arrow in loadings:
        items.setdefault(arrow.tail, set()).add(arrow.head)
    across = _across(graph, items)
    estimated = {arrow.tail for arrow in loadings if not arrow.fixed}

    def claim(arrow: Arrow) -> tuple[bool, bool, float, int]:
        """Factors with only fixed loadings, as in a growth model, leave the items in their written order."""
        own, count = arrow.tail in estimated, len(items[arrow.tail])
        return arrow.tail not in across, own, arrow.size * own, -count if own else count

    home: dict[str, str] = {}
    for arrow in sorted(loadings, key=claim, reverse=True):
        home.setdefault(arrow.head, arrow.tail)
    beyond = _beyond(graph, across, {*home, *across})
    depth = _depths(graph, [name for name in graph.variables if name not in {*home, *across, *beyond}])
    blocks: dict[str, list[str]] = {factor: [] for factor in sorted(items, key=lambda name: depth.get(name, 0))}
    for item in sorted(home, key=[arrow.head for arrow in loadings if home[arrow.head] == arrow.tail].index):
        blocks[home[item]].append(item)
    left = set() if across else _predictors(graph, home, depth)
    sides = ({f: own for f, own in blocks.items() if own and (f in left) == side} for side in (True, False))
    return Blocks(next(sides), next(sides), across, beyond, _aligned(graph, depth, set(items) - left))


def _across(graph: Graph, items: dict[str, set[str]]) -> list[str]:
    """Factors that share most of their items with several others or with a smaller one, and are unrelated to those."""
    joined = {frozenset(arrow[:2]) for arrow in graph.arrows}
    lower = {arrow.head for arrow in graph.arrows if arrow.op == "=~"}
    across: list[str] = []
    for factor in sorted(items, key=lambda name: -len(items[name])):
        own = items[factor]
        others = {name: its for name, its in items.items() if name != factor and name not in across and its & own}
        general = len(others) > 1 or any(len(its) < len(own) for its in others.values())
        related = factor in lower or any(frozenset((factor, other)) in joined for other in others)
        if general and not related and 2 * len(own & set().union(*others.values())) >= len(own):
            across.append(factor)
    return across


def _beyond(graph: Graph, across: list[str], taken: set[str]) -> list[str]:
    """The variables, of those not `taken`, whose paths all lead to or from the factors that stand across."""
    ends: dict[str, set[str]] = {}
    for arrow in graph.paths:
        ends.setdefault(arrow.tail, set()).add(arrow.head)
        ends.setdefault(arrow.head, set()).add(arrow.tail)
    return [name for name, own in ends.items() if name not in taken and own <= set(across)]


def _depths(graph: Graph, names: list[str]) -> dict[str, int]:
    """The longest route to each variable. A loop is cut at the variable that was named first."""
    parents: dict[str, list[str]] = {name: [] for name in names}
    for arrow in graph.paths:
        if arrow.tail in parents and arrow.head in parents:
            parents[arrow.head].append(arrow.tail)
    depth: dict[str, int] = {}
    while waiting := [name for name in names if name not in depth]:
        ready = [name for name in waiting if all(parent in depth for parent in parents[name])] or waiting[:1]
        depth |= {name: 1 + max((depth.get(parent, -1) for parent in parents[name]), default=-1) for name in ready}
    return depth


def _aligned(graph: Graph, depth: dict[str, int], measured: set[str]) -> dict[str, int]:
    """A factor that points only at its items stands next to them."""
    leading = {arrow.tail for arrow in graph.paths if arrow.head in depth}
    last = max(depth.values(), default=0)
    return {name: last if name in measured and name not in leading else own for name, own in depth.items()}


def _predictors(graph: Graph, home: dict[str, str], depth: dict[str, int]) -> set[str]:
    """Exogenous factors that predict, unless an arrow joins their items to another factor's."""
    left = {a.tail for a in graph.arrows if a.op == "~" and a.tail in home.values() and depth[a.tail] == 0}
    links = [{home.get(name, name) for name in a[:2]} for a in graph.arrows if a.tail in home or a.head in home]
    while torn := {name for link in links if not link <= left for name in link & left}:
        left -= torn
    return left
