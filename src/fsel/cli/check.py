"""`fsel check`"""

from pathlib import Path
from typing import Any

import click

import fsel
from fsel.analyses.check.text import check_report, rivals_report
from fsel.cli.options import data_options, json_option, model_options, switch
from fsel.cli.output import finish

MODEL_SUFFIXES = (".fa", ".inp")
"""The last of several files is the data unless it ends in one of these."""


@click.command("check")
@click.argument("model", type=Path)
@click.argument("more", metavar="[MODEL]... [DATA]", nargs=-1)
@switch("--formulas", "Print the implied covariances in symbols.")
@model_options
@data_options
@json_option
def command(model: Path, more: tuple[str, ...], formulas: bool | None, as_json: bool, **options: Any) -> None:
    """Show a model's parameters and df, and whether it is identified.

    With several models, show how each pair is related. DATA is optional. With it, the models are checked against
    its columns, groups and missing values.
    """
    from fsel.analyses.shared.prepare import refuse_idle_rotation

    rivals, data = (more[:-1], more[-1]) if more and not more[-1].lower().endswith(MODEL_SUFFIXES) else (more, None)
    if rivals:
        finish(
            fsel.check([model, *map(Path, rivals)], data, **options), as_json, rivals_report, formulas=bool(formulas)
        )
    else:
        checked = fsel.compile(model, **options) if data is None else fsel.compile(model).for_data(data, **options)
        refuse_idle_rotation([checked.compiled])
        finish(checked, as_json, check_report, formulas=bool(formulas))
