"""`fsel.simulate`: a Monte Carlo study from one file."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsel.analyses.fit.bayes import compile_notice
from fsel.analyses.shared.export import frame, plain
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result, keeps_inputs
from fsel.analyses.simulate.bayesian import measure_names
from fsel.analyses.simulate.document import study_document
from fsel.analyses.simulate.folder import TABLES, StudyFolder
from fsel.analyses.simulate.plot import rates_figure
from fsel.analyses.simulate.read import MOST_REPLICATIONS, read_study
from fsel.analyses.simulate.study import FORMAT, Study
from fsel.analyses.simulate.tally import Row, Tally, measures_in
from fsel.analyses.simulate.tasks import draw_round, fit_round
from fsel.comparison.rules import Block
from fsel.diagnostics import Diagnostic, OptionError
from fsel.diagnostics.ledger import PathLike
from fsel.engine.replicate import Round, Workers, replicate, rounds_of
from fsel.options.common import RandomWork
from fsel.options.declaration import When, option, switch
from fsel.options.values import Bounds
from fsel.render.document import Document
from fsel.render.plots import Figure, check_plot_target, saved
from fsel.syntax.toml import toml_file
from fsel.version import __version__

if TYPE_CHECKING:
    import pandas as pd


class SimulateOptions(RandomWork):
    replications: int | None = option(
        "For each cell, in place of the file's number.", bounds=Bounds(1, MOST_REPLICATIONS)
    )
    out: PathLike | None = option("Where results are kept, and where an interrupted run goes on.", metavar="FOLDER")
    under: PathLike | None = option("Or keep them in here, in a folder named after the design.", offered="python")
    overwrite: bool = switch("Discard the results in that folder and start again.")
    scheduler: str | None = option(
        "Run on the Dask cluster with this scheduler.",
        metavar="ADDRESS",
        when=When(
            lambda options: not options.jobs, "with --jobs, which counts this machine's cores", "Give one of them."
        ),
    )
    plot: PathLike | None = option("Plot selection rates against n: .png, .svg or .pdf.")


@public(SimulateOptions)
def simulate(study: PathLike | Mapping[str, Any], *, options: SimulateOptions) -> "Simulation":
    """Run the study in a TOML file, or in a mapping of the same shape.

    With neither `out` nor `under`, the results last as long as the returned object.
    """
    options.validate()
    if isinstance(study, Mapping):
        content, design = study, read_study(study, "the study", Path())
    elif isinstance(study, str | os.PathLike):
        design = read_study(content := toml_file(Path(study)), str(study), Path(study).parent)
    else:
        raise OptionError("bad-option", f"A study is a path or a mapping, not {type(study).__name__}.")
    claim("plot", options.plot, check_plot_target)
    replications, seed = (
        options.replications or design.replications,
        design.seed if options.seed is None else options.seed,
    )
    scratch = tempfile.TemporaryDirectory() if options.out is None and options.under is None else None
    name = "-".join(str(part) for part in (design.fingerprint[:8], replications, seed) if part is not None)
    folder = StudyFolder(
        Path(scratch.name if scratch else str(options.under), name) if options.out is None else Path(options.out)
    )
    with folder.locked():
        if seed is None and not options.overwrite:
            seed = (folder.manifest() or {}).get("seed")
        wanted = {
            "fsel": __version__,
            "fingerprint": design.fingerprint,
            "seed": options.seed_in_use if seed is None else seed,
            "replications": replications,
            "block_sizes": [cell.block_size for cell in design.cells],
            "study": content,
        }
        manifest = folder.open(wanted, options.overwrite)
        _complete(design, manifest, folder, options)
        result = Simulation(design, manifest, folder, scratch)
    if options.plot is not None:
        result.plot(options.plot)
    return result


COMMAND = Command(
    "STUDY",
    SimulateOptions,
    lambda study, **options: simulate(study, under=f"{study.stem}-results", **options),
    "Results are saved as they come, by default under STUDY-results/. After an interruption, the "
    "same command goes on where it stopped.",
)


def _rounds(manifest: Mapping[str, Any]) -> list[Round]:
    return [
        each
        for cell, size in enumerate(manifest["block_sizes"])
        for each in rounds_of(manifest["replications"], size, cell)
    ]


def _complete(study: Study, manifest: Mapping[str, Any], folder: StudyFolder, options: SimulateOptions) -> None:
    """Do the rounds that have no file yet. Cells take turns, so that the time left can be judged early."""
    rounds = sorted(
        (each._replace(design=study.cells[each.cell]) for each in _rounds(manifest) if folder.load(each) is None),
        key=lambda each: each.first,
    )

    def save(results: Iterator[tuple[Round, Block]]) -> None:
        for each, block in results:
            folder.save(each, block)

    with compile_notice() if any(map(measure_names, study.cells)) else nullcontext():
        replicate(
            partial(draw_round, manifest["seed"]),
            fit_round,
            save,
            rounds,
            "Simulating",
            options.progress,
            Workers(options.jobs, options.scheduler),
        )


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
            "estimator": self._study.cells[0].estimator.name,
            "folder": None if self._scratch else str(self._folder.path),
            "cells": cells,
            **self._tables,
            "warnings": self.warnings,
        }

    def document(self, full: bool = False) -> Document:
        return study_document(self.to_dict())

    def _blocks(self) -> Iterator[tuple[Round, Block]]:
        for task in _rounds(self._manifest):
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
