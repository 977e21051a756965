"""`fsel explore`"""

from typing import Any

import click

from fsel.cli.item_options import METHODS, item_options
from fsel.cli.options import json_option, seed_option
from fsel.cli.output import ProgressLine, finish


@click.command("explore")
@click.argument("data")
@item_options
@click.option("--max-factors", type=int, metavar="K", help="Try 0 to K factors; 10 by default.")
@click.option("--method", metavar="LIST", help=f"Any of {METHODS}, or all; ml by default.")
@click.option("--folds", metavar="K", help="A number (10 by default), auto, or loo for leave-one-out.")
@click.option("--fold-column", metavar="COLUMN", help="Read each row's fold from this column.")
@click.option("--t-df", type=float, metavar="DF", help="Score by a multivariate t, for heavy tails.")
@click.option("--factors", type=int, metavar="K", help="Build this many scales, whatever LCV chooses.")
@click.option("--out", metavar="FILE", help="Write the winning model here.")
@click.option("--plot", metavar="FILE", help="Plot LCV and the scree: .png, .svg or .pdf.")
@seed_option
@json_option
def command(data: str, as_json: bool, **options: Any) -> None:
    """Find how many scales the items form, and which item goes where."""
    from fsel.analyses.explore.run import explore

    finish(explore(data, progress=ProgressLine(), **options), as_json)
