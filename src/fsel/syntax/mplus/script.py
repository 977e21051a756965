"""A whole input file, and its model as statements in which Mplus's defaults are written out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import combinations, groupby

from fsel.diagnostics import Diagnostic, ModelError, Source, Span, did_you_mean, limits, listing
from fsel.syntax.mplus import derived
from fsel.syntax.mplus.commands import Command, commands, unsupported
from fsel.syntax.mplus.defaults import FREE, ONE, MplusDefaults, MplusParameter
from fsel.syntax.mplus.mentions import Key, Mention, Reader, key_of
from fsel.syntax.mplus.setup import read_setup
from fsel.syntax.tree import CONSTANT, Directive, Formula, Modifier, Setting, Statement, Term

_REFUSED = ("PRIORS", "POPULATION", "COVERAGE", "MISSING")


class Script:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.notes: list[Diagnostic] = []
        self._commands = commands(source)
        self.setup = read_setup(command for command in self._commands if self._sets_up(command))
        trees = [self._trees(title) for title in ("", *self.setup.groups)]
        self._reader = Reader([tree for own in trees for tree in own], self.setup, source)
        self._overall, *self._specific = map(self._reader.read, trees)
        self._mentions = [*self._overall, *(mention for own in self._specific for mention in own)]
        if not self._mentions:
            raise ModelError("empty-model", f"{source.name} has no MODEL.", "Write one, such as MODEL: f BY x1-x3;")
        self._factors = self._reader.factors.names
        self._constraints = derived.constraints(self._models("constraint"), self._reader)
        named = (name for mention in self._mentions for name in mention.key[: 1 if mention.key[1] == "|" else 3 : 2])
        modelled = dict.fromkeys(name for name in named if name != CONSTANT and name not in self._reader.factors)
        self._unrelated = [name for name in self.setup.used if name not in modelled]
        self.observed = [*modelled, *self._unrelated]
        if len(self.observed) > limits.VARIABLES:
            cause = f"The model has {len(self.observed):,} variables; the limit is {limits.VARIABLES:,}."
            raise ModelError("model-too-large", cause, "Choose some with USEVARIABLES.")
        if self._unrelated:
            cause = f"As in Mplus, these are in the analysis, uncorrelated with all else: {listing(self._unrelated)}."
            self.notes.append(Diagnostic("unrelated-variables", cause, "To leave them out, set USEVARIABLES."))

    def statements(
        self,
        spelling: Mapping[str, str] | None = None,
        thresholds: Mapping[str, int] | None = None,
        order: Sequence[int] | None = None,
        means: bool = True,
    ) -> tuple[Statement, ...]:
        """The data settle how observed variables are spelled, their numbers of thresholds, and the groups' order."""
        groups = max(1, len(self.setup.groups))
        keys = [mention.key for mention in self._mentions]
        defaults = MplusDefaults(keys, self._factors, groups, self._reader.growths, self.setup.covariances)
        cells, written = self._mentioned(defaults, groups)
        for key in self._implied(defaults, keys, thresholds or {}):
            if key_of(*key) not in cells:
                cells[key_of(*key)] = [defaults.cell(key, group) for group in range(groups)]
                written[key_of(*key)] = key, self._first_mention(key[0])
        effects = derived.effects(self._models("indirect"), self._reader, cells, list(self.setup.groups))
        _drop_idle_labels(cells, defaults)
        ordered = {key: [own[group] for group in order or range(groups)] for key, own in cells.items()}
        directives = [Directive("meanstructure")] if self.setup.means and means else []
        return (*directives, *self._formulas(ordered, written, spelling or {}), *self._constraints, *effects)

    def _sets_up(self, command: Command) -> bool:
        """Also refuses the commands that are not supported, and notes those that are passed over."""
        title = f"{command.name} {command.qualifier.upper()}".strip()
        if not command.body.strip():
            return False
        if command.name in ("DEFINE", "MONTECARLO") or (command.name == "DATA" and command.qualifier):
            raise unsupported(title, command.span)
        if title in ("SAVEDATA", "MODEL TEST"):
            self.notes.append(
                Diagnostic("passed-over", f"{title} is not carried out. It does not affect the estimates.")
            )
        return command.name in ("DATA", "VARIABLE", "ANALYSIS")

    def _models(self, qualifier: str) -> list[Command]:
        return [command for command in self._commands if command.name == "MODEL" and self._kind(command) == qualifier]

    def _kind(self, command: Command) -> str:
        word = command.qualifier.casefold()
        if not word or word in self.setup.groups:
            return word
        for kind in ("constraint", "indirect", "test"):
            if len(word) >= 4 and f"{kind}s".startswith(word):
                return kind
        if word.upper().startswith(_REFUSED):
            raise unsupported(f"MODEL {word.upper()}", command.span)
        remedy = did_you_mean(word, [*self.setup.groups, "CONSTRAINT", "INDIRECT"], "Groups are labelled in GROUPING.")
        raise ModelError("unknown-group", f"There is no group {command.qualifier}.", remedy, command.span)

    def _trees(self, title: str) -> list[object]:
        return [tree for command in self._models(title) for tree in command.parse("model")]

    def _first_mention(self, name: str) -> Span | None:
        return next((mention.span for mention in self._mentions if name in mention.key), None)

    def _mentioned(
        self, defaults: MplusDefaults, groups: int
    ) -> tuple[dict[Key, list[MplusParameter]], dict[Key, tuple[Key, Span | None]]]:
        """Each parameter by group, and how and where it was first written. A later mention overrides an earlier."""
        cells: dict[Key, list[MplusParameter]] = {}
        written: dict[Key, tuple[Key, Span | None]] = {}
        for mention in self._mentions:
            cells.setdefault(key_of(*mention.key), [defaults.cell(mention.key, group) for group in range(groups)])
            written.setdefault(key_of(*mention.key), (mention.key, mention.span))
        markers = self._markers(self._overall)
        overall: dict[Key, MplusParameter] = {}
        for mention in self._overall:
            key = key_of(*mention.key)
            overall[key] = _said(mention, overall.get(key, ONE if key in markers else FREE), key in markers)
        for key, cell in overall.items():
            cells[key] = [cell._replace(label=cell.label or defaults.equality(key))] * groups
        for group, mentions in enumerate(self._specific):
            own: dict[Key, MplusParameter] = {}
            for mention in mentions:
                key = key_of(*mention.key)
                cells[key][group] = own[key] = _said(mention, own.get(key, FREE), False)
        return cells, written

    def _markers(self, mentions: Sequence[Mention]) -> set[Key]:
        """The first loading of each factor outside the exploratory blocks."""
        loadings = (mention.key for mention in reversed(mentions) if mention.key[1] == "=~")
        return set({key[0]: key for key in loadings if key[0] not in self._reader.blocks}.values())

    def _implied(self, defaults: MplusDefaults, keys: Sequence[Key], thresholds: Mapping[str, int]) -> Iterator[Key]:
        counts = dict.fromkeys(self.setup.categorical, 1)
        for item, _, step in (key for key in keys if key[1] == "|"):
            counts[item] = max(counts[item], int(step[1:]))
        yield from defaults.unlike_lavaan(self.observed, counts | dict(thresholds), self.setup.means)
        loadings = [key for key in dict.fromkeys(keys) if key[1] == "=~"]
        sizes = Counter(factor for factor, _, _ in loadings)
        lone = [name for factor, _, name in loadings if sizes[factor] == 1]
        yield from ((name, "~~", name) for name in lone + self._unrelated if name not in counts)
        modelled = {name for lhs, op, rhs in keys if op == "~~" or rhs == CONSTANT for name in (lhs, rhs)}
        if modelled & set(defaults.predictors):
            yield from ((one, "~~", other) for one, other in combinations(defaults.predictors, 2))

    def _formulas(
        self,
        cells: Mapping[Key, list[MplusParameter]],
        written: Mapping[Key, tuple[Key, Span | None]],
        spelling: Mapping[str, str],
    ) -> Iterator[Formula]:
        """Neighbours with one left side share a formula, and so do the factors of an exploratory block."""
        blocks = self._reader.blocks
        marked = {mention.key for mention in self._mentions if mention.mark}
        usual = {key: set() if key in marked else {1.0} for key in self._markers(self._mentions)}
        measured = {lhs for lhs, op, _ in cells if op == "=~"}
        yield from (Formula((Term(name),), "=~", (Term(CONSTANT),)) for name in self._factors if name not in measured)
        formulas: list[Formula] = []
        for (lhs, op), run in groupby(written.values(), lambda entry: entry[0][:2]):
            terms = tuple(
                Term(
                    key[2] if op == "|" else spelling.get(key[2], key[2]),
                    _modifiers(cells[key_of(*key)], usual.get(key, {None})),
                    span=span,
                )
                for key, span in run
            )
            block = (Modifier("efa", (blocks[lhs],), span=terms[0].span),) if op == "=~" and lhs in blocks else ()
            left: tuple[Term, ...] = (Term(spelling.get(lhs, lhs), block, span=terms[0].span),)
            if block and formulas and (formulas[-1].lhs[0].modifiers, formulas[-1].rhs) == (block, terms):
                left = formulas.pop().lhs + left
            formulas.append(Formula(left, op, terms, span=terms[0].span))
        yield from formulas


def _said(mention: Mention, before: MplusParameter, marker: bool) -> MplusParameter:
    """A bare mention frees a parameter, unless it sets a factor's scale."""
    label = mention.label or before.label
    if mention.mark == "@":
        return MplusParameter(mention.value, None, label)
    return MplusParameter(before.fixed if marker and not mention.mark else None, mention.value, label)


def _drop_idle_labels(cells: Mapping[Key, list[MplusParameter]], defaults: MplusDefaults) -> None:
    """Equalities pass over fixed parameters. A fixed one keeps only a name of its own, which constraints may use."""
    holders: dict[str, set[tuple[Key, float | None]]] = {}
    for key, own in cells.items():
        for cell in own:
            holders.setdefault(cell.label, set()).add((key, cell.fixed))
    for key, own in cells.items():
        for group, cell in enumerate(own):
            idle = len(holders[cell.label]) > 1 or cell.label == defaults.equality(key) or cell.label.startswith("eq.")
            if cell.fixed is not None and idle:
                own[group] = cell._replace(label="")


def _modifiers(cells: Sequence[MplusParameter], usual: Set[float | None]) -> tuple[Modifier, ...]:
    """The fewest that say the same in lavaan's syntax, where `usual` holds the value that needs none."""
    fixed, starts, labels = zip(*cells, strict=True)
    modifiers = []
    if set(fixed) != usual:
        modifiers.append(Modifier("value", _once(fixed)))
    if any(labels):
        modifiers.append(Modifier("value", labels))
    if set(starts) != {None}:
        modifiers.append(Modifier("start", _once(starts)))
    return tuple(modifiers)


def _once(settings: tuple[Setting, ...]) -> tuple[Setting, ...]:
    return settings[:1] if len(set(settings)) == 1 else settings
