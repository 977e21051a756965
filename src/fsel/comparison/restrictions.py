"""The restrictions that turn one model into another, where their parameter tables show them."""

from collections.abc import Iterator

from fsel.compiler.model import CompiledModel
from fsel.compiler.table import Parameter, ParameterTable, key_of


def restrictions_between(restricted: CompiledModel, general: CompiledModel) -> tuple[str, ...]:
    """In the general model's names. Empty unless they account for the whole difference in df."""
    small, large = restricted.table, general.table
    rows = _counterparts(small, large)
    matched = set(rows)
    if any(p.free and row not in matched for row, p in enumerate(small.parameters)):
        return ()
    pairs = [(p, None if row is None else small.parameters[row]) for p, row in zip(large.parameters, rows, strict=True)]
    shared = {p.lhs for p, own in pairs if own}
    if any(p.value and not own and p.lhs in shared for p, own in pairs):  # a marker that the restricted model lacks
        return ()
    freed = [p for p, own in pairs if own and own.free and not p.free]
    if not all(p.lhs in large.roles.latent and (_sets_unit(p, p) or p.op == "~1") for p in freed):
        return ()
    found, spare = [], len(freed)
    for row, (parameter, own) in enumerate(pairs):
        if not parameter.free or (own and own.free):
            continue
        same_factor = [p for p in freed if (p.lhs, p.group) == (parameter.lhs, parameter.group)]
        swap = [p for p in same_factor if own and _sets_unit(p, own)]
        if swap:  # the same factor with its unit set in another way
            freed.remove(swap[0])
            spare -= 1
        elif large.ties[row] == row:
            found.append(f"[{large.name(row)}] = {(own and own.value) or 0:g}")
    found += _new_ties(small, large, rows)
    known = {r.text for r in general.linear + general.restrictions}
    added = [r for r in restricted.linear + restricted.restrictions if r.text not in known]
    complete = len(found) + sum(r.equality for r in added) - spare == restricted.df - general.df
    return (*found, *(r.text for r in added)) if complete else ()


def _sets_unit(parameter: Parameter, fixed: Parameter) -> bool:
    return bool(fixed.value) and all(p.op == "=~" or (p.op == "~~" and p.lhs == p.rhs) for p in (parameter, fixed))


def _counterparts(small: ParameterTable, large: ParameterTable) -> list[int | None]:
    """For each row of the large table, the same parameter's row in the small one."""
    names = _matched_factors(small, large)
    renamed = [(names.get(p.lhs, p.lhs), p.op, names.get(p.rhs, p.rhs)) for p in small.cells]
    cell_of = {key_of(*key): cell for cell, key in enumerate(renamed)}
    cells = [cell_of.get(key_of(*parameter[:3])) for parameter in large.cells]
    return [None if c is None else group * len(renamed) + c for group in range(large.groups) for c in cells]


def _matched_factors(small: ParameterTable, large: ParameterTable) -> dict[str, str]:
    """Each factor of the small table as the large one's with the most similar indicators, lower orders first."""
    names: dict[str, str] = {}
    theirs = {factor: set(own) for factor, own in large.roles.indicators.items()}
    ours = small.roles.indicators
    for factor in sorted(ours, key=lambda name: any(indicator in ours for indicator in ours[name])):
        own = {names.get(indicator, indicator) for indicator in ours[factor]}
        likeness = {other: (len(own & its) / (len(own | its) or 1), other == factor) for other, its in theirs.items()}
        names[factor] = max(likeness, key=likeness.__getitem__, default=f"\0{factor}")
        theirs.pop(names[factor], None)
    return names


def _new_ties(small: ParameterTable, large: ParameterTable, rows: list[int | None]) -> Iterator[str]:
    first_of: dict[int, int] = {}
    for row, own in enumerate(rows):
        if own is not None and small.parameters[own].free and large.parameters[row].free and large.ties[row] == row:
            first = first_of.setdefault(small.ties[own], row)
            if first != row:
                yield f"[{large.name(first)}] = [{large.name(row)}]"
