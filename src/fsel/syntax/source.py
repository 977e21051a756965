"""Files that people write, from disk to text."""

import codecs
import json
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from fsel.diagnostics import FselError, ModelError, Source, limits
from fsel.diagnostics.ledger import record_input

_DATA_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".sav", ".dta", ".sas7bdat", ".parquet")
_PACKAGE = Path(__file__).resolve().parents[1]
_LINE_END = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def bundled(name: str) -> Path:
    """A wheel holds `grammar` and `examples` inside the package; a checkout keeps them at its top level."""
    return _PACKAGE / name if (_PACKAGE / name).is_dir() else _PACKAGE.parents[1] / name


def grammar_text(dialect: str) -> str:
    return (bundled("grammar") / f"{dialect}.lark").read_text(encoding="utf-8")


def decode(content: bytes, name: str, error: type[FselError]) -> str:
    """Bytes to text, for models, data, priors and studies alike. A byte that is not UTF-8 is read as Windows-1252."""
    with suppress(UnicodeError):
        if "\0" not in (text := content.decode(json.detect_encoding(content), "fsel.windows")):
            return text
    raise error("not-text", f"{name} is not text in UTF-8, UTF-16 or Windows-1252.", "Save it as UTF-8 text.")


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("fsel.windows", _as_windows)


def read_bytes(path: Path, error: type[FselError], most: int = -1) -> bytes:
    record_input(path)
    try:
        with path.open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as fault:
        raise error("unreadable-file", f"Cannot read {path}: {getattr(fault, 'strerror', fault)}.") from None


def text_source(text: str, name: str = "<model>") -> Source:
    """The text with one kind of line end, and one spelling of each accented letter."""
    if len(text) > limits.MODEL_CHARACTERS:
        raise _too_long(name, ModelError)
    text = _LINE_END.sub("\n", text.removeprefix("\ufeff").removesuffix("\x1a"))
    return Source(unicodedata.normalize("NFC", text), name)


def file_source(path: Path, error: type[FselError] = ModelError) -> Source:
    """A model, priors or study file. `error` is the kind of refusal."""
    if path.suffix.lower() in _DATA_SUFFIXES:
        raise error("data-for-model", f"{path} is a data file, and does not belong here.", "The data come last.")
    most = 4 * limits.MODEL_CHARACTERS
    content = read_bytes(path, error, most + 1)
    if len(content) > most:
        raise _too_long(str(path), error)
    return text_source(decode(content, str(path), error), str(path))


def _too_long(name: str, error: type[FselError]) -> FselError:
    cause = f"{name} has more than {limits.MODEL_CHARACTERS:,} characters, which is the limit for such a file."
    return error("model-too-long", cause, "Is it the data file? The model comes first.")
