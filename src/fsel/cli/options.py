"""The options that several commands share. One that is not given arrives as None, and the API's default applies."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]


def switch(name: str, text: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=text)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of the report.")

seed_option = together(
    click.option("--seed", type=click.IntRange(0), help="Seed for random numbers. Reported if left out."),
    click.option("--jobs", type=click.IntRange(1), help="The most cores to use. Results do not depend on it."),
)

na_option = click.option(
    "--na",
    metavar="CODES",
    multiple=True,
    callback=lambda _, __, codes: codes or None,
    help="Codes for missing, as in 'q1:q20=8,9' or -99. May be repeated.",
)
range_option = click.option("--range", metavar="LOW,HIGH", help="The lowest and highest possible response, or any.")

key_options = together(
    click.option("--reverse", metavar="ITEMS", help="The reversed items, as in a,b, or none."),
    range_option,
)

row_options = together(
    click.option("--where", metavar="TEST", help="Keep the rows that meet it, as in 'age >= 18'."),
    click.option("--part", metavar="NAME", help="explore or confirm: one part of a split that all commands share."),
    click.option("--split-seed", type=click.IntRange(0), metavar="N", help="The seed of that split; 0 by default."),
    click.option("--split-share", type=float, metavar="SHARE", help="The share of rows to confirm on; 0.5 by default."),
)

model_options = together(
    switch("--std-lv", "Fix factor variances at 1, not first loadings."),
    switch("--orthogonal", "Fix factor covariances at 0."),
    switch("--meanstructure", "Model the means."),
    switch("--growth", "Fix item intercepts at 0 and free the factor means."),
    switch("--random-x", "Estimate the covariates' moments instead of fixing them."),
    click.option("--group-equal", metavar="KINDS", help="Hold loadings,intercepts,... equal across groups."),
    click.option("--group-partial", metavar="LIST", help="Exceptions to that, as in 'f=~x2,x3~1'."),
    click.option("--ordered", metavar="ITEMS", help="Ordinal items, as in a,b,c, or all."),
    key_options,
    click.option("--rotation", metavar="NAME", help="For efa() blocks: geomin, oblimin, target or varimax."),
    click.option("--epsilon", type=float, help="For geomin; 0.001 by default."),
)

data_options = together(
    click.option("--missing", metavar="HOW", help="fiml (the default), listwise or pairwise."),
    click.option("--group", metavar="COLUMN", help="Analyse the groups in this column together."),
    click.option("--reference", metavar="VALUE", help="The group that comes first."),
    na_option,
    row_options,
    switch("--cov", "DATA is a covariance or correlation matrix."),
    click.option("--n", type=click.IntRange(2), help="The sample size of that matrix."),
)

estimator_options = together(
    click.option(
        "--estimator", metavar="NAME", help="ml, mlm, mlr, gls, uls or wlsmv. By default ml, or wlsmv with --ordered."
    ),
)
