"""Decide which line breaks end a lavaan statement, and explain token sequences that cannot be one."""

from collections.abc import Iterable, Iterator

from lark import Token

from fsel.diagnostics import ModelError, Source, Span, limits

RELATIONS = frozenset(
    {"MEASURED_BY", "REGRESSED_ON", "COVARIES", "THRESHOLD", "SCALE", "DEFINED_AS", "EQUALS", "LESS", "GREATER"}
)
_OPERANDS = frozenset({"NAME", "QUOTED_NAME", "NUMBER", "STRING"})
_ENDS = _OPERANDS | {"_CLOSE"}
_BEGINS = _OPERANDS | {"_OPEN"}
_OPERATORS = "The operators are =~ (is measured by), ~ (is regressed on), ~~ (covaries with), |, ~*~, :=, ==, < and >."
_LOOKALIKES = {"−": "-", "–": "-", "—": "-", "×": "*", "“": '"', "”": '"', "＋": "+"}


def span_of(token: Token, source: Source) -> Span:
    return Span(source, token.line or 1, token.column or 1, len(token))


def statements(tokens: Iterable[Token], source: Source) -> Iterator[list[Token]]:
    """The tokens of each statement in turn. Option comments come last, as statements of their own."""
    lines: list[list[Token]] = [[]]
    directives, ranges = [], 0
    for token in tokens:
        if token.type == "RANGE" and (ranges := ranges + 1) > limits.RANGES:
            cause = f"The model has more than {limits.RANGES} ranges, which is the limit."
            raise ModelError("model-too-large", cause, "", span_of(token, source))
        if token.type == "DIRECTIVE":
            directives.append([token])
        elif token.type != "_END":
            lines[-1].append(token)
        else:
            lines += [[token], []] if token == ";" else [[]]
    current: list[Token] = []
    for line in filter(None, lines):
        if current and (line[0].type == "_END" or not _continues(current[-1], line)):
            yield _checked(current, source)
            current = []
        if line[0].type != "_END":
            current += line
    if current:
        yield _checked(current, source)
    yield from directives


def _continues(last: Token, line: list[Token]) -> bool:
    if last.type not in _ENDS:
        return True
    if line[0].type == "MINUS":
        return not any(token.type in RELATIONS for token in line)
    return line[0].type not in _BEGINS


def _checked(tokens: list[Token], source: Source) -> list[Token]:
    opened: list[Token] = []
    for position, token in enumerate(tokens):
        if token.type == "_OPEN":
            opened.append(token)
            if len(opened) > limits.NESTING:
                cause = f"Parentheses are nested more than {limits.NESTING} deep."
                raise ModelError("nested-too-deep", cause, "Name the parts with :=.", span_of(token, source))
        elif token.type == "_CLOSE" and opened:
            opened.pop()
        elif token.type in ("COLON", "COMPOSITE"):
            raise _unsupported(tokens, position, source)
    if opened:
        cause = "This parenthesis is never closed."
        raise ModelError("unclosed-parenthesis", cause, "Add the missing ).", span_of(opened[-1], source))
    return tokens


def _unsupported(tokens: list[Token], position: int, source: Source) -> ModelError:
    span = span_of(tokens[position], source)
    keyword = tokens[0].lower() if position == 1 else ""
    if tokens[position].type == "COMPOSITE":
        cause, remedy = (
            "Composites (<~) are not supported.",
            "Regress a factor on its causes with ~, or use a sum score.",
        )
    elif keyword == "level":
        cause, remedy = "Two-level models (level: blocks) are not supported.", "Fit one level at a time."
    elif keyword in ("group", "block", "class"):
        cause = f"{keyword}: blocks are not supported."
        remedy = "Write the model once, pass --group, and give each group its own value or label with c(a, b)*x."
    else:
        cause = "Interactions (a:b) are not supported."
        remedy = "Add the product of observed variables to the data as a column. For a range, write y1 ... y4."
    return ModelError("unsupported", cause, remedy, span)


def unexpected_character(source: Source, line: int, column: int) -> ModelError:
    text = source.text.split("\n")[line - 1]
    char = text[column - 1]
    if char == "=":
        remedy = f"Did you mean =~? {_OPERATORS}"
    elif char in "`\"'":
        remedy = f"Close it with another {char} on the same line, or remove it."
    elif char in _LOOKALIKES:
        remedy = f"It looks like {_LOOKALIKES[char]} but is another character. Type {_LOOKALIKES[char]} instead."
    else:
        remedy = "Remove it. If it is part of a name, put the name in `backticks`."
    return ModelError("unexpected-character", f"Unexpected character {char!r}.", remedy, Span(source, line, column))


def unexpected_token(tokens: list[Token], position: int, source: Source) -> ModelError:
    """Why a statement cannot go on at `position`, which is past its end if it stops too early."""
    token = tokens[min(position, len(tokens) - 1)]
    before = tokens[position - 1] if position else None
    relations = [other for other in tokens[:position] if other.type in RELATIONS]
    if position == len(tokens) and token.type in _ENDS:
        code, cause, token = "no-operator", "This statement has no operator.", tokens[0]
        remedy = f"If it continues the line above, join the two with +. {_OPERATORS}"
    elif position == len(tokens):
        code, cause = "missing-term", f"Nothing follows {token}, so a term has been lost."
        remedy = f"Add the term, or remove the {token}."
    elif before and before.type in _ENDS and token.type in _BEGINS:
        code, cause = "missing-plus", f"Nothing joins {before} and {token}."
        remedy = "Put + between them (or * after a modifier)." if relations else _OPERATORS
        remedy += " A name that has a space or starts with a digit goes in `backticks`."
    elif relations and token.type in RELATIONS and before and before.type in _ENDS:
        return _second_operator(tokens, position, source)
    else:
        code, cause = "unexpected-token", f"Unexpected {token}" + (f" after {before}." if before else ".")
        remedy = _OPERATORS if token.type in RELATIONS else "Terms are joined by +, as in f =~ x1 + a*x2 + x3."
    return ModelError(code, cause, remedy, span_of(token, source))


def _second_operator(tokens: list[Token], position: int, source: Source) -> ModelError:
    token = tokens[position]
    earlier = [other for other in tokens[:position] if other.line != token.line]
    if earlier and earlier[-1].type not in _ENDS:
        return unexpected_token(earlier, len(earlier), source)
    cause = f"A statement has one operator, and {token} is a second."
    return ModelError("second-operator", cause, "Start a new line, or separate the two with ;.", span_of(token, source))
