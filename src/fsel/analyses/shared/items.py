"""What `efa` and `explore` share: the choice of items and of an extraction."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fsel.analyses.shared import keywords
from fsel.data.dataset import Dataset
from fsel.data.items import choose_items
from fsel.data.options import DataOptions, refuse_pairwise
from fsel.data.reading import Variables, read_dataset
from fsel.diagnostics import Diagnostic, OptionError, listing
from fsel.io.columns import expanded
from fsel.io.matrix import as_matrix
from fsel.io.read import Data, open_table
from fsel.measurement.efa.extraction import CORRELATIONS_ONLY, METHODS

MOST_FACTORS = 100


@dataclass(frozen=True)
class ItemOptions:
    items: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    range: tuple[str, ...] = ()


def item_sample(
    data: Data, options: Mapping[str, Any], own: type, command: str, reserved: str | None = None
) -> Dataset:
    """The rows of the chosen items. `own` is the record of the command's other options."""
    known = [name for name in keywords.keywords_of(own, ItemOptions, DataOptions) if name not in ("group", "reference")]
    keywords.refuse_unknown(options, [*known, "progress"], command)
    chosen, reading = keywords.pick(ItemOptions, options), keywords.pick(DataOptions, options)
    if not chosen.ordered:
        refuse_pairwise(reading.missing)
    if "items" in options and not chosen.items:
        raise OptionError("bad-option", "--items names no column.")
    table = as_matrix(open_table(data)) if reading.cov else open_table(data)
    names = choose_items(table, chosen.items, chosen.exclude, reading, reserved, bool(chosen.range))
    variables = Variables(names, [names], range=chosen.range)
    if not chosen.ordered:
        return read_dataset(table, variables, reading)
    if options.get("matrix") == "covariance" or "t_df" in options:
        option = "--t-df" if "t_df" in options else "--matrix covariance"
        raise OptionError("ignored-option", f"{option} is for continuous items.", "Leave it or --ordered out.")
    ordered = names if chosen.ordered == ("all",) else expanded(table, chosen.ordered)
    if strays := [name for name in ordered if name not in names]:
        raise OptionError("bad-option", f"--ordered names what is not among the items: {listing(strays)}.")
    return read_dataset(table, variables._replace(ordered=ordered), reading)


def check_extraction(method: str, matrix: str) -> None:
    keywords.choose("method", method, METHODS)
    keywords.choose("matrix", matrix, ("correlation", "covariance"))
    if matrix == "covariance" and method in CORRELATIONS_ONLY:
        raise OptionError("ignored-option", f"The method {method} factors correlations only.", "Leave out --matrix.")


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
