"""`fsel efa`"""

from typing import Any

import click

from fsel.cli.item_options import METHODS, item_options
from fsel.cli.options import json_option, seed_option, switch
from fsel.cli.output import finish

_ROTATIONS = (
    "oblimin (the default), geomin, target, promax, promax:START, harris-kaiser, varimax, quartimax, equamax, "
    "parsimax or none."
)


@click.command("efa")
@click.argument("data")
@click.option("--factors", type=int, required=True, metavar="K", help="How many factors to extract.")
@item_options
@switch("--cov", "DATA is a covariance or correlation matrix.")
@click.option("--n", type=click.IntRange(2), help="The sample size of that matrix.")
@click.option("--method", metavar="NAME", help=f"{METHODS}; the first by default.")
@click.option("--rotation", metavar="NAME", help=_ROTATIONS)
@click.option("--normalize/--no-normalize", default=None, help="Kaiser's row weights. Off for the first three.")
@click.option("--power", type=float, help="For promax; 3 by default.")
@click.option("--epsilon", type=float, help="For geomin; 0.01 by default.")
@click.option("--target", metavar="FILE", help="A model (.fa) or a table of loadings to rotate towards.")
@switch("--orthogonal", "Keep geomin or target factors uncorrelated.")
@click.option("--starts", type=int, help="Starts of the rotation; 100 by default.")
@seed_option
@json_option
def command(data: str, as_json: bool, **options: Any) -> None:
    """Extract and rotate a given number of factors."""
    from fsel.analyses.efa.run import efa

    finish(efa(data, **options), as_json)
