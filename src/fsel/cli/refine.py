"""`fsel refine`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.options import json_option, key_options, na_option, row_options, seed_option, switch
from fsel.cli.output import ProgressLine, finish


@click.command("refine")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("--folds", metavar="K", help="The number of folds (10), or loo to leave one out.")
@click.option("--fold-column", metavar="COLUMN", help="Read the folds from this column.")
@click.option("--t-df", type=float, metavar="DF", help="Score with a multivariate t, for heavy tails.")
@click.option("--tolerance", type=float, metavar="PERCENT", help="How much of the score removals may cost in all.")
@click.option("--max-additions", type=click.IntRange(0), help="Most residual covariances and cross-loadings (5).")
@click.option("--holdout", type=float, metavar="SHARE", help="Keep this share of the rows back for a fair test.")
@click.option("--outlier", type=float, metavar="Z", help="List the item residuals beyond this (3).")
@click.option("--out", type=Path, metavar="FILE", help="Write the final model.")
@click.option("--key", type=Path, metavar="FILE", help="Write the scoring key: .csv, .xlsx and others.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the item residuals: .png, .svg or .pdf.")
@switch("--std-lv", "Fix factor variances at 1, not first loadings.")
@switch("--orthogonal", "Search with uncorrelated scales.")
@click.option("--missing", metavar="HOW", help="fiml (the default) or listwise.")
@na_option
@key_options
@row_options
@seed_option
@json_option
def command(model: Path, data: str | None, as_json: bool, **options: Any) -> None:
    """Check and improve an allocation of items to scales by cross-validation."""
    from fsel.analyses.refine.run import refine

    finish(refine(model, data, progress=ProgressLine(), **options), as_json)
