"""The scale that each factor stands for: its items, and which of them are reversed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask, diagonal
from fsel.compiler.key import stated_key
from fsel.compiler.table import ParameterTable
from fsel.diagnostics import Diagnostic, listing
from fsel.measurement.implied import Measurement, measurement_of
from fsel.measurement.item_analysis import majority_key


class Keyed(NamedTuple):
    name: str
    items: Index
    """Places among the observed variables."""
    key: Array
    """1 for each item, or −1 if it is reversed."""
    turned: tuple[str, ...] = ()
    """In a general factor's scale, the subscales that are reversed as a whole, on top of the stated key."""

    def reversed(self, names: Sequence[str]) -> list[str]:
        return [names[item] for item in self.items[self.key < 0]]


def members(table: ParameterTable, strengths: Array | None = None, crossed: bool = False) -> dict[str, Index]:
    """Each factor's items. A higher-order factor has those of its factors, and a method factor is left out.

    Given the `strengths` (p, k) of the loadings, an item with cross-loadings belongs where it loads most, unless
    they are to stay `crossed`. So does one of an exploratory block, unless it is written with one factor.
    """
    roles = table.roles
    own: dict[str, set[str]] = {factor: set() for factor in roles.latent}
    for row in (table.cells[cell] for cell in table.loadings):
        own[row.lhs] |= {row.rhs} if row.free or row.value else set()
    if strengths is not None and not crossed:
        own = _without_cross_loadings(table, own, np.abs(strengths))
    for block in roles.blocks:
        listed = block.listed
        if not block.assigns and strengths is not None:
            sizes = np.abs(strengths[:, [roles.latent.index(factor) for factor in block.factors]])
            home = {item: sizes[table.position[item]].argmax() for item in block.items}
            listed = tuple(frozenset(y for y in home if home[y] == number) for number in range(len(listed)))
        own |= dict(zip(block.factors, map(set, listed), strict=True))
    for _ in own:
        own = {factor: names.union(*(own[name] for name in names if name in own)) for factor, names in own.items()}
    methods = method_factors(table)
    places = {f: sorted(table.position[name] for name in names if name not in own) for f, names in own.items()}
    return {factor: np.array(items) for factor, items in places.items() if items and factor not in methods}


def _without_cross_loadings(table: ParameterTable, own: dict[str, set[str]], sizes: Array) -> dict[str, set[str]]:
    """Factors compete for an item unless one has all the items of the other, as a general factor does."""
    kept = {factor: set(names) for factor, names in own.items()}
    for (i, one), (j, other) in permutations(enumerate(table.roles.latent), 2):
        if not (own[one] <= own[other] or own[other] <= own[one]):
            shared = (own[one] & own[other]) - own.keys()
            kept[one] -= {y for y in shared if sizes[table.position[y], i] < sizes[table.position[y], j]}
    return kept


def method_factors(table: ParameterTable) -> set[str]:
    """Those with fixed loadings that go against the stated key, such as a random intercept."""
    signs: dict[str, set[float]] = {}
    for row in (table.cells[cell] for cell in table.loadings if table.roles.reversed):
        flip = -1 if row.rhs in (table.roles.reversed or ()) else 1
        signs.setdefault(row.lhs, set()).add(0 if row.free else flip * np.sign(row.value or 0))
    others = [table.roles.indicators[factor] for factor, own in signs.items() if own != {-1, 1}]
    covered = {name for names in others for name in names}
    return {f for f, own in signs.items() if own == {-1, 1} and covered >= set(table.roles.indicators[f])}


def general_factor(table: ParameterTable, items: dict[str, Index]) -> str | None:
    """A factor that covers every item: directly and beside narrower factors, or through all the other factors."""
    everything = len({item for own in items.values() for item in own.tolist()})
    covering = [factor for factor, own in items.items() if len(own) == everything]
    return covering[0] if len(covering) == 1 and len(items) > 1 else None


def scales_of(table: ParameterTable, model: Measurement, crossed: bool = False) -> list[Keyed]:
    """Without a stated key, the signs of the loadings give one. In a bifactor model the general factor's do."""
    roles = table.roles
    items = members(table, model.loadings * np.sqrt(np.abs(diagonal(model.factor_cov))), crossed)
    if roles.reversed is not None:
        key = stated_key(roles.observed, roles.reversed)
        scales = [Keyed(factor, own, key[own]) for factor, own in items.items()]
        return with_oriented_total(
            table, scales, lambda total: pull(model)[total.items, roles.latent.index(total.name)]
        )
    general = general_factor(table, items)
    direct = general if general and model.loadings[:, roles.latent.index(general)].any() else None
    pulls = pull(model)
    return [Keyed(f, own, majority_key(pulls[own, roles.latent.index(direct or f)])) for f, own in items.items()]


def with_oriented_total(table: ParameterTable, scales: list[Keyed], pulls: Callable[[Keyed], Array]) -> list[Keyed]:
    """A key says how items go within their scales. The total also needs the scales to go together.

    So a scale that opposes the general factor, as well-being opposes anxiety, is reversed as a whole in that factor's
    key. The total points the way of most items. `pulls` gives how each item of the total goes with the factor.
    """
    general = general_factor(table, {scale.name: scale.items for scale in scales})
    if general is None:
        return scales
    total = next(scale for scale in scales if scale.name == general)
    places = {scale.name: np.isin(total.items, scale.items) for scale in scales if scale is not total}
    narrowest = {
        name: own
        for name, own in places.items()
        if not any((o < own).any() and (o <= own).all() for o in places.values())
    }
    keyed = total.key * pulls(total)
    loose = ~np.logical_or.reduce(list(narrowest.values()))
    parts = {**narrowest, **({"the other items": loose} if loose.any() else {})}
    sides = np.ones(len(keyed))
    for own in parts.values():
        sides[own] = -1 if keyed[own].sum() < 0 else 1
    sides = majority_key(sides)
    turned = tuple(name for name, own in parts.items() if (sides[own] < 0).all())
    return [Keyed(general, total.items, total.key * sides, turned) if s is total else s for s in scales]


def turned_scales(scales: Iterable[Keyed]) -> Iterator[Diagnostic]:
    for scale in (scale for scale in scales if scale.turned):
        cause = f"As keyed, {listing(scale.turned)} and the other scales oppose each other on {scale.name}."
        remedy = f"So the total of {scale.name}, and its reliability, count {listing(scale.turned)} in reverse."
        yield Diagnostic("opposed-scales", cause, remedy)


def pull(model: Measurement) -> Array:
    """(p, k) how each item goes with each factor: by its loading if it has one, in units of the item's SD."""
    return np.where(model.loadings != 0, model.loadings, model.crossed) / np.sqrt(diagonal(model.cov))[:, None]


def directions(table: ParameterTable, model: Measurement, scales: Iterable[Keyed]) -> Array:
    """(k,) −1 for each factor that points against its scale, else 1."""
    signs, pulls = np.ones(len(table.roles.latent)), pull(model)
    for scale in scales:
        factor = table.roles.latent.index(scale.name)
        signs[factor] = -1 if scale.key @ pulls[scale.items, factor] < 0 else 1
    return signs


def key_notes(table: ParameterTable, values: Array) -> Iterator[Diagnostic]:
    """What the first group's values (c,) say about the key, or about the lack of one."""
    if not table.roles.reversed and not (values[table.loadings] < 0).any():
        return
    with np.errstate(all="ignore"):
        model = measurement_of(table, values)
        scales = scales_of(table, model)
        signs = dict(zip(table.roles.latent, directions(table, model, scales), strict=True))
    yield from contrary_items(table, model, scales)
    general = general_factor(table, {scale.name: scale.items for scale in scales})
    marked = set(signs) - {factor for block in table.roles.blocks for factor in block.factors}
    backward = [s for s in scales if signs[s.name] < 0 and s.name in marked and general in (None, s.name)]
    if backward and table.roles.reversed is None:
        names = dict.fromkeys(name for scale in scales for name in scale.reversed(table.roles.observed))
        cause = f"The first item of {listing(scale.name for scale in backward)} goes against most of the others, "
        cause += "so the factor points against its scale, and the signs of its covariances are turned."
        yield Diagnostic("reversed-marker", cause, f"State the key to turn it back: --reverse {','.join(names)}")


def contrary_items(table: ParameterTable, model: Measurement, scales: Sequence[Keyed]) -> Iterator[Diagnostic]:
    """Items that go against the rest of a scale, although keyed as stated. Subscales may go against each other."""
    if table.roles.reversed is None:
        return
    against: Mask = np.zeros(len(model.cov), dtype=bool)
    general = general_factor(table, {scale.name: scale.items for scale in scales})
    for scale in (scale for scale in scales if scale.name != general):
        keyed = model.cov[np.ix_(scale.items, scale.items)] * np.outer(scale.key, scale.key)
        against[scale.items] |= keyed.sum(1) < diagonal(keyed) * (1 - 1e-9)
    yield from against_the_key([table.roles.observed[item] for item in np.flatnonzero(against)])
    yield from turned_scales(scales)


def against_the_key(items: Sequence[str]) -> Iterator[Diagnostic]:
    if items:
        cause = f"As keyed, these items correlate negatively with the rest of their scale: {listing(items, 12)}."
        yield Diagnostic("against-the-key", cause, "Check the key, and whether the data were already recoded.")
