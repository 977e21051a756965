"""`fsel scores`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.options import data_options, estimator_options, json_option, model_options
from fsel.cli.output import finish, say
from fsel.cli.publishing import publish


@click.command("scores")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("--method", metavar="NAME", help="regression (the default), bartlett or summated.")
@click.option("--id", metavar="COLUMNS", help="Columns to copy. By default, those named like an id.")
@click.option("--min-items", type=click.IntRange(0), metavar="N", help="Answers that a score needs; half for summated.")
@click.option("--new", metavar="FILE", help="Score these rows with the model fitted to DATA.")
@click.option("--out", metavar="FILE", help="Write the scores here: .csv, .xlsx, .sav, .dta or .parquet.")
@model_options
@data_options
@estimator_options
@json_option
def command(model: Path, data: str | None, as_json: bool, **options: Any) -> None:
    """Score every row on each factor or scale.

    Without --out, the scores are printed as CSV and the summary goes to stderr.
    """
    from fsel.analyses.scores.run import scores

    result = scores(model, data, **options)
    if as_json or options["out"] is not None:
        finish(result, as_json)
    publish(result)
    click.echo(result.csv(), nl=False)
    click.echo(result, err=True)
    for warning in result.warnings:
        say("warning", warning)
