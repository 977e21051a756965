"""The folder that keeps a study's results: a manifest, a file for each finished task, and the tables."""

import csv
import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fsel.analyses.simulate.study import FORMAT
from fsel.comparison.rules import Block
from fsel.diagnostics import OptionError
from fsel.diagnostics.ledger import claim_output, protect
from fsel.engine.replicate import Round
from fsel.io.files import write_file
from fsel.io.inert import inert

TABLES = ("fits", "selection", "error_rates", "indices", "parameters")
_MANIFEST, _LOCK = "manifest.json", ".lock"
_DEFINES_A_RUN = ("fingerprint", "seed", "replications", "block_sizes")
_AGAIN = "Choose another --out, or pass --overwrite to discard those results."


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._run = ""
        """Stands in each task file, and ties it to the design, seed and size of its run."""
        self._takes_untied = False
        """Whether the folder was begun by fsel 0.1, whose task files do not name their run."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run at a time. The system releases the lock if the process dies."""
        from filelock import FileLock, Timeout

        own = [self.path / _MANIFEST, *self._tables]
        for path in own:
            claim_output(path, "the study")
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            cause = f"Another run is using {self.path}. It may be suspended, or in another window."
            raise OptionError("folder-in-use", cause, "Let it finish, end it, or choose another --out.") from None
        except OSError as error:
            raise self._unwritable(error) from None
        try:
            yield
        finally:
            lock.release()
        protect(own)

    @property
    def _tables(self) -> list[Path]:
        return [self.path / f"{name}.csv" for name in TABLES]

    def _unwritable(self, error: OSError) -> OptionError:
        return OptionError("unwritable-file", f"Cannot write to {self.path}: {error.strerror}.")

    def manifest(self) -> dict[str, Any] | None:
        """What an earlier run here was for, if there was one."""
        try:
            found = json.loads((self.path / _MANIFEST).read_bytes())
            if found["format"] <= FORMAT and set(_DEFINES_A_RUN) <= set(found):
                return dict(found)
            cause = f"{self.path} was written by a later version of fsel."
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError):
            cause = f"{self.path / _MANIFEST} is not the manifest of a study."
        raise OptionError("unknown-results", cause, "Choose another --out.")

    def open(self, wanted: Mapping[str, Any], overwrite: bool) -> Mapping[str, Any]:
        """The manifest in force: the earlier one if this is the same study, which then goes on where it stopped."""
        earlier = self.manifest()
        if earlier and not overwrite:
            changes = {"fingerprint": "study file", "seed": "seed", "replications": "number of replications"}
            if changed := [what for key, what in changes.items() if earlier[key] != wanted[key]]:
                raise OptionError("changed-study", f"{self.path} holds results for another {changed[0]}.", _AGAIN)
            self._run, self._takes_untied = _run_name(earlier), "run" not in earlier
            return earlier
        own = self._tables + sorted((self.path / "tasks").glob("*-*.npz"))
        if not earlier and (taken := [path for path in own if os.path.exists(path)]):
            raise OptionError("foreign-files", f"{taken[0]} exists, and is no study's.", "Choose another --out.")
        try:
            (self.path / "tasks").mkdir(parents=True, exist_ok=True)
            for path in own:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise self._unwritable(error) from None
        self._run = _run_name(wanted)
        manifest = {"format": FORMAT, "run": self._run, **wanted}
        write_file(self.path / _MANIFEST, json.dumps(manifest, indent=1, default=str))
        return wanted

    def save(self, task: Round, block: Block) -> None:
        buffer = io.BytesIO()
        arrays: dict[str, Any] = {f"a{place}": own for place, own in enumerate(block.values())}
        np.savez(buffer, names=np.array(list(block)), run=np.array(self._run), **arrays)
        write_file(self._file(task), buffer.getvalue())

    def load(self, task: Round) -> Block | None:
        """None if the task has not been done, or its file is damaged or another run's."""
        try:
            with self._file(task).open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if not (str(stored["run"]) == self._run if "run" in stored else self._takes_untied):
                    return None
                return {name: stored[f"a{place}"] for place, name in enumerate(stored["names"].tolist())}
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
            return None

    def write_table(self, name: str, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
        write_file(self.path / f"{name}.csv", _csv_parts(columns, rows))

    def _file(self, task: Round) -> Path:
        return self.path / "tasks" / f"{task.cell}-{task.first}.npz"


def _run_name(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([manifest[key] for key in _DEFINES_A_RUN]).encode()).hexdigest()[:16]


def _csv_parts(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    for row in rows:
        writer.writerow([_cell(row.get(column)) for column in columns])
        if buffer.tell() > 1 << 20:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.10g}" if value == value else ""
    return inert(value) if isinstance(value, str) else value
