"""Cut regular lines of text into cells, and read their plain decimals, with array operations alone."""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Index, Mask

_DIGITS = 19
"""As many as an unsigned 64-bit integer holds."""
_POWERS = 10.0 ** np.arange(_DIGITS + 3)
_BREAK, _QUOTE = b'\n"'


class Cells(NamedTuple):
    text: bytes
    starts: Index
    """(rows, columns)"""
    ends: Index

    def columns(self, chosen: list[int]) -> "Cells":
        if chosen == list(range(self.starts.shape[1])):
            return self
        return Cells(self.text, self.starts.take(chosen, 1), self.ends.take(chosen, 1))

    def texts(self, chosen: Mask | slice = slice(None)) -> list[str]:
        places = zip(self.starts[chosen].ravel().tolist(), self.ends[chosen].ravel().tolist(), strict=True)
        return [self.text[start:end].decode().replace('""', '"') for start, end in places]

    def decimals(self, point: str) -> tuple[Array, Mask]:
        """The values, NaN where empty, and which cells are left unread because they are not like -12.5.

        Up to 15 digits the values are the nearest doubles, and beyond that within one unit in the last place.
        """
        codes = np.frombuffer(self.text, np.uint8)
        lengths = np.minimum(self.ends - self.starts, 255).astype(np.uint8)
        longest = min(int(lengths.max()), _DIGITS + 2)
        whole = np.zeros(lengths.shape, np.uint32 if longest < 10 else np.uint64)
        digits, points, decimals = np.zeros((3, *lengths.shape), np.uint8)
        for first in range(0, longest, 4):  # four places fit in 16 bits, where arithmetic is quicker
            part, scale = np.zeros(lengths.shape, np.uint16), np.ones(lengths.shape, np.uint16)
            for place in range(first, min(first + 4, longest)):
                code = codes[place:].take(self.starts, mode="clip") * (lengths > place).view(np.uint8)
                value = code - ord("0")
                is_digit = (value < 10).view(np.uint8)
                shift = (is_digit * 9 + 1).astype(np.uint16)
                part *= shift
                part += value * is_digit
                scale *= shift
                digits += is_digit
                decimals += is_digit & points
                points += (code == ord(point)).view(np.uint8)
            whole *= scale
            whole += part
        negative = codes.take(self.starts) == ord("-")
        values = whole / _POWERS.take(decimals) if points.any() else whole.astype(float)
        if negative.any():
            values *= 1 - 2 * negative.view(np.int8)
        values[lengths == 0] = np.nan
        plain = (digits + points + negative == lengths) & (points <= 1) & (digits > 0) & (digits <= _DIGITS)
        return values, ~plain & (lengths > 0)


def cut(block: str, separator: str, width: int) -> Cells | None:
    """None unless every line has `width` cells, and quotation marks stand only around whole cells on one line."""
    text = b"\n" + block.strip("\n").encode() + b"\n"
    codes = np.frombuffer(text, np.uint8)
    breaks = codes == _BREAK
    edges = breaks | (codes == ord(separator))
    if separator == " ":
        edges |= codes == ord("\t")
    if quoted := '"' in block:
        quotes = codes == _QUOTE
        inside = np.logical_xor.accumulate(quotes)
        marks, bounds = np.flatnonzero(quotes), edges | quotes
        if (inside & breaks).any() or not (bounds[marks[::2] - 1].all() and bounds[marks[1::2] + 1].all()):
            return None
        edges &= ~inside
    places = np.flatnonzero(edges)
    starts, ends = places[:-1] + 1, places[1:]
    if separator == " ":
        starts, ends = starts[filled := starts < ends], ends[filled]
    lines = np.flatnonzero(breaks)
    if width < 2 or len(starts) != width * (len(lines) - 1):
        return None
    starts, ends = starts.reshape(-1, width), ends.reshape(-1, width)
    if (starts[:, 0] <= lines[:-1]).any() or (ends[:, -1] > lines[1:]).any():
        return None
    wrapped = codes.take(starts) == _QUOTE if quoted else None
    return Cells(text, starts, ends) if wrapped is None else Cells(text, starts + wrapped, ends - wrapped)
