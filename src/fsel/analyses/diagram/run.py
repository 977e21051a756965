"""A path diagram as a file. In Python it is the method `diagram` of a model or a fit."""

from pathlib import Path
from typing import Any

from fsel.analyses.check.model import compile
from fsel.analyses.fit.options import EstimationOptions
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.public import Command
from fsel.analyses.shared.result import Drawable, Notice, Result
from fsel.diagnostics import OptionError, Progress
from fsel.diagnostics.ledger import PathLike
from fsel.options.common import RandomWork
from fsel.options.declaration import option
from fsel.render.plots import check_plot_target


class DiagramOptions(EstimationOptions, RandomWork):
    out: PathLike | None = option("A .svg, .png or .pdf. By default the model's name, with .svg.", spelling="-o --out")


def _command(model: Path, data: str | None, progress: Progress, out: str | None = None, **options: Any) -> Result:
    if out is None and data is not None and Path(data).suffix.lower() in (".svg", ".png", ".pdf"):
        raise OptionError("bad-option", f"{data} stands where the data go.", f"Write --out {data}.")
    target = Path(f"{model.stem}.svg" if out is None else out)
    claim("out", target, check_plot_target)
    written = compile(model)
    if out is None and target.exists():
        raise OptionError("file-exists", f"{target} exists already.", f"To replace it, add --out {target}.")
    fitted = data is not None or written.existing_data_file is not None
    result: Drawable = written.fit(data, progress=progress, **options) if fitted else compile(written, **options)
    result.diagram(target)
    return Notice(
        f"Wrote {target}.",
        {"file": str(target), "warnings": result.warnings},
        result,
        fitted and not result.trustworthy,
    )


COMMAND = Command(
    "MODEL [DATA]",
    DiagramOptions,
    _command,
    "With DATA the model is fitted, and the arrows carry standardized estimates. Without, they carry "
    "fixed values and labels.",
    publishes=False,
)
