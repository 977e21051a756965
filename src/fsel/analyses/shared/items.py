"""What `efa` and `explore` share: the choice of items and of an extraction."""

from collections.abc import Iterator

from fsel.compiler.options import ItemOptions
from fsel.data.dataset import Dataset
from fsel.data.items import choose_items
from fsel.data.options import DataOptions, refuse_pairwise
from fsel.data.reading import Variables, read_dataset
from fsel.diagnostics import Diagnostic, OptionError, listing
from fsel.io.columns import expanded
from fsel.io.matrix import as_matrix
from fsel.io.read import Data, open_table
from fsel.measurement.efa.extraction import CORRELATIONS_ONLY
from fsel.options.common import RandomWork
from fsel.options.declaration import Options, Words, option

MOST_FACTORS = 100


class ColumnOptions(Options):
    """Which columns are the items, where no model names them."""

    items: Words = option("The columns to use, as in a,b,q1:q20. By default all, if they look alike.", ())
    exclude: Words = option("Columns to leave out.", ())

    def validate(self) -> None:
        super().validate()
        if "items" in self.given and not self.items:
            raise OptionError("bad-option", "--items names no column.")


class FactoringOptions(ColumnOptions, ItemOptions, DataOptions, RandomWork, without=("group", "reference", "reverse")):
    matrix: str = option("What to factor.", "correlation", choices=("correlation", "covariance"))

    def validate(self) -> None:
        super().validate()
        if not self.ordered:
            refuse_pairwise(self.missing)
        elif self.matrix == "covariance" or "t_df" in self.given:
            name = "--t-df" if "t_df" in self.given else "--matrix covariance"
            raise OptionError("ignored-option", f"{name} is for continuous items.", "Leave it or --ordered out.")

    def check_method(self, method: str) -> None:
        if self.matrix == "covariance" and method in CORRELATIONS_ONLY:
            raise OptionError(
                "ignored-option", f"The method {method} factors correlations only.", "Leave out --matrix."
            )


def item_sample(data: Data, options: FactoringOptions, reserved: str | None = None) -> Dataset:
    """The rows of the chosen items."""
    table, reading = as_matrix(open_table(data)) if options.cov else open_table(data), options.subset(DataOptions)
    names = choose_items(table, options.items, options.exclude, reading, reserved, bool(options.range))
    ordered = names if options.ordered == ("all",) else expanded(table, options.ordered)
    if strays := [name for name in ordered if name not in names]:
        raise OptionError("bad-option", f"--ordered names what is not among the items: {listing(strays)}.")
    return read_dataset(table, Variables(names, [names], range=options.range)._replace(ordered=ordered), reading)


def sample_notes(sample: Dataset) -> Iterator[Diagnostic]:
    """A correlation matrix needs no warning here: everything reported is standardized."""
    yield from (note for note in sample.notes if note.code != "correlation-matrix")
    if not sample.moments.settled:
        cause = "EM did not converge, so the covariances estimated from the incomplete rows are uncertain."
        yield Diagnostic("em-not-converged", cause, "Leave out the items that few people answered.")
    if pairs := int(sample.moments.unseen.sum()) // 2:
        cause = (
            f"Nobody answered both items of {pairs:,} of the pairs, so the data do not determine those correlations."
        )
        yield Diagnostic("unseen-pairs", cause, "They were filled in, which distorts the factors. Prefer fsel fit.")
