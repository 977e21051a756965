"""`fsel convert`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.options import data_options, json_option, model_options
from fsel.cli.output import finish


@click.command("convert")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("--to", metavar="SYNTAX", help="lavaan or mplus. By default, the one that MODEL is not in.")
@click.option("--out", type=Path, metavar="FILE", help="Also save the text in this file.")
@model_options
@data_options
@json_option
def command(model: Path, data: str | None, as_json: bool, **options: Any) -> None:
    """Translate a model between lavaan's and Mplus's syntax.

    DATA is optional. With it, the model gets the groups and thresholds of the data.
    """
    from fsel.analyses.convert.run import convert

    finish(convert(model, data, **options), as_json)
