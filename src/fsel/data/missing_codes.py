"""`--na`: the codes that stand for a missing value, in named columns or wherever they cannot be real values."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array
from fsel.diagnostics import DataError, Diagnostic, OptionError, listing
from fsel.diagnostics.phrases import words
from fsel.io.cells import is_number, number_of
from fsel.io.columns import expanded
from fsel.io.table import DataTable, Spans

_SPIKE = 4
"""A value this many times as common as any near it is no ordinary value of its column."""
_NARROWER_SCALE = 3
"""An item whose answers stop this far short of a code is on a narrower scale than one whose answers reach it."""


class Standing(Enum):
    """Where a code lies among a column's other values."""

    APART = auto()
    ADJACENT = auto()
    """Just beyond them, as the next answer would be."""
    AMONG = auto()
    UNCLEAR = auto()
    """Within their range, but isolated or far too common."""


class Coded(NamedTuple):
    values: Array
    """(n, p), NaN where missing"""
    notes: list[Diagnostic]
    """Of the columns in which a code was kept as a real value."""


def na_entries(given: Any) -> tuple[str, ...]:
    """The keyword `na` as single codes and entries such as 'q1:q20=8,9'. A mapping has columns for keys."""
    if isinstance(given, Mapping):
        return tuple(f"{','.join(words(columns))}={','.join(words(codes))}" for columns, codes in given.items())
    parts = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
    return tuple(entry for part in parts for entry in ((str(part),) if "=" in str(part) else words(str(part))))


class MissingCodes:
    """The codes of `--na`, as they apply to the columns of one table."""

    def __init__(self, table: DataTable, entries: Sequence[str], strict: bool = True) -> None:
        """Unless `strict`, a named column may be absent, as it may be from new data that are to be scored."""
        self._general = tuple(entry for entry in entries if "=" not in entry)
        self._numbers = sorted(set(_numeric(self._general)))
        self._own: dict[int, tuple[str, ...]] = {}
        for columns, _, codes in (entry.rpartition("=") for entry in entries if "=" in entry):
            if not words(columns):
                raise OptionError("bad-option", f"--na ={codes} names no column.", "Write --na 'q1:q20=8,9'.")
            for word in words(columns):
                with nullcontext() if strict else suppress(DataError):
                    for column in map(table.find, expanded(table, [word])):
                        self._own[column] = (*self._own.get(column, ()), *words(codes))

    def numbers(self, table: DataTable, names: Sequence[str], items: Collection[str] = ()) -> Array:
        """The columns (n, p) of the table, or of some of its rows, with NaN for their codes."""
        return self.without_general(table, self.without_own(table, names), names, items).values

    def without_own(self, table: DataTable, names: Sequence[str], spans: Spans | None = None) -> Array:
        """The columns (n, p) with NaN for every code but the numbers that name no column."""
        if not self._own:
            return table.numbers(names, _textual(self._general), spans)
        own = [self._own.get(column, ()) for column in table.find_all(names, spans)]
        values = None
        for codes in dict.fromkeys(own):
            places = [place for place, other in enumerate(own) if other == codes]
            part = table.numbers([names[place] for place in places], _textual((*self._general, *codes)))
            values = np.empty((len(part), len(names))) if values is None else values
            values[:, places] = np.where(np.isin(part, _numeric(codes)), np.nan, part)
        assert values is not None
        return values

    def without_general(
        self, table: DataTable, values: Array, names: Sequence[str], items: Collection[str], strict: bool = True
    ) -> Coded:
        """The values (n, p) with NaN for those numbers, except in columns where they are ordinary values.

        Where that is unclear they are refused or, unless `strict`, kept. A column with codes of its own keeps them.
        """
        if not self._numbers or not (coded := np.isin(values, self._numbers)).any():
            return Coded(values, [])
        found = {
            (column, code): _standing(values[:, column], code, self._numbers)
            for column in np.flatnonzero(coded.any(0)).tolist()
            for code in self._numbers
            if (values[:, column] == code).any()
        }
        values, spared = values.copy(), dict[float, list[str]]()
        for (column, code), (standing, _) in found.items():
            name = names[column]
            in_items = [own for (other, same), own in found.items() if same == code and names[other] in items]
            missing = _is_missing(standing, name in items, in_items)
            if missing:
                values[values[:, column] == code, column] = np.nan
            elif missing is None and strict and table.find(name) not in self._own:
                raise _unclear(table, name, code, values[:, column])
            else:
                spared.setdefault(code, []).append(name)
        return Coded(values, [_spared(code, columns) for code, columns in spared.items()])

    def labels(self, table: DataTable, name: str, na_is_category: bool = False) -> list[str | None]:
        """A column of categories as text, None where missing."""
        own = self._own.get(table.find(name))
        codes = [*(own or ()), *_textual(self._general)]
        named_na = "na" in map(str.lower, codes)
        labels = table.labels(name, codes, keep_na=not named_na)
        found = Counter(label for label in labels if label is not None)
        absent = set() if na_is_category or own is not None else _missing_na(table, name, found)
        numbers = {label: number_of(label) for label in found if is_number(label) and "," not in label}
        if numbers and self._numbers:
            values = np.array([numbers.get(label or "", np.nan) for label in labels])[:, None]
            left = self.without_general(table, values, [name], ()).values
            absent |= {label for label, number in numbers.items() if number not in left}
        return [None if label in absent else label for label in labels] if absent else labels


def _numeric(codes: Iterable[str]) -> list[float]:
    return [number_of(code) for code in codes if is_number(code) and "," not in code]


def _textual(codes: Iterable[str]) -> list[str]:
    return [code for code in codes if not is_number(code)]


def _standing(column: Array, code: float, codes: Sequence[float]) -> tuple[Standing, float]:
    """Also how far the code lies from the other values. Codes that follow one another, such as 8 and 9, are a set."""
    others, counts = np.unique(column[~np.isnan(column) & ~np.isin(column, codes)], return_counts=True)
    if not len(others):
        return Standing.APART, np.inf
    low = high = code
    while low - 1 in codes:
        low -= 1
    while high + 1 in codes:
        high += 1
    whole = not (others % 1).any()
    near = max(float(whole), np.sqrt(np.cov(others, fweights=counts, ddof=0)) / 2)
    below, above = others < code, others > code
    under, over = low - others[below].max(initial=-np.inf), others[above].min(initial=np.inf) - high
    if below.any() and above.any():
        beside = np.r_[counts[below][-2:], counts[above][:2]].max()
        ordinary = max(under, over) <= near and (column == code).sum() <= _SPIKE * beside
        return Standing.AMONG if ordinary else Standing.UNCLEAR, 0.0
    distance = min(under, over)
    return Standing.APART if distance > near or code < 0 <= others[0] else Standing.ADJACENT, distance


def _is_missing(standing: Standing, item: bool, in_items: Sequence[tuple[Standing, float]]) -> bool | None:
    """None if it is unclear. `in_items` says how the same code stands in each item that holds it."""
    if standing is Standing.APART:
        return True
    if standing is Standing.AMONG:
        meant_for_others = any(other is Standing.APART for other, _ in in_items)
        return False if meant_for_others or not item else None
    if standing is Standing.ADJACENT and item:  # such as 6 for "don't know" after five answers
        return None if any(_NARROWER_SCALE <= distance < np.inf for _, distance in in_items) else True
    return None


def _unclear(table: DataTable, name: str, code: float, column: Array) -> DataError:
    cause = (
        f"{table.name}: --na {code:g} names no column, and {code:g} could be a real value of {name}, "
        f"which runs from {np.nanmin(column):g} to {np.nanmax(column):g}."
    )
    remedy = (
        f"Name the columns in which it means missing, as in --na 'q1:q20={code:g}', and add --na '{name}={code:g}' "
        "if it does so here."
    )
    return DataError("unclear-missing-code", cause, remedy)


def _spared(code: float, names: Sequence[str]) -> Diagnostic:
    cause = f"{code:g} is an ordinary value of {listing(names)}, so --na {code:g} was not applied there."
    return Diagnostic("code-spared", cause, f"If it means missing there too, add --na '{','.join(names)}={code:g}'.")


def _missing_na(table: DataTable, name: str, found: Counter[str]) -> set[str]:
    """The spellings of NA in a column of categories. Among codes such as EU, or if it is common, it may be one."""
    marks = {label for label in found if label.lower() == "na"}
    others = [label for label in found if label not in marks and not is_number(label)]
    like_codes = any(re.fullmatch("[A-Z]{2,5}", label) for label in others)
    if marks and others and (like_codes or 10 * sum(found[mark] for mark in marks) > found.total()):
        cause = f"{table.name}: NA in the column {name} may be a category, like {listing(others, 3)}, or missing."
        remedy = f"If it is missing, pass --na '{name}=NA'. If it is a category, pass --na '{name}=' (no code)."
        raise DataError("unclear-missing-code", cause, remedy)
    return marks
