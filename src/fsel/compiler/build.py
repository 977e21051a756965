"""Statements and options to a parameter table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from fsel.compiler import ties
from fsel.compiler.blocks import blocks_of, cross_loadings
from fsel.compiler.defaults import FREE, MINUS_ONE, ONE, SUPPLIED, Defaults, Status
from fsel.compiler.options import ModelOptions
from fsel.compiler.roles import assign_roles
from fsel.compiler.table import Key, Parameter, ParameterTable, Roles, formula_text, key_of
from fsel.compiler.written import Written, collect, group_count, too_many_rows
from fsel.diagnostics import Diagnostic, ModelError, OptionError, did_you_mean, limits, listing
from fsel.syntax.tree import Constraint, Definition, Formula, Statement


def build_table(statements: Sequence[Statement], options: ModelOptions) -> ParameterTable:
    formulas = [statement for statement in statements if isinstance(statement, Formula)]
    if not formulas:
        span = statements[0].span if statements else None
        raise ModelError("empty-model", "The model has no formulas.", "Write one, such as f =~ x1 + x2 + x3.", span)
    groups = options.groups or max(group_count(formulas), 2 if options.group_equal else 1)
    if options.group_equal and groups == 1:
        raise OptionError("ignored-option", "--group-equal needs groups.", "Name the grouping column with --group.")
    notes: list[Diagnostic] = []
    written = collect(formulas, groups, notes)
    if blocks := blocks_of(formulas):
        written |= collect(cross_loadings(blocks), groups, notes)
    roles = assign_roles(formulas, list(written))
    if blocks or options.reverse:
        roles = replace(roles, blocks=blocks, reversed=frozenset(options.reverse) if options.reverse else None)
    thresholds = _thresholds(written, roles, options, notes)
    means = options.meanstructure or options.growth or groups > 1 or bool(thresholds)
    means = means or any(op == "~1" for _, op, _ in written)
    defaults = Defaults(roles, options, thresholds, means, _at_own_means(written, roles) if options.growth else set())
    entries = _with_defaults(written, defaults, groups)
    exempt = ties.exempt_cells([entry.key for entry in entries], options.group_partial)
    defaults.exempt = {entries[cell].key for cell in exempt}
    rows = [_row(entry, group, defaults, notes) for group in range(groups) for entry in entries]
    tied = ties.representatives(len(rows), _equalities(rows, entries, defaults, options))
    ties.spread_fixed_values(rows, tied, notes)
    notes += _remarks(formulas, written, roles, groups)
    return ParameterTable(
        parameters=tuple(rows),
        ties=tuple(tied),
        roles=replace(roles, covariates=()) if options.random_x else roles,
        groups=groups,
        means=means,
        thresholds=thresholds,
        definitions=tuple(statement for statement in statements if isinstance(statement, Definition)),
        constraints=tuple(statement for statement in statements if isinstance(statement, Constraint)),
        notes=tuple(dict.fromkeys(notes)),
        theta=options.parameterization == "theta" and bool(thresholds),
    )


def _thresholds(
    written: dict[Key, Written], roles: Roles, options: ModelOptions, notes: list[Diagnostic]
) -> dict[str, int]:
    """The data say how many thresholds an item has. Without data, the highest one written does, or else two."""
    given = dict(options.thresholds)
    counts = dict(given)
    for (item, op, name), entry in written.items():
        if op not in ("|", "~*~"):
            continue
        number = int(name[1:]) if op == "|" else 1
        if item in roles.indicators:
            cause = f"{item} is a factor, and only ordered items have thresholds and scaling factors."
            raise ModelError("bad-threshold", cause, "Name an item instead.", entry.span)
        if item in roles.covariates and not options.random_x:
            raise _ordered_covariate(item)
        if number > given.get(item, number):
            cause = f"{item} has {given[item] + 1} categories, so its last threshold is t{given[item]}."
            raise ModelError("bad-threshold", cause, "Its t1 lies between its two lowest answers.", entry.span)
        counts[item] = max(counts.get(item, 0), number)
    if assumed := [item for item in _ordered_items(roles, options, notes) if item not in counts]:
        named = ties.exempt_thresholds(options.group_partial)
        counts |= {item: max(2, named.get(ties.squeezed(item), 0)) for item in assumed}
        cause = f"Without data, three categories are assumed for {listing(assumed)}."
        notes.append(Diagnostic("assumed-categories", cause, "Give the data to see the real thresholds."))
    return {item: counts[item] for item in roles.observed if item in counts}


def _ordered_items(roles: Roles, options: ModelOptions, notes: list[Diagnostic]) -> list[str]:
    named = [name for name in options.ordered if name != "all" or name in roles.observed]
    if absent := [name for name in named if name not in roles.observed]:
        cause = f"--ordered names {listing(absent)}, which the model does not have among its observed variables."
        if len(absent) == len(options.ordered):
            raise OptionError("bad-option", cause, did_you_mean(absent[0], roles.observed, "Name its items, or all."))
        notes.append(Diagnostic("unused-ordered", cause))
    for name in named:
        if name in roles.covariates and not options.random_x:
            raise _ordered_covariate(name)
    everything = len(named) < len(options.ordered)
    return [name for name in roles.observed if name in named or (everything and name not in roles.covariates)]


def _ordered_covariate(name: str) -> OptionError:
    cause = f"{name} is a covariate, which is taken as it is and has no thresholds."
    return OptionError("ordered-covariate", cause, "Leave it out of --ordered; dummy-code it if it has several levels.")


def _at_own_means(written: dict[Key, Written], roles: Roles) -> set[str]:
    """In a growth model, the variables that are no part of a curve, and so keep the usual mean structure.

    They are covariates, distal outcomes, and other factors with their items unless their intercepts are written.
    """
    fixed = Counter(
        lhs for (lhs, op, _), entry in written.items() if op == "=~" and "fixed" in entry.settings.get(0, ())
    )
    curves = {factor for factor, count in fixed.items() if count > 1}
    if not curves:
        return set(roles.observed) - set(roles.items)
    stated = {lhs for lhs, op, _ in written if op == "~1"}
    inside = curves | {f for f, names in roles.indicators.items() if stated & {f, *names} or not names}
    while True:  # a factor and its indicators belong together
        linked = [{f, *names} for f, names in roles.indicators.items() if inside & {f, *names}]
        if inside.issuperset(chain(*linked)):
            return {*roles.observed, *roles.latent} - inside
        inside = inside.union(*linked)


def _with_defaults(written: dict[Key, Written], defaults: Defaults, groups: int) -> list[Written]:
    entries = list(written.values())
    for key in defaults.keys():  # noqa: SIM118
        if key_of(*key) not in written:
            entries.append(Written(key, None, by_default=True))
            if len(entries) * groups > limits.TABLE_ROWS:
                raise too_many_rows(entries[0].span)
    return entries


def _row(entry: Written, group: int, defaults: Defaults, notes: list[Diagnostic]) -> Parameter:
    said = entry.settings.get(group)
    for_other_groups = defaults.sets_unit(entry.key) and bool(entry.settings) and not said
    status = defaults.status(entry.key, group, not (entry.by_default or for_other_groups))
    if not said:
        return Parameter(*entry.key, group + 1, *status, span=entry.span)
    return Parameter(
        *entry.key,
        group + 1,
        *_modified(entry, said, status, notes),
        label=said.get("label", ""),
        start=said.get("start"),
        lower=said.get("lower"),
        upper=said.get("upper"),
        prior=said.get("prior"),
        candidate="ssp" in said,
        inclusion=said.get("ssp"),
        span=entry.span,
    )


def _modified(entry: Written, said: dict[str, Any], status: Status, notes: list[Diagnostic]) -> Status:
    name = formula_text(*entry.key)
    if status is SUPPLIED and entry.key[1] == "~*~":
        cause = f"{name} is not a parameter: under theta, a scaling factor follows from the residual variance."
        raise ModelError("ordinal-scale", cause, "Constrain that (~~) instead.", entry.span)
    if status is SUPPLIED:
        cause = f"{name} is not a parameter: an ordered item's residual variance follows from its scale."
        raise ModelError(
            "ordinal-residual",
            cause,
            "Constrain its scaling factor (~*~), or use --parameterization theta.",
            entry.span,
        )
    if "fixed" in said:
        return Status(False, said["fixed"])
    if "free" in said or status not in (ONE, MINUS_ONE):
        return FREE if "free" in said else status
    if "ssp" in said or "prior" in said:
        cause = f"{name} is fixed at 1 to set the scale, so it cannot have a prior."
        raise ModelError("prior-on-marker", cause, "Put another indicator first, or free it with NA*.", entry.span)
    if "start" in said:
        cause = f"{name} sets the scale, so it is fixed at its starting value, {said['start']:g}."
        notes.append(Diagnostic("start-on-marker", cause, "To estimate it, add NA*.", entry.span))
        return Status(False, said["start"])
    return status


def _equalities(
    rows: list[Parameter], entries: list[Written], defaults: Defaults, options: ModelOptions
) -> Iterator[tuple[int, int]]:
    size = len(entries)
    targets = {
        group * size + cell: said["equal"]
        for cell, entry in enumerate(entries)
        for group, said in entry.settings.items()
        if "equal" in said
    }

    across = (
        (index % size, index)
        for index, row in enumerate(rows[size:], size)
        if row.free and rows[index % size].free and not row.label and not rows[index % size].label
        if row[:3] not in defaults.exempt and defaults.family(row[:3]) in options.group_equal
    )
    return chain(ties.label_pairs(rows), ties.equal_pairs(rows, targets), across)


def _remarks(formulas: list[Formula], written: dict[Key, Written], roles: Roles, groups: int) -> Iterator[Diagnostic]:
    """Consequences of the syntax that users often do not expect."""
    if groups > 1:
        modifiers = (modifier for formula in formulas for term in formula.rhs for modifier in term.modifiers)
        single = (m.settings[0] for m in modifiers if m.kind == "value" and len(m.settings) == 1)
        if labels := [label for label in dict.fromkeys(single) if isinstance(label, str)]:
            cause = f"One label serves all groups, which holds the parameter equal across them: {listing(labels)}."
            yield Diagnostic("label-across-groups", cause, "To let it differ, give each group its own: c(a1, a2)*x.")
    explained = {lhs if op == "~" else rhs for lhs, op, rhs in written if op in ("~", "=~")}
    predictors = dict.fromkeys(r for _, op, r in written if op == "~" and r not in explained and r in roles.observed)
    for name in (name for name in predictors if name not in roles.covariates):
        if apart := [other for other in predictors if other != name and key_of(name, "~~", other) not in written]:
            cause = f"The predictor {name} has a ~~ or ~ 1 formula, so it no longer covaries with {listing(apart)}."
            yield Diagnostic(
                "uncorrelated-predictors", cause, f"If it should, add {formula_text(name, '~~', apart[0])}."
            )
