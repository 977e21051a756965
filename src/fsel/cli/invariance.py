"""`fsel invariance`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.bayes_options import bayes_options
from fsel.cli.options import data_options, estimator_options, json_option, model_options, seed_option, switch
from fsel.cli.output import ProgressLine, finish


@click.command("invariance")
@click.argument("model", type=Path)
@click.argument("data", required=False)
@click.option("--rule", metavar="HOW", help="What decides a step: test (the default), or cfi for a fall over .01.")
@click.option("--alpha", type=float, help="The level of the tests (0.05).")
@click.option("--partial/--no-partial", default=None, help="Free what breaks a step, one by one (the default).")
@model_options
@data_options
@estimator_options
@switch("--bayes", "Add Bayesian criteria and Bayes factors among the steps.")
@bayes_options
@seed_option
@json_option
def command(model: Path, data: str | None, as_json: bool, **options: Any) -> None:
    """Test whether a model measures the same things in each --group."""
    from fsel.analyses.invariance.run import invariance

    finish(invariance(model, data, progress=ProgressLine(), **options), as_json)


command.params = [option for option in command.params if option.name not in ("group_equal", "growth", "cov", "n")]
