"""`fsel.simulate`: a Monte Carlo study from one file."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsel import __version__
from fsel.analyses.fit.bayes import compile_notice
from fsel.analyses.shared import keywords
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.result import Result, frame, keeps_inputs, one_thread, plain, warn
from fsel.analyses.simulate.bayesian import measure_names
from fsel.analyses.simulate.folder import TABLES, StudyFolder
from fsel.analyses.simulate.plot import rates_figure
from fsel.analyses.simulate.read import MOST_REPLICATIONS, read_study
from fsel.analyses.simulate.study import FORMAT, Study
from fsel.analyses.simulate.tally import Row, Tally, measures_in
from fsel.analyses.simulate.tasks import Task
from fsel.analyses.simulate.text import simulation_report
from fsel.diagnostics import Diagnostic, OptionError, Progress
from fsel.diagnostics.ledger import PathLike
from fsel.engine.replicate import Done, run_locally, run_on_cluster
from fsel.render.plots import Figure, check_plot_target, saved
from fsel.syntax.toml import toml_file

if TYPE_CHECKING:
    import pandas as pd

_MOST_JOBS = 1024


@dataclass(frozen=True)
class SimulateOptions:
    replications: int | None = None
    seed: int | None = None
    jobs: int | None = None
    scheduler: str | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        for name, most in (("replications", MOST_REPLICATIONS), ("jobs", _MOST_JOBS)):
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise OptionError("bad-option", f"--{name} must be from 1 to {most:,}.")
        if self.jobs and self.scheduler:
            raise OptionError("ignored-option", "--jobs has no effect with --scheduler, whose workers do the work.")


@one_thread
def simulate(
    study: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    under: PathLike | None = None,
    plot: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Simulation":
    """Run the study in a TOML file, or in a mapping of the same shape. The keywords are those of `fsel simulate`.

    Results are kept in the folder `out`, where an interrupted run goes on; or in a folder named after the design,
    inside `under`. With neither, they last as long as the returned object.
    """
    options = keywords.given(options)
    keywords.refuse_unknown(options, keywords.keywords_of(SimulateOptions), "simulate")
    chosen = keywords.pick(SimulateOptions, options)
    if isinstance(study, Mapping):
        content, design = study, read_study(study, "the study", Path())
    elif isinstance(study, str | os.PathLike):
        design = read_study(content := toml_file(Path(study)), str(study), Path(study).parent)
    else:
        raise OptionError("bad-option", f"A study is a path or a mapping, not {type(study).__name__}.")
    claim("plot", plot, check_plot_target)
    replications, seed = chosen.replications or design.replications, design.seed if chosen.seed is None else chosen.seed
    scratch = tempfile.TemporaryDirectory() if out is None and under is None else None
    if out is None:
        name = "-".join(str(part) for part in (design.fingerprint[:8], replications, seed) if part is not None)
        out = Path(scratch.name if scratch else str(under), name)
    folder = StudyFolder(Path(out))
    with folder.locked():
        if seed is None and not chosen.overwrite:
            seed = (folder.manifest() or {}).get("seed")
        wanted = {
            "fsel": __version__,
            "fingerprint": design.fingerprint,
            "seed": keywords.seed_or_new(seed),
            "replications": replications,
            "block_sizes": [cell.block_size for cell in design.cells],
            "study": content,
        }
        manifest = folder.open(wanted, chosen.overwrite)
        _complete(design, manifest, folder, chosen, progress)
        result = Simulation(design, manifest, folder, scratch)
    if plot is not None:
        result.plot(plot)
    warn(result.diagnostics)
    return result


def _tasks(manifest: Mapping[str, Any]) -> Iterator[Task]:
    total = manifest["replications"]
    for cell, size in enumerate(manifest["block_sizes"]):
        yield from (Task(cell, first, min(size, total - first)) for first in range(0, total, size))


def _complete(
    study: Study, manifest: Mapping[str, Any], folder: StudyFolder, options: SimulateOptions, progress: Progress | None
) -> None:
    """Do the tasks that have no file yet. Cells take turns, so that the time left can be judged early."""
    tasks = sorted((task for task in _tasks(manifest) if folder.load(task) is None), key=lambda task: task.first)
    done, total = 0, sum(task.size for task in tasks)
    for task, block in _run(study, tasks, manifest["seed"], options) if tasks else ():
        folder.save(task, block)
        done += task.size
        if progress:
            progress("Simulating", done, total)


def _run(study: Study, tasks: Sequence[Task], seed: int, options: SimulateOptions) -> Iterator[Done]:
    if options.scheduler:
        yield from run_on_cluster(study.cells, tasks, seed, options.scheduler)
    elif any(map(measure_names, study.cells)):
        with compile_notice():
            yield from run_locally(study.cells, tasks, seed, options.jobs)
    else:
        yield from run_locally(study.cells, tasks, seed, options.jobs)


class Simulation(Result):
    """The tables of a finished study. Each has the cell's number and settings in its first columns."""

    def __init__(self, study: Study, manifest: Mapping[str, Any], folder: StudyFolder, scratch: object = None) -> None:
        self._study, self._manifest, self._folder, self._scratch = study, manifest, folder, scratch
        self.seed: int = manifest["seed"]
        self._settings = [{"cell": number + 1, **cell.settings} for number, cell in enumerate(study.cells)]
        self._tables: dict[str, list[Row]] = {name: [] for name in TABLES[1:]}
        tallies, measures = [Tally(cell) for cell in study.cells], dict[str, None]()
        for task, block in self._blocks():
            tallies[task.cell].add(block)
            measures |= dict.fromkeys(measures_in(block))
        for name, rows in self._tables.items():
            for settings, tally in zip(self._settings, tallies, strict=True):
                rows += (plain(settings | row) for row in getattr(tally, name)())
        first = list(dict.fromkeys(key for settings in self._settings for key in settings))
        folder.write_table("fits", [*first, "replication", "candidate", *measures], self._fits())
        for name, rows in self._tables.items():
            folder.write_table(name, list(dict.fromkeys([*first, *(key for row in rows for key in row)])), rows)
        self.diagnostics = tuple(self._doubts())

    @property
    def fits(self) -> "pd.DataFrame":
        """A row for each fit, read from the folder."""
        return frame(list(self._fits()))

    @property
    def selection(self) -> "pd.DataFrame":
        return frame(self._tables["selection"])

    @property
    def error_rates(self) -> "pd.DataFrame":
        return frame(self._tables["error_rates"])

    @property
    def indices(self) -> "pd.DataFrame":
        return frame(self._tables["indices"])

    @property
    def parameters(self) -> "pd.DataFrame":
        return frame(self._tables["parameters"])

    @keeps_inputs
    def plot(self, path: PathLike | None = None) -> Figure:
        """Selection rates against n, as a matplotlib figure, also written to a .png, .svg or .pdf."""
        return saved(rates_figure(self.to_dict()), path)

    def to_dict(self) -> dict[str, Any]:
        cells = [
            {**settings, "model": cell.population.text, "filled": list(cell.population.filled)}
            for settings, cell in zip(self._settings, self._study.cells, strict=True)
        ]
        return {
            "format": FORMAT,
            "title": self._study.title,
            "seed": self.seed,
            "replications": self._manifest["replications"],
            "estimator": self._study.cells[0].estimator,
            "folder": None if self._scratch else str(self._folder.path),
            "cells": cells,
            **self._tables,
            "warnings": self.warnings,
        }

    def __str__(self) -> str:
        return simulation_report(self.to_dict())

    def _blocks(self) -> Iterator[Done]:
        for task in _tasks(self._manifest):
            if (block := self._folder.load(task)) is None:
                raise OptionError(
                    "lost-results",
                    f"A file in {self._folder.path} has gone, or is another run's.",
                    "Run the study again.",
                )
            yield task, block

    def _fits(self) -> Iterator[Row]:
        for task, block in self._blocks():
            columns = {name: own.tolist() for name, own in measures_in(block).items()}
            for number in range(task.size):
                for place, candidate in enumerate(self._study.cells[task.cell].candidates):
                    own = {name: values[number][place] for name, values in columns.items()}
                    yield {
                        **self._settings[task.cell],
                        "replication": task.first + number + 1,
                        "candidate": candidate,
                        **own,
                    }

    def _doubts(self) -> Iterator[Diagnostic]:
        rows = self._tables["indices"]
        total, failed, improper = (sum(row[key] for row in rows) for key in ("replications", "failed", "inadmissible"))
        if failed or improper:
            cause = f"Of {total:,} fits, {failed:,} failed and {improper:,} were inadmissible."
            remedy = "A rule skips the replications in which one of its candidates failed, and keeps inadmissible fits."
            yield Diagnostic("failed-fits", cause, remedy)
        if (worst := max((row.get("rhat_max") or 0 for row in rows), default=0)) > 1.05:
            cause = f"Spot checks of the Bayesian fits found R-hat up to {worst:.2f}."
            yield Diagnostic("not-mixed", cause, "See rhat_max among the indices, and raise draws in [bayes].")
