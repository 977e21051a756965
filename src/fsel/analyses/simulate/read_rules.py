"""The [[rules]] of a study file, checked against one cell's candidates and estimator."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

from fsel.analyses.simulate.sections import Section
from fsel.analyses.simulate.study import BAYESIAN, LIKELIHOOD_CRITERIA
from fsel.comparison.criteria import CUTOFFS
from fsel.comparison.nesting import Relation
from fsel.comparison.rules import INDICES, SCALED, TESTS, Rule
from fsel.compiler.model import CompiledModel
from fsel.estimators.base import Estimator
from fsel.options.values import Bounds

_KEYS = {"threshold": ("cutoffs",), "best": ("digits", "ties")}
_EVERY = (*INDICES, *LIKELIHOOD_CRITERIA, *SCALED, *BAYESIAN, "ssp", *TESTS)
_WITH_CUTOFFS = ("pvalue", *CUTOFFS, *SCALED[1:], "ppp", *TESTS)


def read_rules(
    study: Section, candidates: Mapping[str, CompiledModel], relations: Sequence[Relation], estimator: Estimator
) -> tuple[Rule, ...]:
    """Without any, the best-fitting rule is applied to the usual indices."""
    if "rules" not in study:
        usual = ("cfi", "tli", "rmsea", "srmr", *LIKELIHOOD_CRITERIA[:3] * estimator.has_likelihood)
        return tuple(Rule("best", name, among) for among in _sets(study, candidates) for name in usual)
    rules: list[Rule] = []
    for section in study.sections("rules"):
        for rule in _rules(section, _sets(section if "among" in section else study, candidates), estimator):
            if rule.criterion.startswith("lrt"):
                _require_nested(section, rule.among, relations)
            rules.append(rule)
    return tuple(dict.fromkeys(rules))


def _rules(section: Section, sets: list[tuple[str, ...]], estimator: Estimator) -> Iterator[Rule]:
    kind = section.choice("rule", section.get("rule", str, ""), _KEYS)
    section.only(("rule", "criteria", "among", *_KEYS[kind]))
    criteria = [section.choice("criteria", name, _EVERY) for name in section.several("criteria", str)]
    if not criteria:
        raise section.error("criteria", "it is missing.", 'Name one or more, as in criteria = ["aic", "bic"].')
    for among, name in product(sets, criteria):
        if name not in _available(estimator):
            raise section.error("criteria", f"the estimator {estimator.name} does not give {name}.")
        if name in TESTS if kind == "best" else name not in _WITH_CUTOFFS:
            other = "threshold" if kind == "best" else "best"
            raise section.error("criteria", f"{name} does not suit this rule.", f'Use rule = "{other}".')
        if kind == "best":
            ties = section.choice("ties", section.get("ties", str, "keep"), ("keep", "simpler"))
            yield Rule(kind, name, among, None, section.get("digits", int, None, Bounds(0, 12)), ties)
        else:
            cutoffs = section.several("cutoffs", float) or [CUTOFFS.get(name.removesuffix("_scaled"), 0.05)]
            if not all(0 < cutoff < 1 for cutoff in cutoffs):
                raise section.error("cutoffs", "each must lie between 0 and 1.")
            yield from (Rule(kind, name, among, cutoff) for cutoff in cutoffs)


def _available(estimator: Estimator) -> tuple[str, ...]:
    scaled = (*SCALED, "lrt_scaled") * estimator.has_scaled_test
    likely = (*LIKELIHOOD_CRITERIA, *BAYESIAN, "ssp", "test") * estimator.has_likelihood
    return (*INDICES, *scaled, *likely, *("lrt", "lrt_per_df") * (not estimator.for_ordered))


def _sets(section: Section, candidates: Mapping[str, CompiledModel]) -> list[tuple[str, ...]]:
    sets = section.several("among", list) or [list(candidates)]
    for names in sets:
        for name in names:
            section.choice("among", name if isinstance(name, str) else repr(name), candidates)
        if not 0 < len(set(names)) == len(names):
            raise section.error("among", "a set is empty, or names a candidate twice.")
    return [tuple(names) for names in sets]


def _require_nested(section: Section, among: Sequence[str], relations: Sequence[Relation]) -> None:
    nested = {frozenset(relation[:2]) for relation in relations if relation.kind in ("nested", "boundary")}
    for one, other in combinations(among, 2):
        if {one, other} not in nested:
            cause = f"neither of {one} and {other} is nested in the other, so they have no likelihood-ratio test."
            raise section.error("criteria", cause, 'Name nested pairs with `among`, or use the criterion "test".')
