"""`fsel diagram`"""

import json
import sys
from pathlib import Path
from typing import Any

import click

import fsel
from fsel.cli.options import data_options, estimator_options, json_option, model_options, seed_option
from fsel.cli.output import ProgressLine, say


@click.command("diagram")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("-o", "--out", type=Path, metavar="FILE", help="A .svg, .png or .pdf; MODEL's name with .svg by default.")
@model_options
@data_options
@estimator_options
@seed_option
@json_option
def command(model: Path, data: str | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Draw a model's path diagram.

    With DATA the model is fitted, and the arrows carry standardized estimates. Without, they carry fixed values and
    labels.
    """
    from fsel.analyses.shared.outputs import claim
    from fsel.render.plots import check_plot_target

    if out is None and data is not None and Path(data).suffix.lower() in (".svg", ".png", ".pdf"):
        raise fsel.OptionError("bad-option", f"{data} stands where the data go.", f"Write --out {data}.")
    target = Path(f"{model.stem}.svg") if out is None else out
    claim("out", target, check_plot_target)
    result: Any = fsel.compile(model)
    if out is None and target.exists():
        raise fsel.OptionError("file-exists", f"{target} exists already.", f"To replace it, add --out {target}.")
    if fitted := data is not None or result.existing_data_file is not None:
        result = result.fit(data, progress=ProgressLine(), **options)
    else:
        result = fsel.compile(result, **options)
    result.diagram(target)
    click.echo(json.dumps({"file": str(target), "warnings": result.warnings}) if as_json else f"Wrote {target}.")
    for warning in result.warnings:
        say("warning", warning)
    sys.exit(3 if fitted and not result.trustworthy else 0)
