"""The DATA, VARIABLE and ANALYSIS commands. An option is obeyed, known not to matter, or refused by name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Token

from fsel.diagnostics import ModelError, Span, did_you_mean
from fsel.syntax.lines import span_of
from fsel.syntax.mplus.commands import Command, unsupported
from fsel.syntax.mplus.names import Names, new_names

_OBEYED = {
    "DATA": "FILE FORMAT TYPE NOBSERVATIONS LISTWISE",
    "VARIABLE": "NAMES USEVARIABLES MISSING CATEGORICAL GROUPING IDVARIABLE AUXILIARY",
    "ANALYSIS": "TYPE ESTIMATOR MODEL PARAMETERIZATION INFORMATION ROTATION",
}
_HARMLESS = {
    "DATA": "VARIANCES",
    "VARIABLE": "",
    "ANALYSIS": "ITERATIONS SDITERATIONS H1ITERATIONS CONVERGENCE H1CONVERGENCE COVERAGE PROCESSORS STARTS",
}
_CHOICES = {
    "DATA FORMAT": "FREE",
    "DATA TYPE": "INDIVIDUAL COVARIANCE CORRELATION FULLCOV FULLCORR MEANS STDEVIATIONS",
    "DATA LISTWISE": "ON OFF",
    "ANALYSIS TYPE": "GENERAL MEANSTRUCTURE MISSING H1 MGROUP",
    "ANALYSIS ESTIMATOR": "ML MLM MLMV MLR GLS ULS ULSMV WLS WLSM WLSMV BAYES",
    "ANALYSIS MODEL": "NOMEANSTRUCTURE NOCOVARIANCES",
    "ANALYSIS PARAMETERIZATION": "DELTA",
    "ANALYSIS INFORMATION": "EXPECTED",
    "ANALYSIS ROTATION": "GEOMIN",
}
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_CODES = re.compile(rf"({_NUMBER})(?:-({_NUMBER})|\s+-\s+({_NUMBER}))?")


class _Option(NamedTuple):
    text: str
    span: Span


@dataclass
class Setup:
    file: str | None = None
    names: list[str] = field(default_factory=list)
    used: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    marks: tuple[str, ...] = ()
    """What stands for missing in every column."""
    codes: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """By variable, the ranges of values that stand for missing."""
    grouping: str | None = None
    groups: dict[str, float] = field(default_factory=dict)
    """Each group's label, in lower case, and its value, from the lowest value up."""
    summaries: tuple[str, ...] = ()
    """The statistics that the file holds in place of rows."""
    means: bool = True
    covariances: bool = True
    options: dict[str, Any] = field(default_factory=dict)
    """The options of a fit that the commands imply."""


def read_setup(commands: Iterable[Command]) -> Setup:
    given = _options(commands)
    chosen = {key: _choices(key, given[key]) for key in _CHOICES if key in given}
    setup = Setup(
        file=given["DATA FILE"].text.strip("\"'“”").replace("\n", "") if "DATA FILE" in given else None,
        summaries=tuple(word for word in chosen.get("DATA TYPE", ()) if word != "INDIVIDUAL"),
        covariances="NOCOVARIANCES" not in chosen.get("ANALYSIS MODEL", ()),
    )
    setup.means = "NOMEANSTRUCTURE" not in chosen.get("ANALYSIS MODEL", ())
    _read_variables(setup, {key.split()[1]: option for key, option in given.items() if key.startswith("VARIABLE")})
    if chosen.get("DATA LISTWISE") == ["ON"]:
        setup.options["missing"] = "listwise"
    if "ANALYSIS ESTIMATOR" in chosen:
        _set_estimator(setup, chosen["ANALYSIS ESTIMATOR"][0], given["ANALYSIS ESTIMATOR"].span)
    if setup.summaries:
        _set_summaries(setup, given.get("DATA NOBSERVATIONS", given["DATA TYPE"]))
    elif "DATA NOBSERVATIONS" in given:
        raise unsupported("NOBSERVATIONS for rows of data", given["DATA NOBSERVATIONS"].span)
    return setup


def _options(commands: Iterable[Command]) -> dict[str, _Option]:
    given: dict[str, _Option] = {}
    for command in commands:
        known = f"{_OBEYED[command.name]} {_HARMLESS[command.name]}".split()
        for statement in command.parse("options"):
            word, *value = (token for token in statement.children if isinstance(token, Token))
            span = span_of(word, command.span.source)
            name = _completed(word, known)
            if name is None:
                raise unsupported(f"{command.name}: {word.upper()}", span, did_you_mean(word, known))
            text = re.sub(r"^(=|(is|are)\b\s*=?)", "", "".join(value), flags=re.IGNORECASE).strip()
            if not text or (name not in ("FILE", "GROUPING") and re.search(r"=|\s(is|are)\s", text, re.IGNORECASE)):
                raise ModelError("bad-option", f"{name} needs a value, and a semicolon after it.", "", span)
            if (key := f"{command.name} {name}") in given:
                raise ModelError("bad-option", f"{name} is given twice.", "Keep one.", span)
            given[key] = _Option(text, span)
    return given


def _completed(word: str, known: Iterable[str]) -> str | None:
    """Keywords may be cut to four letters or more, and the kinds of matrix to three."""
    word = word.upper()
    short = len(word) >= 4 or word in ("COV", "STD", "IND", "GEN")
    found = [name for name in known if name == word or (short and name.startswith(word))]
    return found[0] if len(found) == 1 else None


def _choices(key: str, option: _Option) -> list[str]:
    known = _CHOICES[key].split()
    chosen = []
    for word in option.text.replace(",", " ").split():
        if (choice := _completed(word, known)) is None:
            what = f"{key.replace(' ', ': ')} = {word.upper()}"
            raise unsupported(what, option.span, f"The supported settings are {', '.join(known)}.")
        chosen.append(choice)
    if not chosen:
        raise ModelError("bad-option", f"{key.split()[1]} needs a value.", "", option.span)
    return chosen


def _read_variables(setup: Setup, given: dict[str, _Option]) -> None:
    if "NAMES" in given:
        setup.names = new_names(*given["NAMES"])
    names = Names(setup.names, "NAMES")
    if twice := [name for name in setup.names if names.spelled(name, None) is not name]:
        raise ModelError("bad-name", f"NAMES has {twice[0]} twice.", "Rename one.", given["NAMES"].span)
    if "GROUPING" in given:
        _read_grouping(setup, names, given["GROUPING"])
    if "AUXILIARY" in given and "(" in given["AUXILIARY"].text:
        raise unsupported("AUXILIARY with a setting in parentheses", given["AUXILIARY"].span)
    aside = {name for key in ("IDVARIABLE", "AUXILIARY") if key in given for name in names.chosen(*given[key])}
    used = names.chosen(*given["USEVARIABLES"]) if "USEVARIABLES" in given else setup.names
    setup.used = [name for name in used if name not in aside and name != setup.grouping]
    if "CATEGORICAL" in given:
        setup.categorical = Names(setup.used, "USEVARIABLES").chosen(*given["CATEGORICAL"])
    if "MISSING" in given:
        _read_missing(setup, names, given["MISSING"])


def _read_grouping(setup: Setup, names: Names, option: _Option) -> None:
    pair = rf"({_NUMBER})\s*=\s*(\w+)"
    match = re.fullmatch(rf"([\w.]+)\s*\(\s*((?:{pair}\b[\s,]*){{2,}})\)", option.text)
    pairs = sorted((float(value), label.casefold()) for value, label in re.findall(pair, match[2])) if match else []
    setup.groups = {label: value for value, label in pairs}
    if not match or len(set(setup.groups.values())) < len(pairs):
        cause = "GROUPING needs a variable, and a different value and label for each of two or more groups."
        raise ModelError("bad-option", cause, "Write GROUPING IS sex (1 = male 2 = female);", option.span)
    setup.grouping = names.spelled(match[1], option.span)


def _read_missing(setup: Setup, names: Names, option: _Option) -> None:
    mark = re.fullmatch(r"(?:all\s*)?\(?\s*([.*]|blank)\s*\)?", option.text, re.IGNORECASE)
    if mark:
        setup.marks = (mark[1],) if mark[1] == "*" else ()
        return
    *parts, rest = re.split("[()]", option.text)
    if rest.strip() or len(parts) % 2 or any(_CODES.sub("", codes).strip(", \t\n") for codes in parts[1::2]):
        remedy = "Write MISSING ARE ALL (-99); or MISSING ARE y1-y4 (9 99) x (-1); or MISSING = .;"
        raise ModelError("bad-option", "MISSING cannot be read.", remedy, option.span)
    for variables, codes in zip(parts[::2], parts[1::2], strict=True):
        ends = [(float(low), float(high or spaced or low)) for low, high, spaced in _CODES.findall(codes)]
        for name in names.chosen(variables, option.span):
            setup.codes.setdefault(name, []).extend((min(pair), max(pair)) for pair in ends)


def _set_estimator(setup: Setup, estimator: str, span: Span) -> None:
    if setup.categorical and estimator not in ("WLSMV", "WLSM", "WLS", "ULSMV"):
        raise unsupported(f"ESTIMATOR = {estimator} with CATEGORICAL", span, "Use WLSMV.")
    if estimator != "ML":
        setup.options["estimator"] = estimator.lower()


def _set_summaries(setup: Setup, size: _Option) -> None:
    matrices = set(setup.summaries) - {"MEANS", "STDEVIATIONS"}
    if len(matrices) != 1 or not re.fullmatch("[0-9]{1,12}", size.text) or not setup.names:
        cause = "Summary data need NAMES, one kind of matrix in TYPE, and one number in NOBSERVATIONS."
        raise ModelError("bad-option", cause, "", size.span)
    setup.means &= "MEANS" in setup.summaries
    setup.options |= {"cov": True, "n": int(size.text)}
