"""`fsel compare`"""

from pathlib import Path
from typing import Any

import click

from fsel.cli.bayes_options import bayes_options
from fsel.cli.check import MODEL_SUFFIXES
from fsel.cli.options import data_options, estimator_options, json_option, model_options, seed_option, switch
from fsel.cli.output import ProgressLine, finish


@click.command("compare")
@click.argument("files", metavar="MODEL MODEL... DATA", nargs=-1, required=True)
@switch("--structures", "Derive rivals of one model: one-factor, higher-order, bifactor, ESEM and more.")
@click.option("--write", metavar="FOLDER", help="Save those forms as model files.")
@click.option("--bootstrap", metavar="B", type=int, help="Test every pair by a parametric bootstrap of B samples.")
@switch("--per-df", "Refer each chi-square difference per df to 1 df.")
@click.option("--alpha", type=float, help="The level of the tests in the verdict (0.05).")
@click.option("--cutoffs", metavar="LIST", help="For the threshold rule, as in rmsea=.06,srmr=.08.")
@click.option("--ties", metavar="HOW", help="For the best-fitting rule: keep (the default) or simpler.")
@switch("--lcv", "Add likelihood cross-validation.")
@click.option("--folds", metavar="K", help="Draw this many folds (10), or loo for one for each row.")
@click.option("--fold-column", metavar="COLUMN", help="Read the folds from this column.")
@switch("--power", "Simulate how often each criterion and test would find each model, were it true.")
@switch("--bayes", "Add Bayesian criteria, Bayes factors and posterior model probabilities.")
@bayes_options
@model_options
@data_options
@estimator_options
@seed_option
@json_option
def command(files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Compare models, each pair by the test that is valid for it."""
    from fsel.analyses.compare.run import compare

    models, data = (files, None) if files[-1].lower().endswith(MODEL_SUFFIXES) else (files[:-1], files[-1])
    finish(compare([Path(model) for model in models], data, progress=ProgressLine(), **options), as_json)
