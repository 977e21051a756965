"""Sentences that the methods paragraphs share."""

from fsel.diagnostics import counted, listing
from fsel.estimators.base import Estimator
from fsel.estimators.registry import ML, named
from fsel.render.document import Json, prose
from fsel.version import __version__ as __version__

_FIML = "full-information maximum likelihood, which assumes that values are missing at random"
BY_EM = "estimating the covariances by EM, which assumes that values are missing at random"
BY_INTEGRATION = "integrating out the missing values, which assumes that they are missing at random"


def software() -> str:
    return f"fsel {__version__}"


def estimator_of(result: Json) -> Estimator:
    """Results that name none are by maximum likelihood."""
    return named(result.get("estimator", ML.name), bool(result.get("data", {}).get("ordered")))


def sample(data: Json, kept_by: str = _FIML) -> str:
    """The cases, groups, missing values and ordered items."""
    if data["kind"] == "matrix":
        return f"The input was a covariance or correlation matrix (N = {data['rows_used']:,})."
    groups = [f"{group['value']} (n = {group['n']:,})" for group in data["groups"]]
    grouped = f" in {counted(len(groups), 'group')}: {listing(groups, 20)}" if groups else ""
    dropped = listing(f"{count:,} {reason}" for reason, count in data["rows_dropped"].items())
    kept_by = "pairwise estimation" if data["missing"] == "pairwise" else kept_by
    ordered = [item["name"] for item in data.get("ordered", ())]
    return prose(
        f"The analysis used N = {counted(data['rows_used'], 'case')}{grouped}.",
        f"Of {data['rows_read']:,} rows read, the others were left out ({dropped})." * bool(dropped),
        f"Cases were chosen by the condition {data['where']}." if "where" in data else "",
        f"They were the part '{data['part']}' of a random split (seed {data['split_seed']})." if "part" in data else "",
        f"Incomplete cases (n = {data['rows_incomplete']:,}) were kept by {kept_by}." * bool(data["rows_incomplete"]),
        f"These variables were treated as ordinal: {listing(ordered)}." * bool(ordered),
    )


def cross_validation(design: Json, data: Json) -> str:
    """From the keys `folds`, `fold_column`, `t_df` and `pairwise`."""
    given = " given in the data" if design.get("fold_column") else ""
    density = f"a multivariate t on {design['t_df']:g} df" if design.get("t_df") else "the multivariate normal"
    responses = "latent responses" if data.get("ordered") else "responses"
    score = f"the geometric mean likelihood of the held-out {responses} under {density}"
    return (
        f"Models were scored by likelihood cross-validation (LCV; Knafl & Grey, 2007) in {design['folds']:,} "
        f"folds{given}, using {'the pairwise likelihood of the held-out cases' if design.get('pairwise') else score}."
    )


def matrix(result: Json) -> str:
    """What the factors were extracted from."""
    ordered = len(result["data"].get("ordered", ()))
    kind = "polychoric " if ordered == len(result["items"]) else "polychoric and polyserial " * bool(ordered)
    return f"the {kind}{result['matrix']} matrix"


def key(result: Json) -> str:
    """From the keys `scales` and `key_stated`."""
    items = dict.fromkeys(item for scale in result["scales"] for item in scale["reversed"])
    source = "as the key states" if result["key_stated"] else "by the signs of their loadings"
    return f"These items counted as reversed, {source}: {listing(items, 50)}." * bool(items)


def fault(result: Json) -> str:
    """What must go with every number of a faulty result."""
    if not result.get("converged", True):
        return "The estimation did not converge: do not use these numbers."
    return "" if result.get("admissible", True) else "The solution is inadmissible: some estimates are impossible."


METHOD_NAMES = {
    "ml": "maximum likelihood",
    "pc": "principal components",
    "pf": "one-step principal factors",
    "ipf": "iterated principal factors",
    "uls": "unweighted least squares",
    "alpha": "alpha factoring",
    "harris": "Harris components",
    "image": "image components",
}
"""Of extraction."""


def estimator_line(result: Json, more: str = "") -> str:
    reason = f", because {result['estimator_reason']}" if result["estimator_reason"] else ""
    return f"Estimator: {estimator_of(result).label}{more}{reason}."
