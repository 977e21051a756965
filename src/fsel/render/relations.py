"""How two models are related, and the test between them, in words."""

from collections.abc import Iterator

from fsel.comparison.bootstrap import at_floor
from fsel.diagnostics import counted, listing
from fsel.render.document import Json
from fsel.render.numerals import bounded, number, p_equals

TESTS = {
    "lrt": "likelihood-ratio test",
    "lrt-per-df": "per df, against χ² on 1 df",
    "difference": "χ² difference test",
    "satorra-bentler-2001": "scaled, Satorra and Bentler 2001",
    "satorra-bentler-2010": "scaled, Satorra and Bentler 2010",
    "satorra-2000": "scaled and shifted, Satorra 2000",
    "bootstrap": "parametric bootstrap",
    "vuong": "Vuong's tests",
}


def name_of_test(pair: Json) -> str | None:
    return TESTS.get(pair["test"], pair["test"])


def relation_in_words(pair: Json) -> str:
    restricted, general = pair["restricted"], pair["general"]
    if pair["relation"] == "equivalent":
        return f"{restricted} and {general} are equivalent: data cannot separate them."
    if pair["relation"] == "non-nested":
        return f"{restricted} and {general} are not nested: no χ² difference test applies."
    if pair["relation"] == "boundary":
        text = (
            f"{restricted} is nested in {general} on a boundary ({pair['boundary']}), so the χ² table does not apply."
        )
    else:
        text = f"{restricted} is nested in {general}{'' if pair['restrictions'] else ' in its moments only'}."
    return text + (f" Restrictions: {listing(pair['restrictions'], 6)}." if pair["restrictions"] else "")


def findings_of(pair: Json) -> Iterator[str]:
    if pair["test"] and pair["chisq_diff"] is not None:
        difference = f"Δχ² = {number(pair['chisq_diff'], 2)} on {pair['df_diff']} df"
        floor = (
            "bootstrap" in pair
            and pair["pvalue"] is not None
            and at_floor(pair["pvalue"], pair["bootstrap"]["samples"])
        )
        p = f"p ≤ {bounded(max(pair['pvalue'], 0.001))}" if floor else p_equals(pair["pvalue"])
        size = "" if pair["size"] is None else f"; RMSEA of the difference {bounded(pair['size'])}"
        yield f"{difference}, {p} ({name_of_test(pair)}){size}."
    if own := pair.get("vuong"):
        if own["pvalue_distinguishable"] is not None:
            yield f"Vuong's test that they are distinguishable: {p_equals(own['pvalue_distinguishable'])}."
        ahead = pair["general"] if own["z"] > 0 else pair["restricted"]
        yield f"Vuong's test that {ahead} is closer: z = {abs(own['z']):.2f}, {p_equals(own['pvalue_closer'])}."
    for key, source in (("bootstrap", pair["restricted"]), ("reverse_bootstrap", pair["general"])):
        if (own := pair.get(key)) and own["samples"]:
            yield _samples(own, source, nested=pair["chisq_diff"] is not None)
    if pair["note"]:
        yield pair["note"]


def _samples(own: Json, source: str, nested: bool) -> str:
    finding = f"5% pass {number(own['critical'], 2)}" if nested else p_equals(own["pvalue"])
    if own["spared"]:
        finding = f"the difference is reached by {round(own['pvalue'] * (own['samples'] + 1)) - 1:,}"
    kinds = {"inadmissible": "inadmissible", "not_converged": "not converged"}
    kept = listing(f"{own[key]:,} {words}" for key, words in kinds.items() if own[key])
    failed = f" {own['failed']:,} more could not be fitted." if own["failed"] else ""
    finding += f" ({kept}, all kept)" if kept else ""
    return f"In {counted(own['samples'], 'sample')} from {source}, {finding}.{failed}"
