"""What a single cell means: a number in one of the ways people write it, a mark for missing, or a category."""

import math
import re
import unicodedata
from collections.abc import Iterable

DASHES = frozenset({"-", "--", "–", "—", "−"})
MISSING_MARKS = DASHES | {"", ".", "?", "na", "n/a", "n.a.", "nan", "null", "missing", "#n/a", "<na>", "#null!"}
UNSAVED_FORMULA = "#FORMULA!"
"""Stands for a spreadsheet cell that has a formula and no stored value."""
_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|SPILL!|CALC!|FORMULA!)")
_TRUTH = {"true": 1.0, "false": 0.0}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\xad"))
_SIGNS = {ord("−"): "-", ord("–"): "-", **_INVISIBLE, **{code: chr(code - 0xFEE0) for code in range(0xFF0B, 0xFF1A)}}
"""Typographic minus signs, and the full-width digits and signs of East Asian keyboards."""
_GAP = "[ '’\xa0\u202f\u2009]"
_PLAIN = re.compile(r"[-+]?([0-9]++\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?inf(inity)?", re.IGNORECASE)
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_COMMA = re.compile(rf"[-+]?([0-9]*|[1-9][0-9]{{0,2}}((\.|{_GAP})[0-9]{{3}})+),[0-9]+([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(rf"[-+]?[1-9][0-9]{{0,2}}((,|{_GAP})[0-9]{{3}})+(\.[0-9]+)?")
_DOTTED = re.compile(r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3}){2,}")
_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")
"""How spreadsheets keep a cell from being read as a number."""


class Unreadable(ValueError):
    """Its arguments are what is wrong with the cell, and the remedy."""


class Numbers(dict[object, float]):
    """Converts each distinct cell once."""

    def __init__(self, na: Iterable[str], decimal: str | None) -> None:
        self._na, self._decimal = frozenset(na), decimal

    def __missing__(self, cell: object) -> float:
        coded = isinstance(cell, str) and cell.strip() in self._na
        self[cell] = number = math.nan if coded else number_of(cell, self._decimal)
        return number


def tidy(cell: object) -> str:
    """A name or category without stray or invisible spaces. 1.0 is 1."""
    if cell is None:
        return ""
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def is_error(cell: object) -> bool:
    """Whether it is what a spreadsheet leaves of a formula that failed."""
    return isinstance(cell, str) and bool(_ERROR.fullmatch(cell))


def label_of(cell: object, keep_na: bool = False) -> str | None:
    """None for missing. A dash is a category, and with `keep_na` so is NA."""
    text = tidy(cell)
    if text.lower() in MISSING_MARKS - DASHES and not (keep_na and text.lower() == "na"):
        return None
    return re.split("[.,]", text)[0] if re.fullmatch(r"-?[0-9]+(\.0*|,00?)", text) else text


def number_of(cell: object, decimal: str | None = ".") -> float:
    """NaN for missing. `decimal` is the file's decimal mark, or None if its cells do not tell."""
    if not isinstance(cell, str):
        try:
            return math.nan if cell is None else float(cell)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            raise _not_a_number() from None
    if decimal != "," and _PLAIN.fullmatch(cell):
        return float(cell)
    text = _bare(cell)
    if _EITHER.fullmatch(text) and (decimal, text[-4]) in ((None, ","), (",", ".")):
        readings = f"{text.replace(',', '.')} or {text[:-4]}{text[-3:]}"
        raise Unreadable(f"may mean {readings}", "Save it with decimal points and no thousands separators.")
    if _PLAIN.fullmatch(text):
        return float(text)
    if text.lower() in MISSING_MARKS or text.lower() in _TRUTH:
        return _TRUTH.get(text.lower(), math.nan)
    if (decimal != "." and _COMMA.fullmatch(text)) or (decimal == "," and _DOTTED.fullmatch(text)):
        return float(re.sub(rf"\.|{_GAP}", "", text).replace(",", "."))
    if _GROUPED.fullmatch(text):
        return float(re.sub(f",|{_GAP}", "", text))
    if _COMMA.fullmatch(text):
        raise Unreadable("has a decimal comma among numbers with decimal points", "Use one decimal mark throughout.")
    if text == UNSAVED_FORMULA:
        raise Unreadable("stands for a formula without a stored value", "Open the workbook in Excel, and save it.")
    if text.lower() == "none":
        raise Unreadable(
            "may be an answer", "Give the answer its number or, if it marks a missing value, pass --na None."
        )
    raise _not_a_number()


def is_number(cell: object) -> bool:
    """Whether a cell is a number by any convention."""
    if not isinstance(cell, str):
        return isinstance(cell, int | float) and not math.isnan(cell)
    text = _bare(cell)
    return bool(_PLAIN.fullmatch(text) or _COMMA.fullmatch(text) or _GROUPED.fullmatch(text))


def decimal_mark(cells: Iterable[object]) -> str | None:
    """The mark that most of the telling cells use. 1,234 and 1.234 tell nothing."""
    texts = (_bare(cell) for cell in cells if isinstance(cell, str) and ("," in cell or "." in cell))
    commas = [bool(_COMMA.fullmatch(text)) for text in texts if is_number(text) and not _EITHER.fullmatch(text)]
    return ("," if 2 * sum(commas) > len(commas) else ".") if commas else None


def _bare(cell: str) -> str:
    text = cell.strip() if cell.isascii() else cell.translate(_SIGNS).strip()
    wrapped = _AS_TEXT.fullmatch(text)
    return (wrapped[1] or wrapped[2] or "") if wrapped else text


def _not_a_number() -> Unreadable:
    return Unreadable("is not a number", "Correct it or, if it marks a missing value, name it with --na.")
