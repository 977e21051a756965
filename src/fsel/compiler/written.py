"""Gather what the formulas say about each parameter, and refuse what contradicts itself."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fsel.compiler.table import Key, formula_text, key_of
from fsel.diagnostics import Diagnostic, ModelError, Span, counted, limits
from fsel.syntax.tree import CONSTANT, Formula, Modifier, Setting, Term

_CLASHES = (("fixed", "free"), ("fixed", "start"), ("fixed", "ssp"), ("fixed", "prior"), ("ssp", "prior"))
_WORDS = {"fixed": "a fixed value", "free": "NA", "label": "a label"}


@dataclass(slots=True)
class Written:
    """What the user said about a parameter."""

    key: Key
    """With the names in the order written."""
    span: Span | None
    settings: dict[int, dict[str, Any]] = field(default_factory=dict)
    """By group from 0, then by kind: fixed, free, label, start, lower, upper, equal, prior or ssp."""
    by_default: bool = False


def group_count(formulas: Iterable[Formula]) -> int:
    """The number of groups that the c() modifiers speak of."""
    return max((len(m.settings) for formula in formulas for term in formula.rhs for m in term.modifiers), default=1)


def collect(formulas: Sequence[Formula], groups: int, notes: list[Diagnostic]) -> dict[Key, Written]:
    """The parameters in order of first mention. Mentions of one parameter add up."""
    if sum(len(formula.lhs) * len(formula.rhs) for formula in formulas) * groups > limits.TABLE_ROWS:
        raise too_many_rows(formulas[-1].span)
    written: dict[Key, Written] = {}
    for formula in formulas:
        for left in formula.lhs:
            _refuse_left_modifiers(left, formula.op)
            for term in formula.rhs:
                if term.name == CONSTANT and formula.op == "=~":
                    continue
                spelled = (left.name, "~1" if term.name == CONSTANT else formula.op, term.name)
                entry = written.get(key := key_of(*spelled))
                if entry is None:
                    _check(spelled, term.span, written)
                    entry = written[key] = Written(spelled, term.span)
                elif not term.modifiers and not entry.settings and formula.op != "~~":
                    cause = f"{formula_text(*spelled)} is written twice and counts once."
                    notes.append(Diagnostic("repeated-term", cause, "Was another variable meant?", term.span))
                for modifier in term.modifiers:
                    _apply(entry, modifier, groups)
    return written


def too_many_rows(span: Span | None) -> ModelError:
    cause = f"The model has more than {limits.TABLE_ROWS:,} parameters over all groups, which is the limit."
    return ModelError("model-too-large", cause, "", span)


def _refuse_left_modifiers(term: Term, op: str) -> None:
    for modifier in term.modifiers:
        if modifier.kind == "efa" and op == "=~":
            continue
        if modifier.kind == "efa":
            raise _misplaced(modifier)
        remedy = "Modifiers go on the right, as in x1 ~~ 0.5*x1."
        raise ModelError("modifier-on-left", "A modifier stands left of the operator.", remedy, modifier.span)


def _check(key: Key, span: Span | None, written: dict[Key, Written]) -> None:
    lhs, op, rhs = key
    if op == "=~" and lhs == rhs:
        remedy = "A factor needs a name that none of its indicators has."
        raise ModelError("self-loading", f"{lhs} is an indicator of itself.", remedy, span)
    if op == "~" and lhs == rhs:
        raise ModelError("self-regression", f"{lhs} is regressed on itself.", "For its variance, write ~~.", span)
    if op in ("=~", "~") and (twin := (rhs, "~" if op == "=~" else "=~", lhs)) in written:
        cause = f"{formula_text(*key)} and {formula_text(*twin)} are the same path."
        raise ModelError("duplicate-path", cause, "Remove one of them.", span)
    if op == "|" and not re.fullmatch("t[1-9][0-9]{0,2}", rhs):
        raise ModelError("bad-threshold", f"{rhs} is not a threshold.", "They are named t1, t2 and so on.", span)
    if op == "~*~" and lhs != rhs:
        cause = "A scaling factor has the same item on both sides."
        raise ModelError("bad-scale", cause, f"Write {formula_text(lhs, op, lhs)}.", span)


def _apply(entry: Written, modifier: Modifier, groups: int) -> None:
    count = len(modifier.settings)
    if count not in (1, groups):
        cause = f"This modifier has {count} values, but the model is for {counted(groups, 'group')}."
        remedy = "Name the grouping column with --group." if groups == 1 else "Give one value for each group."
        raise ModelError("group-count", cause, remedy, modifier.span)
    searchable = entry.key[1] == "=~" or (entry.key[1] == "~~" and entry.key[0] != entry.key[2])
    if modifier.kind == "efa" or (modifier.kind == "ssp" and not searchable):
        raise _misplaced(modifier)
    for group in range(groups):
        setting = modifier.settings[group % count]
        kind = _kind(modifier.kind, setting)
        if setting == "" or (setting is None and kind not in ("free", "ssp")):
            continue
        said = entry.settings.setdefault(group, {})
        if said.setdefault(kind, setting) != setting:
            raise _conflict(entry, f"both {said[kind]} and {setting} as {_word(kind)}", modifier.span)
        _check_together(entry, said, modifier.span)


def _misplaced(modifier: Modifier) -> ModelError:
    remedy = (
        "efa() marks a factor, left of =~."
        if modifier.kind == "efa"
        else "ssp() marks a loading or a residual covariance."
    )
    return ModelError("misplaced-modifier", f"{modifier.kind}() does not belong here.", remedy, modifier.span)


def _check_together(entry: Written, said: dict[str, Any], span: Span | None) -> None:
    for one, other in _CLASHES:
        if one in said and other in said:
            raise _conflict(entry, f"both {_word(one)} and {_word(other)}", span)
    values = [said[kind] for kind in ("lower", "fixed", "upper") if kind in said]
    if values != sorted(values):
        raise _conflict(entry, "bounds that leave it no value", span)
    if said.get("ssp") is not None and not 0 < said["ssp"] < 1:
        raise ModelError("bad-modifier", "ssp() takes a probability between 0 and 1.", "Write ssp(0.5).", span)


def _kind(kind: str, setting: Setting) -> str:
    if kind != "value":
        return kind
    return "free" if setting is None else "label" if isinstance(setting, str) else "fixed"


def _word(kind: str) -> str:
    return _WORDS.get(kind, f"{kind}()")


def _conflict(entry: Written, what: str, span: Span | None) -> ModelError:
    return ModelError("conflicting-modifiers", f"{formula_text(*entry.key)} is given {what}.", "Keep one.", span)
