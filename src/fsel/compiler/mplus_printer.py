"""A compiled model as an Mplus input file that gives the same parameter table."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations, groupby

from fsel.compiler.model import CompiledModel
from fsel.compiler.table import Parameter, ParameterTable, key_of
from fsel.diagnostics import ModelError, OptionError
from fsel.syntax.mplus.defaults import MplusDefaults
from fsel.syntax.mplus.derived import FUNCTIONS
from fsel.syntax.printer import expression_text
from fsel.syntax.tree import CONSTANT, Call, Chain, Expression, Formula, Name, Number, names_in

_RESERVED = frozenset(
    {"by", "on", "pon", "with", "pwith", "xwith", "ind", "via", "mod", "at", "all", "is", "are", "new"}
)
_OPERATORS = {"=~": "BY", "~": "ON", "~~": "WITH"}
_MPLUS_FUNCTIONS = {ours: theirs.upper() for theirs, ours in FUNCTIONS.items()} | {"-": "-"}
_WIDTH = 88  # Mplus reads 90 characters of a line


def mplus_input(model: CompiledModel, name: str) -> tuple[str, dict[str, str]]:
    """The text, and the new names of the variables and labels that Mplus could not spell."""
    _refuse_inexpressible(model)
    writer = _Printer(model.table)
    stem = re.sub(r"\W", "_", name)
    lines = [f"TITLE: {stem}", "DATA:", f"  FILE IS {stem}.dat;", *writer.setup(), *writer.models()]
    lines += writer.constraints()
    wrapped = (
        textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
        for line in lines
    )
    return "\n".join(wrapped) + "\n", writer.renamed


def _refuse_inexpressible(model: CompiledModel) -> None:
    if model.table.theta:
        raise OptionError("ignored-option", "A model under theta cannot be converted.", "Use --parameterization delta.")
    terms = (term for own in model.statements if isinstance(own, Formula) for term in own.lhs + own.rhs)
    for modifier in (modifier for term in terms for modifier in term.modifiers):
        if modifier.kind in ("prior", "ssp", "efa"):
            raise ModelError("unsupported", f"{modifier.kind}() cannot be converted.", "Remove it.", modifier.span)


def _legal(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """Mplus's names are ASCII letters, digits and _, begin with a letter, and ignore letter case."""
    used = {*_RESERVED, *map(str.casefold, taken)}
    spelled = {}
    for name in dict.fromkeys(names):
        plain = re.sub(r"\W", "_", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name)), flags=re.ASCII)
        stem = plain if plain[:1].isalpha() else f"v{plain}"
        choices = (f"{stem}_{number}" if number > 1 else stem for number in range(1, len(used) + 2))
        spelled[name] = next(choice for choice in choices if choice.casefold() not in used)
        used.add(spelled[name].casefold())
    return spelled


class _Printer:
    def __init__(self, table: ParameterTable) -> None:
        self._table = table
        self._names = _legal(table.roles.observed + table.roles.latent)
        written = [p.label for p in table.parameters if p.label] + [own.name for own in table.definitions]
        self._labels = _legal(written)
        self.renamed = {old: new for old, new in (self._labels | self._names).items() if old != new}
        self._defaults = MplusDefaults(map(_key, table.cells), table.roles.latent, table.groups)
        self._row_labels = self._label_rows()

    def setup(self) -> Iterator[str]:
        table = self._table
        grouping = [_legal(["group"], self._names.values())["group"]] if table.groups > 1 else []
        yield "VARIABLE:"
        yield f"  NAMES ARE {' '.join([*map(self._names.__getitem__, table.roles.observed), *grouping])};"
        if table.thresholds:
            yield f"  CATEGORICAL ARE {' '.join(map(self._names.__getitem__, table.thresholds))};"
        for name in grouping:
            yield f"  GROUPING IS {name} ({' '.join(f'{at}=g{at}' for at in range(1, table.groups + 1))});"
        if not table.means:
            yield from ("ANALYSIS:", "  MODEL = NOMEANSTRUCTURE;", "  INFORMATION = EXPECTED;")

    def models(self) -> Iterator[str]:
        """With groups, MODEL holds the structure, and each group's section says all that concerns it."""
        table, size = self._table, len(self._table.cells)
        cells = [cell for cell in range(size) if any(map(self._needed, range(cell, len(table.parameters), size)))]
        cells.sort(key=lambda cell: table.cells[cell].op != "=~")
        yield "MODEL:"
        yield from (f"  {self._names[name]} BY;" for name, own in table.roles.indicators.items() if not own)
        if table.groups == 1:
            yield from self._statements(cells, True)
        else:
            yield from self._statements([cell for cell in cells if table.cells[cell].op in ("=~", "~")], False)
        yield from self._uncorrelated()
        for group in range(table.groups if table.groups > 1 else 0):
            yield f"MODEL g{group + 1}:"
            yield from self._statements([group * size + cell for cell in cells], True)

    def constraints(self) -> Iterator[str]:
        table = self._table
        lines = [f"{self._labels[own.name]} = {self._arithmetic(own.expression)}" for own in table.definitions]
        if lines:
            lines.insert(0, f"NEW({' '.join(self._labels[own.name] for own in table.definitions)})")
        for own in table.constraints:
            left, op, right = own.left, own.op, own.right
            if not isinstance(left, Name) and left != Number(0):
                left, right = Number(0), Chain((right, left), ("-",))
            lines.append(f"{self._arithmetic(left)} {op[0]} {self._arithmetic(right)}")
        for row, p in enumerate(table.parameters):
            bounds = ((">", p.lower), ("<", p.upper)) if p.free else ()
            lines += [f"{self._row_labels[row]} {op} {_number(bound)}" for op, bound in bounds if bound is not None]
        yield from ["MODEL CONSTRAINT:"] if lines else []
        yield from (f"  {line};" for line in lines)

    def _label_rows(self) -> dict[int, str]:
        """One label for each set of tied free rows, and one for a fixed row that an expression names."""
        table = self._table
        sizes = Counter(table.ties)
        named = {table.ties[row]: self._labels[p.label] for row, p in enumerate(table.parameters) if p.label}
        for row, p in enumerate(table.parameters):
            if p.label:
                self._labels[p.label] = named[table.ties[row]]
        bounded = {table.ties[row] for row, p in enumerate(table.parameters) if (p.lower, p.upper) != (None, None)}
        unnamed = [first for first in sizes if first not in named and (sizes[first] > 1 or first in bounded)]
        fresh = _legal((f"p{at + 1}" for at in range(len(unnamed))), self._labels.values())
        named |= dict(zip(unnamed, fresh.values(), strict=True))
        sides = [own.expression for own in table.definitions]
        sides += [side for own in table.constraints for side in (own.left, own.right)]
        cited = {self._labels.get(name.name) for side in sides for name in names_in(side)}
        return {
            row: named[first]
            for row, first in enumerate(table.ties)
            if first in named
            and (table.parameters[row].free or (row == first and (named[first] in cited or sizes[first] == 1)))
        }

    def _needed(self, row: int) -> bool:
        """Whether Mplus's default is not enough."""
        p = self._table.parameters[row]
        if not p.free and p.value is None:
            return False
        if p.op == "~1" and p.lhs in self._table.thresholds:
            if p.value != 0:
                cause = f"The intercept of the ordered item {p.lhs} cannot be converted: in Mplus it is always 0."
                raise ModelError("unsupported", cause, "Fix it at 0, or hold intercepts equal across groups.", p.span)
            return False
        if p.span or p.op in ("=~", "~", "|") or row in self._row_labels or p.lhs in self._defaults.predictors:
            return True
        default = self._defaults.cell(_key(p), p.group - 1)
        return default.fixed != p.value or bool(default.label)

    def _uncorrelated(self) -> Iterator[str]:
        """The pairs that covary in Mplus and not in this model."""
        for names in self._defaults.correlated:
            for one, other in combinations(names, 2):
                if key_of(one, "~~", other) not in self._table.cell_of:
                    yield f"  {self._names[one]} WITH {self._names[other]}@0;"

    def _statements(self, rows: list[int], full: bool) -> Iterator[str]:
        """A label applies to its whole line, so a labelled term has a line to itself."""
        parameters = self._table.parameters
        for (lhs, op, alone), run in groupby(rows, lambda row: _head(parameters[row])):
            lines = [""]
            for row in run:
                label = self._row_labels.get(row) if full else None
                term = self._term(parameters[row], full, alone)
                lines = [*lines, f"{term} ({label})", ""] if label else [*lines[:-1], f"{lines[-1]} {term}".strip()]
            first, *rest = filter(None, lines)
            lines = [f"  {first}" if alone else f"  {self._names[lhs]} {_OPERATORS[op]} {first}"]
            lines += [f"    {line}" for line in rest]
            yield from (*lines[:-1], f"{lines[-1]};")

    def _term(self, p: Parameter, full: bool, alone: bool) -> str:
        marker = p.op == "=~" and self._table.roles.indicators[p.lhs][0] == p.rhs
        if not full or (marker and p.value == 1 and self._table.groups == 1):
            mark = ""
        elif p.value is not None:
            mark = f"@{_number(p.value)}"
        else:
            mark = "*" * marker if p.start is None else f"*{_number(p.start)}"
        text = self._names[p.lhs if alone else p.rhs] + (f"${p.rhs[1:]}" if p.op == "|" else "") + mark
        return f"[{text}]" if p.op in ("~1", "|") else f"{{{text}}}" if p.op == "~*~" else text

    def _arithmetic(self, node: Expression) -> str:
        return expression_text(_respelled(node, self._labels)).replace("^", "**").replace("`", "")


def _key(p: Parameter) -> tuple[str, str, str]:
    return (p.lhs, "~", CONSTANT) if p.op == "~1" else (p.lhs, p.op, p.rhs)


def _head(p: Parameter) -> tuple[str, str, bool]:
    """What the rows of one statement share. The last says that they have no operator."""
    return p.lhs, p.op, p.op not in _OPERATORS or p.lhs == p.rhs


def _number(value: float) -> str:
    return expression_text(Number(value))


def _respelled(node: Expression, labels: Mapping[str, str]) -> Expression:
    if isinstance(node, Name):
        return Name(labels[node.name])
    if isinstance(node, Chain):
        return replace(node, operands=tuple(_respelled(operand, labels) for operand in node.operands))
    if not isinstance(node, Call):
        return node
    if node.function not in _MPLUS_FUNCTIONS:
        raise ModelError("unsupported", f"{node.function}() cannot be converted.", "Write it out.", node.span)
    return Call(_MPLUS_FUNCTIONS[node.function], (_respelled(node.arguments[0], labels),))
