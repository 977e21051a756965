"""The statements of a MODEL command as a flat list of what is said about each parameter."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lark import Token

from fsel.diagnostics import ModelError, Source, Span, counted, limits
from fsel.syntax.lines import span_of
from fsel.syntax.literals import number
from fsel.syntax.mplus.commands import unsupported
from fsel.syntax.mplus.names import Names, counted_off, new_names
from fsel.syntax.mplus.setup import Setup
from fsel.syntax.tree import CONSTANT

Key = tuple[str, str, str]
"""lhs, op and rhs as in a formula. A mean is (name, ~, CONSTANT)."""

_OPS = {"BY": "=~", "ON": "~", "PON": "~", "WITH": "~~", "PWITH": "~~"}


@dataclass(frozen=True)
class Mention:
    key: Key
    span: Span
    mark: str = ""
    """@, * or nothing."""
    value: float | None = None
    label: str = ""


@dataclass(frozen=True)
class Growth:
    factors: list[str]
    outcomes: list[str]
    anchored: bool
    """Whether the outcomes are observed and continuous, so that they give the intercept factor a mean."""


def key_of(lhs: str, op: str, rhs: str) -> Key:
    return (rhs, op, lhs) if op == "~~" and rhs < lhs else (lhs, op, rhs)


class Reader:
    """Reads the statements of every MODEL command of a file. Names come out as they were first declared."""

    def __init__(self, statements: Sequence[Any], setup: Setup, source: Source) -> None:
        self._source, self._setup = source, setup
        self._spellings: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._used = Names(setup.used, "USEVARIABLES" if setup.used != setup.names else "NAMES")
        self.factors = Names(self._factor_names(statements), "the factors")
        self.growths: list[Growth] = []
        self.blocks: dict[str, str] = {}
        """The block of each exploratory factor."""

    def read(self, statements: Sequence[Any]) -> list[Mention]:
        mentions: list[Mention] = []
        for statement in statements:
            mentions += (
                self._relation(*statement.children) if statement.data == "relation" else self._moments(statement)
            )
            if len(mentions) > limits.TABLE_ROWS:
                raise _too_large(mentions[-1].span)
        return mentions

    def variable(self, name: str, span: Span) -> str:
        if name in self.factors:
            return self.factors.spelled(name, span)
        if self._setup.names:
            return self._used.spelled(name, span)
        return self._spellings.setdefault(name.casefold(), name)

    def label(self, name: str) -> str:
        """Numbers become names that no Mplus label can have."""
        return f"eq.{int(name)}" if name.isdecimal() else self._labels.setdefault(name.casefold(), name)

    def _factor_names(self, statements: Sequence[Any]) -> list[str]:
        names: dict[str, str] = {}
        for statement in statements:
            if statement.data != "relation" or statement.children[1].type not in ("BY", "GROWTH"):
                continue
            for ends, _, span in map(self._parts, self._bare(statement.children[0])):
                known = all(end.casefold() in names for end in ends)
                for name in counted_off(ends[0], ends[1], span) if len(ends) == 2 and not known else ends:
                    if name in self._used:
                        cause = f"{name} is a factor in the model and also a variable in NAMES."
                        raise ModelError("factor-is-column", cause, "Give the factor another name.", span)
                    names.setdefault(name.casefold(), name)
        return list(names.values())

    def _bare(self, items: Any) -> list[Any]:
        """The items left of an operator, which take no marks or labels."""
        for item in items.children:
            token = item
            while not isinstance(token, Token):
                token = token.children[-1]
            if token.type != "NAME" or item.data != "item":
                cause, remedy = "Only names stand left of an operator.", "Is a semicolon missing after this?"
                raise ModelError("modifier-on-left", cause, remedy, span_of(token, self._source))
        return items.children

    def _parts(self, item: Any) -> tuple[list[str], str, Span]:
        """The one or two ends of an item, its mark, and its place."""
        ends = [str(token) for token in item.children if token.type != "MARK"]
        return ends, "".join(item.children[len(ends) :]), span_of(item.children[0], self._source)

    def _listed(self, ends: list[str], span: Span) -> Sequence[str]:
        """Observed variables run in the order of USEVARIABLES, and factors in the order of their definition."""
        if len(ends) == 1:
            return [self.variable(ends[0], span)]
        if ends[0] in self.factors:
            return self.factors.between(ends[0], ends[1], span)
        if self._setup.names:
            return self._used.between(ends[0], ends[1], span)
        return [self.variable(name, span) for name in counted_off(ends[0], ends[1], span)]

    def _item(self, item: Any, op: str) -> list[Mention]:
        """Mentions of the item's variables on their own. With `op` ~ that is their means or thresholds."""
        ends, mark, span = self._parts(item)
        names, steps = zip(*(end.partition("$")[::2] for end in ends), strict=True)
        if mark == "@":
            raise ModelError("bad-modifier", "@ needs a value.", f"Write {ends[-1]}@1, or another number.", span)
        value = number(mark[1:], span) if mark[1:] else None
        variables = self._listed(list(names), span)
        keys = [(name, op, CONSTANT if op == "~" else name) for name in variables]
        if any(steps):
            keys = self._thresholds(variables, steps, op, span)
        elif op == "~*~" and (plain := [name for name in variables if name not in self._setup.categorical]):
            raise unsupported(f"A scale factor for {plain[0]}, which is not CATEGORICAL,", span)
        elif op == "~" and (ordered := [name for name in variables if name in self._setup.categorical]):
            cause = f"{ordered[0]} is CATEGORICAL, so it has thresholds and no mean."
            raise ModelError("bad-threshold", cause, f"Write [{ordered[0]}$1].", span)
        return [Mention(key, span, mark[:1], value) for key in keys]

    def _thresholds(self, items: Sequence[str], steps: Sequence[str], op: str, span: Span) -> list[Key]:
        if op != "~" or not all(steps) or not set(items) <= set(self._setup.categorical):
            cause = "Thresholds belong to CATEGORICAL variables, and stand in square brackets."
            raise ModelError("bad-threshold", cause, "Write [u1$1] or [u1$1-u4$1].", span)
        first, last = int(steps[0]), int(steps[-1])
        if first > last or (len(items) > 1 and first != last):
            remedy = "List one item's thresholds, as in [u1$1-u1$3], or one threshold of several, as in [u1$1-u4$1]."
            raise unsupported("This list of thresholds", span, remedy)
        return [(item, "|", f"t{step}") for item in items for step in range(first, last + 1)]

    def _moments(self, statement: Any) -> list[Mention]:
        parts = []
        for part in statement.children:
            op = {"means": "~", "scales": "~*~"}.get(getattr(part, "data", ""))
            parts += [(item, op) for item in part.children[0].children] if op else [(part, "~~")]
        return [mention for line, tag in self._lines(parts) for mention in self._labelled(line, tag)]

    def _lines(self, parts: Sequence[tuple[Any, str]]) -> Iterator[tuple[list[Mention], Token | None]]:
        """The mentions of each line, with the labels that end it or stand alone on the next."""
        line: list[Mention] = []
        for item, op in parts:
            if isinstance(item, Token):
                yield line, item
                line = []
                continue
            if line and line[-1].span.line != item.children[0].line:
                yield line, None
                line = []
            line += self._item(item, op)
        if line:
            yield line, None

    def _labelled(self, mentions: list[Mention], tag: Token | None) -> list[Mention]:
        if tag is None:
            return mentions
        span = span_of(tag, self._source)
        labels = [self.label(name) for name in new_names(tag[1:-1], span)]
        if not mentions or len(labels) not in (1, len(mentions)):
            cause = f"There are {counted(len(labels), 'label')} for {counted(len(mentions), 'parameter')}."
            raise ModelError("bad-labels", cause, "Labels apply to their own line: one for all, or one for each.", span)
        return [replace(mention, label=labels[at % len(labels)]) for at, mention in enumerate(mentions)]

    def _relation(self, left: Any, operator: Token, right: Any = None) -> list[Mention]:
        span = span_of(operator, self._source)
        names = [name for ends, _, place in map(self._parts, self._bare(left)) for name in self._listed(ends, place)]
        items = list(right.children) if right else []
        if operator.type != "BY" and all(isinstance(item, Token) for item in items):
            raise ModelError("missing-term", f"Nothing follows {operator}.", "Add a variable.", span)
        if items and isinstance(items[-1], Token) and items[-1][1:].lstrip().startswith("*"):
            self._block(names, items.pop(), operator)
        lines = list(self._lines([(item, "~~") for item in items]))
        size = sum(len(line) for line, _ in lines)
        if size * len(names) > limits.TABLE_ROWS:
            raise _too_large(span)
        if operator.type == "GROWTH":
            return self._growth(names, [own for line, tag in lines for own in self._labelled(line, tag)], span)
        paired = operator.type in ("PON", "PWITH")
        if paired and size != len(names):
            cause = f"{operator.upper()} has {len(names)} variables on its left and {size} on its right."
            raise ModelError("unpaired", cause, "Give both sides the same number.", span)
        mentions, partners = [], iter(names)
        for line, tag in lines:
            pairs = zip(line, partners, strict=False) if paired else ((own, name) for name in names for own in line)
            mentions += self._labelled(_related(pairs, _OPS[operator.type]), tag)
        return mentions

    def _block(self, factors: list[str], tag: Token, operator: Token) -> None:
        block = re.fullmatch(r"\(\s*\*\s*(\w+)\s*\)", tag)
        if not block or operator.type != "BY" or self._setup.groups:
            what = "An exploratory block with equal loadings, in several groups or outside BY"
            raise unsupported(what, span_of(tag, self._source))
        self.blocks |= dict.fromkeys(factors, block[1].casefold())

    def _growth(self, factors: list[str], times: list[Mention], span: Span) -> list[Mention]:
        """The loadings on the k-th factor are the time scores to the power k − 1."""
        free = [time for time in times if time.mark != "@"]
        if free and len(factors) > 2:
            raise unsupported("A free time score in a quadratic or higher growth model", free[0].span)
        outcomes = [time.key[0] for time in times]
        anchored = not any(name in self.factors or name in self._setup.categorical for name in outcomes)
        self.growths.append(Growth(factors, outcomes, anchored))
        mentions = [Mention((factors[0], "=~", time.key[0]), time.span, "@", 1.0) for time in times]
        for power, factor in enumerate(factors[1:], 1):
            for time in times:
                value = None if time.value is None else math.prod([time.value] * power)
                mentions.append(replace(time, key=(factor, "=~", time.key[0]), mark=time.mark or "*", value=value))
        return mentions


def _related(pairs: Any, op: str) -> list[Mention]:
    """y1-y3 WITH y1-y3 names each covariance once, and no variance."""
    mentions: dict[Key, Mention] = {}
    for own, name in pairs:
        key = (name, op, own.key[0])
        if op != "~~" or name != own.key[0]:
            mentions[key_of(*key)] = replace(own, key=mentions.get(key_of(*key), replace(own, key=key)).key)
    return list(mentions.values())


def _too_large(span: Span) -> ModelError:
    cause = f"The model has more than {limits.TABLE_ROWS:,} parameters, which is the limit."
    return ModelError("model-too-large", cause, "", span)
