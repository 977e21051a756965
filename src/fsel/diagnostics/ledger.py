"""The one record of the files that a run reads and writes, which keeps any output from replacing an input.

Every reader calls `record_input`, and every writer `refuse_input`. A run also claims its outputs before it starts
work, so that a clash is found at once, whichever of the two files is named first.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from fsel.diagnostics import OptionError

PathLike = str | os.PathLike[str]


@dataclass
class Ledger:
    inputs: set[str] = field(default_factory=set)
    """Absolute paths."""
    outputs: dict[str, str] = field(default_factory=dict)
    """The real path of each claimed output, and the option that names it."""


_CURRENT: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


def current_ledger() -> Ledger:
    """That of the run under way, or else an empty one."""
    return _CURRENT.get() or Ledger()


@contextmanager
def run_ledger(inputs: Iterable[str] = ()) -> Iterator[Ledger]:
    """Begin a run, or join the one under way. `inputs` are the files behind the results that it is given."""
    ledger = current_ledger()
    ledger.inputs.update(inputs)
    token = _CURRENT.set(ledger)
    try:
        yield ledger
    finally:
        _CURRENT.reset(token)


def record_input(path: PathLike) -> None:
    ledger = current_ledger()
    for output in ledger.outputs:
        if _same_file(path, output):
            raise _overwrites(path)
    ledger.inputs.add(os.path.abspath(path))


def protect(paths: Iterable[PathLike]) -> None:
    """Files that this run has written, and that its result goes on reading."""
    current_ledger().inputs.update(map(os.path.abspath, paths))


def refuse_input(path: PathLike) -> None:
    if os.path.exists(path) and any(_same_file(path, source) for source in current_ledger().inputs):
        raise _overwrites(path)


def claim_output(path: PathLike, option: str) -> None:
    refuse_input(path)
    outputs, real = current_ledger().outputs, os.path.realpath(path)
    if real in outputs:
        cause = f"{path} is named twice: {outputs[real]} and {option} would both write it."
        raise OptionError("bad-option", cause, "Give each output its own file.")
    outputs[real] = option


def _same_file(one: PathLike, other: PathLike) -> bool:
    try:
        return os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def _overwrites(path: PathLike) -> OptionError:
    return OptionError("overwrites-input", f"{path} is an input of this run.", "Choose another name.")
