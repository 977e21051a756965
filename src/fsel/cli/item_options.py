"""The options that `efa` and `explore` share."""

import click

from fsel.cli.options import na_option, range_option, row_options, together

METHODS = "ml, pc, pf, ipf, uls, alpha, harris or image"

item_options = together(
    click.option("--items", metavar="LIST", help="The columns to use, as in a,b,q1:q20. All, if they look alike."),
    click.option("--exclude", metavar="LIST", help="Columns to leave out."),
    click.option("--ordered", metavar="LIST", help="Ordinal items, or all: use polychoric correlations."),
    click.option(
        "--missing", metavar="HOW", help="listwise, to drop rows with missing values. They are kept by default."
    ),
    na_option,
    range_option,
    row_options,
    click.option("--matrix", metavar="KIND", help="Factor the correlation (the default) or covariance matrix."),
)
