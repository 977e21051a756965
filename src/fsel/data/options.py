"""The options that say how to read the data and which rows to use."""

from dataclasses import dataclass

from fsel.diagnostics import OptionError

MISSING = ("fiml", "listwise", "pairwise")
PARTS = ("explore", "confirm")


@dataclass(frozen=True)
class DataOptions:
    missing: str | None = None
    """None keeps rows with missing values, in the way that suits the estimator."""
    group: str | None = None
    na: tuple[str, ...] = ()
    cov: bool = False
    n: int | None = None
    reference: str | None = None
    """The value of the grouping column that is to be group 1."""
    where: str | None = None
    part: str | None = None
    split_seed: int | None = None
    split_share: float | None = None
    """Of the rows, in the part `confirm`."""

    @property
    def split(self) -> tuple[float, int]:
        """The share and the seed. The seed has a fixed default, so that separate commands agree on the parts."""
        return 0.5 if self.split_share is None else self.split_share, self.split_seed or 0

    def __post_init__(self) -> None:
        if self.part not in (None, *PARTS):
            raise OptionError("bad-option", f"--part cannot be {self.part!r}.", f"Choose {' or '.join(PARTS)}.")
        if self.part is None and (self.split_seed, self.split_share) != (None, None):
            raise OptionError("ignored-option", "The split has no effect without --part.", "Add explore or confirm.")
        if not 0 < self.split[0] < 1:
            raise OptionError("bad-option", f"--split-share lies between 0 and 1, and {self.split[0]:g} does not.")
        if self.missing not in (None, *MISSING):
            raise OptionError("bad-option", f"--missing cannot be {self.missing!r}.", f"Choose {', '.join(MISSING)}.")
        if self.reference is not None and self.group is None:
            raise OptionError("ignored-option", "--reference needs groups.", "Name the grouping column with --group.")
        if self.cov and self.n is None:
            raise OptionError("missing-option", "A covariance matrix needs its sample size.", "Give it with --n.")
        if self.n is not None and not self.cov:
            raise OptionError("ignored-option", "--n is for a covariance matrix.", "Add --cov, or leave --n out.")
        for name in ("missing", "group", "na", "where", "part") if self.cov else ():
            if getattr(self, name):
                raise OptionError("ignored-option", f"--{name} needs rows of data, and --cov gives none.")


def refuse_pairwise(missing: str | None) -> None:
    """For an analysis of continuous items."""
    if missing == "pairwise":
        raise OptionError("ignored-option", "--missing pairwise is for ordered items.", "Use fiml or listwise.")
