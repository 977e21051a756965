"""`fsel select`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.bayes_options import bayes_options
from fsel.cli.options import data_options, json_option, model_options, seed_option
from fsel.cli.output import ProgressLine, finish


@click.command("select")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("--candidates", metavar="WHICH", help="marked (the default: those with ssp()) or all.")
@click.option("--anchors", metavar="ITEMS", help="With all: for each factor, the item without cross-loadings.")
@click.option(
    "--submodel",
    "submodels",
    metavar="NAME",
    multiple=True,
    help="As 'F1=~y4,F2=~y1' or none; repeat it for Bayes factors.",
)
@click.option("--holdout", type=float, metavar="SHARE", help="Keep back rows, and test the selected model on them.")
@click.option("--write", metavar="FILE", help="Save the selected model.")
@model_options
@data_options
@bayes_options
@seed_option
@json_option
def command(model: Path, data: str | None, as_json: bool, **options: Any) -> None:
    """Search for cross-loadings with a spike-and-slab prior."""
    from fsel.analyses.select.run import select

    finish(select(model, data, progress=ProgressLine(), **options), as_json)
