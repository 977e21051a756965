"""`fsel describe`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.options import json_option, key_options, na_option, row_options
from fsel.cli.output import finish


@click.command("describe")
@click.argument("files", nargs=-1, required=True, metavar="[MODEL] DATA")
@click.option("--items", metavar="LIST", help="Without a model: the columns to use, as in a,b,q1:q20.")
@click.option("--exclude", metavar="LIST", help="Without a model: columns to leave out.")
@key_options
@click.option("--ordered", metavar="ITEMS", help="Add ordinal alpha for these items, or all.")
@click.option("--missing", metavar="HOW", help="fiml (the default: missing values are kept, by EM) or listwise.")
@na_option
@row_options
@json_option
def command(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Describe the items, their scales, and whether they are worth factoring.

    MODEL says which items make up each scale. It is not fitted.
    """
    from fsel.analyses.describe.run import describe

    if len(files) > 2:
        raise click.UsageError("Name the data, or a model and the data.")
    finish(describe(files[-1], Path(files[0]) if len(files) == 2 else None, **options), as_json)
