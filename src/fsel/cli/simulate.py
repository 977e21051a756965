"""`fsel simulate`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.options import json_option, seed_option, switch
from fsel.cli.output import ProgressLine, finish


@click.command("simulate")
@click.argument("study", type=Path)
@click.option("--replications", type=int, help="For each cell, in place of the file's number.")
@click.option("--out", type=Path, metavar="FOLDER", help="Where results are kept. By default under STUDY-results/.")
@switch("--overwrite", "Discard the results in that folder and start again.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option("--plot", type=Path, metavar="FILE", help="Plot selection rates against n, as PNG, SVG or PDF.")
@seed_option
@json_option
def command(study: Path, as_json: bool, **options: Any) -> None:
    """Run the Monte Carlo study in a TOML file.

    Results are saved as they come. After an interruption, the same command goes on where it stopped.
    """
    from fsel.analyses.simulate.run import simulate

    finish(simulate(study, under=f"{study.stem}-results", progress=ProgressLine(), **options), as_json)
