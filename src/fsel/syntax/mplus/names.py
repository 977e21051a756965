"""Names in any letter case, and the lists that a hyphen stands for."""

import re
from collections.abc import Iterable, Sequence

from fsel.diagnostics import ModelError, Span, did_you_mean, limits, listing
from fsel.syntax.literals import numbered


def counted_off(first: str, last: str, span: Span | None) -> list[str]:
    """New names: y1-y4, y01-y12, 1-4 or itema-itemd."""
    start, end = numbered(first), numbered(last)
    if start and end and (start[1] + start[3]).casefold() == (end[1] + end[3]).casefold():
        if 0 <= int(end[2]) - int(start[2]) < 10 * limits.VARIABLES:
            numbers = range(int(start[2]), int(end[2]) + 1)
            return [f"{start[1]}{number:0{len(start[2])}}{start[3]}" for number in numbers]
    elif first[:-1].casefold() == last[:-1].casefold() and "a" <= first[-1].lower() <= last[-1].lower() <= "z":
        steps = range(ord(last[-1].lower()) - ord(first[-1].lower()) + 1)
        return [first[:-1] + chr(ord(first[-1]) + step) for step in steps]
    remedy = "Its ends differ only in a number or last letter, which rises: y1-y4."
    raise ModelError("bad-range", f"{first}-{last} is not a list.", remedy, span)


def list_ends(text: str) -> list[list[str]]:
    """The words of a list such as 'a, b y1 - y4', each as one name or as the two ends of a range."""
    return [word.split("-", 1) for word in re.sub(r"\s*[-–]\s*", "-", text).replace(",", " ").split()]


def new_names(text: str, span: Span | None) -> list[str]:
    names: list[str] = []
    for ends in list_ends(text):
        if not all(re.fullmatch(r"[\w.]+", end) for end in ends):
            raise ModelError("bad-name", f"{'-'.join(ends)} is not a name.", "Is a semicolon missing?", span)
        names += counted_off(ends[0], ends[1], span) if len(ends) == 2 else ends
        if len(names) > 10 * limits.VARIABLES:
            raise ModelError("range-too-long", f"A list has at most {10 * limits.VARIABLES:,} names.", "", span)
    return names


class Names:
    """Known names in their order. `where` says where they were declared."""

    def __init__(self, names: Iterable[str], where: str) -> None:
        self.names, self._where = list(names), where
        self._places = {name.casefold(): place for place, name in enumerate(self.names)}

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._places

    def spelled(self, name: str, span: Span | None) -> str:
        return self.names[self._place(name, span)]

    def between(self, first: str, last: str, span: Span | None) -> Sequence[str]:
        start, end = self._place(first, span), self._place(last, span)
        if start > end:
            cause = f"{last} comes before {first} in {self._where}."
            raise ModelError("bad-range", cause, f"Write {last}-{first}.", span)
        return self.names[start : end + 1]

    def chosen(self, text: str, span: Span | None) -> list[str]:
        if text.strip().upper() == "ALL":
            return self.names
        lists = (self.between(ends[0], ends[-1], span) for ends in list_ends(text))
        return list(dict.fromkeys(name for names in lists for name in names))

    def _place(self, name: str, span: Span | None) -> int:
        if name not in self:
            remedy = did_you_mean(name, self.names, f"It has {listing(self.names, 12) or 'no names'}.")
            raise ModelError("unknown-variable", f"{name} is not in {self._where}.", remedy, span)
        return self._places[name.casefold()]
