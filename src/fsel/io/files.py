"""Writing results to disk: whole or not at all, and never over an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from fsel.diagnostics import OptionError
from fsel.diagnostics.ledger import PathLike, refuse_input


def check_target(path: PathLike) -> Path:
    """Refuse a place that cannot be written. Call it before long work."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError("bad-option", f"A file's name is text or a path, not {type(path).__name__}.")
    target = Path(path)
    refuse_input(target)
    if os.path.isdir(target):
        raise OptionError("unwritable-file", f"{target} is a folder.", "Name a file.")
    if not os.path.isdir(target.parent):
        raise OptionError("unwritable-file", f"The folder {target.parent} does not exist.", "Create it first.")
    if not os.access(target if os.path.exists(target) else target.parent, os.W_OK):
        raise OptionError("unwritable-file", f"Cannot write {target}: Permission denied.", "Choose another place.")
    return target


def write_file(path: PathLike, content: str | bytes | Iterable[bytes]) -> None:
    target = check_target(path).resolve()
    data = content.encode() if isinstance(content, str) else content
    parts = [data] if isinstance(data, bytes) else data
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.exists() and not target.is_file():  # a device or pipe must not be replaced
            target.write_bytes(b"".join(parts))
            return
        with draft.open("wb") as file:
            if target.exists():  # a private file stays private
                draft.chmod(target.stat().st_mode)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OptionError("unwritable-file", f"Cannot write {path}: {error.strerror}.") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()
