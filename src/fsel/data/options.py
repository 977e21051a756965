"""The options that say how to read the data and which rows to use."""

from numbers import Real
from typing import Any

from fsel.data.missing_codes import na_entries
from fsel.diagnostics import OptionError
from fsel.options.declaration import Options, When, Words, option, switch
from fsel.options.values import SHARE, Bounds, checked_value

_WITH_ROWS = When(
    lambda options: not options.cov, "on a covariance matrix", "It needs rows of data, and --cov gives none."
)
_WITH_PART = When(lambda options: options.part, "without --part", "Add explore or confirm.")


def _label(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, Real) else checked_value(value, str)


class DataOptions(Options):
    missing: str | None = option(
        "What becomes of incomplete rows. By default they are kept.",
        choices=("fiml", "listwise", "pairwise"),
        when=_WITH_ROWS,
    )
    group: str | None = option("Analyse the groups in this column together.", metavar="COLUMN", when=_WITH_ROWS)
    reference: str | None = option(
        "The group that comes first.",
        metavar="VALUE",
        parse=_label,
        when=When(lambda options: options.group, "without groups", "Name the grouping column with --group."),
    )
    na: Words = option(
        "Codes for missing, as in 'q1:q20=8,9' or -99.",
        (),
        metavar="CODES",
        parse=na_entries,
        repeats=True,
        when=_WITH_ROWS,
    )
    where: str | None = option("Keep the rows that meet it, as in 'age >= 18'.", metavar="TEST", when=_WITH_ROWS)
    part: str | None = option(
        "One part of a split that all commands share.", choices=("explore", "confirm"), when=_WITH_ROWS
    )
    split_seed: int = option("The seed of that split.", 0, bounds=Bounds(0), when=_WITH_PART)
    split_share: float = option("The share of rows to confirm on.", 0.5, bounds=SHARE, when=_WITH_PART)
    cov: bool = switch("The data are a covariance or correlation matrix.")
    n: int | None = option(
        "The sample size of that matrix.",
        bounds=Bounds(2),
        when=When(lambda options: options.cov, "without a covariance matrix", "Add --cov, or leave --n out."),
    )

    def validate(self) -> None:
        if self.cov and self.n is None:
            raise OptionError("missing-option", "A covariance matrix needs its sample size.", "Give it with --n.")
        super().validate()


def refuse_pairwise(missing: str | None) -> None:
    """For an analysis of continuous items."""
    if missing == "pairwise":
        raise OptionError("ignored-option", "--missing pairwise is for ordered items.", "Use fiml or listwise.")
