"""Which model to believe, in a few sentences.

BIC leads, as it balances errors well (Lu, Chow and Loken 2017), and the valid test checks it.
Estimators without a likelihood are led by another criterion. Since no model is exactly true, a test counts only
where the difference that it finds is large enough to matter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.comparison.bootstrap import at_floor
from fsel.comparison.criteria import NEGLIGIBLE, best_fitting, passes, shortfall
from fsel.comparison.evidence import POSITIVE
from fsel.comparison.pairs import Pair
from fsel.diagnostics import listing
from fsel.diagnostics.phrases import label

_BARE_MENTION = 2.0
"""A difference in BIC below this is weak evidence (Kass and Raftery 1995)."""
_SUGGESTIVE = 0.2
"""A difference that would matter, with a p-value below this, leaves the choice open."""
_FEW_DF = 3
_CLOSE_RMSEA = 0.005
_INDICES = ("chisq", "cfi", "tli", "rmsea", "srmr")
_TESTS = {"bootstrap": "the bootstrap test", "vuong": "Vuong's test"}
_DIFFERENCES = {"lrt": "likelihood-ratio", "lrt-per-df": "likelihood-ratio", "difference": "χ² difference"}


class Verdict(NamedTuple):
    outcome: str
    """preferred, equivalent, too-close, split, none-fits or no-result"""
    models: list[str]
    """The model chosen, or those that remain in question."""
    text: str


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that a verdict on m models rests on."""

    names: Sequence[str]
    measures: Mapping[str, Array]
    """Each (m,)."""
    converged: Mask
    admissible: Mask
    poor: Mask
    """The models whose fit `fit_verdict` calls poor."""
    pairs: Sequence[Pair]
    best: Mapping[str, list[str]]
    cutoffs: Mapping[str, float]
    alpha: float
    bifactor: frozenset[str] = frozenset()
    higher_order: frozenset[str] = frozenset()
    leading: str = "bic"
    """The criterion that ranks the models."""
    n: float = 1.0
    """The mean size of a group."""


def verdict(evidence: Evidence) -> Verdict:
    if not evidence.converged.any():
        return Verdict("no-result", [], "No model converged, so none can be chosen.")
    return _Judge(evidence).verdict()


class _Judge:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        sound = evidence.converged & evidence.admissible
        pool = sound if sound.any() else evidence.converged
        ranked = evidence.measures[evidence.leading]
        behind = np.nan_to_num(shortfall(evidence.leading, ranked), nan=np.inf)
        self._behind = dict(zip(evidence.names, behind.tolist(), strict=True))
        self._npar = dict(zip(evidence.names, evidence.measures["npar"].tolist(), strict=True))
        self._pool = sorted(self._named(pool), key=self._behind.__getitem__)
        self._leader = (self._named(best_fitting(evidence.leading, np.where(pool, ranked, np.nan))) or self._pool)[0]
        if evidence.leading == "lcv":  # a lead within its error is none, and the simplest of those level stands first
            level = evidence.measures["lcv_percent_below_best"] <= evidence.measures["lcv_percent_se"]
            self._leader = min([self._leader, *self._named(level & pool)], key=self._npar.__getitem__)
        self._pairs = {
            other: pair
            for pair in evidence.pairs
            for own, other in (pair.relation[:2], pair.relation[1::-1])
            if own == self._leader
        }
        self._twins = [n for n in self._pool if n == self._leader or self._pairs[n].twins]
        self._rivals = [name for name in self._pool if name not in self._twins]

    def verdict(self) -> Verdict:
        outcome, models, text = self._choice
        evidence = self._evidence
        fitting = self._named(evidence.converged & ~evidence.poor)
        if fitting or np.isnan(evidence.measures["chisq"]).all():
            sentences = [text, *(self._misfit(fitting) if fitting else ())]
        else:
            outcome, models = "none-fits", []
            opening = "No candidate fits: each is rejected by its χ² test, and poor by the usual cut-offs."
            sentences = [opening, f"Among these poor models, {text[0].lower()}{text[1:]}"]
        sentences += self._probability()
        if (evidence.measures.get("ppp", np.ones(1)) < 0.05).all():
            sentences.append("Every model fails its posterior predictive check, so none reproduces the data.")
        return Verdict(outcome, models, " ".join([*sentences, *self._dissent(), *self._unsound()]))

    @cached_property
    def _choice(self) -> Verdict:
        leader, twins = self._leader, self._twins
        if opposed := [name for name in self._rivals if self._opposes(name)]:
            rival = opposed[0]
            text = f"The evidence is split between {leader} and {rival}. {self._grounds(rival)}"
            advice = f" Choose {leader} for parsimony, or {rival} if its further parameters matter in theory."
            return Verdict("split", [*twins, *opposed], text + advice * (self._npar[rival] > self._npar[leader]))
        if close := [name for name in self._rivals if self._close(name)]:
            text = f"It is too close to call between {listing([*twins, *close])}. {self._grounds(close[0])}"
            return Verdict("too-close", [*twins, *close], text)
        if improper := [name for name in self._evidence.names if name not in self._pool and self._would_matter(name)]:
            text = (
                f"No choice can be made between {listing([*twins, *improper])}. Of the usable "
                f"solutions {leader} leads, but only "
                f"because {listing(improper)} gave none, which can happen to a true model."
            )
            return Verdict("too-close", [*twins, *improper], text)
        grounds = f" {self._grounds(self._rivals[0])}" if self._rivals else ""
        if trivial := [name for name in self._rivals[1:] if self._pairs[name].favours(self._evidence.alpha) == name]:
            grounds += f" The tests also favour {listing(trivial)}, but by too little to matter."
        if len(twins) > 1:
            text = f"The models {listing(twins)} are equivalent: no data can separate them, so choose on theory."
            return Verdict("equivalent", twins, text + grounds)
        if not self._rivals:
            return Verdict(
                "preferred", twins, f"Only {leader} has a usable solution, and nothing speaks for the others."
            )
        return Verdict("preferred", twins, f"The evidence favours {leader}.{grounds}")

    def _gap(self, measure: str, rival: str) -> float:
        """The leader's value less the rival's; NaN if there is no such measure."""
        names, values = self._evidence.names, self._evidence.measures.get(measure)
        return np.nan if values is None else float(values[names.index(self._leader)] - values[names.index(rival)])

    def _opposes(self, rival: str) -> bool:
        pair = self._pairs[rival]
        tested = pair.favours(self._evidence.alpha) == rival and not (
            rival == pair.relation.general and self._trivial(pair)
        )
        return tested or self._gap("log_marginal", rival) < -POSITIVE

    def _trivial(self, pair: Pair) -> bool:
        return pair.size(self._evidence.n) <= NEGLIGIBLE

    def _suggestive(self, rival: str) -> bool:
        """Whether a larger model's gain would matter, and falls short of significance for want of power."""
        pair = self._pairs[rival]
        level = _SUGGESTIVE if pair.df_diff > _FEW_DF else self._evidence.alpha
        return rival == pair.relation.general and pair.pvalue < level and pair.size(self._evidence.n) > NEGLIGIBLE

    def _would_matter(self, rival: str) -> bool:
        """Of a rival that is inadmissible, or did not converge: whether the leader would have beaten it is open."""
        pair = self._pairs[rival]
        if pair.relation.contained and rival == pair.relation.general:
            return bool(np.isnan(pair.pvalue)) or self._suggestive(rival)
        return not pair.twins and self._behind[rival] < self._behind[self._leader] and not pair.relation.contained

    def _weak(self, rival: str) -> bool:
        evidence = self._evidence
        if evidence.leading == "lcv":
            error = evidence.measures["lcv_percent_se"][evidence.names.index(rival)]
            return bool(-self._gap("lcv_percent_below_best", rival) < 2 * error)
        return -self._gap(evidence.leading, rival) < (_CLOSE_RMSEA if evidence.leading == "rmsea" else _BARE_MENTION)

    def _close(self, rival: str) -> bool:
        pair, weak = self._pairs[rival], self._weak(rival)
        if self._suggestive(rival) or (rival == pair.relation.restricted and self._trivial(pair)):
            return True
        if pair.relation.contained and rival == pair.relation.general and not np.isnan(pair.pvalue):
            return False
        if pair.favours(self._evidence.alpha) == self._leader:
            return False
        undecided = not pair.relation.contained and not np.isnan(pair.pvalue)
        return weak or (undecided and self._npar[self._leader] >= self._npar[rival])

    def _grounds(self, rival: str) -> str:
        text, factor = self._tested(rival), self._gap("log_marginal", rival)
        if np.isnan(factor):
            return text
        ahead, behind = (self._leader, rival) if factor >= 0 else (rival, self._leader)
        strength = ("weak", "positive", "strong", "very strong")[
            int(np.searchsorted(np.log([3, 20, 150]), abs(factor)))
        ]
        return f"{text} The log Bayes factor for {ahead} over {behind} is {abs(factor):.1f}: {strength} evidence."

    def _probability(self) -> Iterator[str]:
        evidence = self._evidence
        if "probability" in evidence.measures:
            share = evidence.measures["probability"][evidence.names.index(self._leader)]
            amount = "over .99" if share > 0.99 else "under .01" if share < 0.01 else f"{share:.2f}".removeprefix("0")
            yield f"From equal prior odds, the posterior probability of {self._leader} is {amount}."

    def _margin(self, rival: str) -> str:
        leading = self._evidence.leading
        if leading == "lcv":
            return f"{abs(self._gap('lcv_percent_below_best', rival)):.2g}%"
        return f"{abs(self._gap(leading, rival)):.{3 if leading == 'rmsea' else 1}f}"

    def _tested(self, rival: str) -> str:
        pair, leader = self._pairs[rival], self._leader
        text = f"{label(self._evidence.leading)} puts {leader} ahead of {rival} by {self._margin(rival)}"
        if self._behind[rival] < self._behind[leader]:
            text = f"LCV cannot separate {leader} from {rival} (they are {self._margin(rival)} apart)"
        if np.isnan(pair.pvalue):
            return f"{text}."
        favoured, relation = pair.favours(self._evidence.alpha), pair.relation
        joint = "and" if favoured == leader else "but"
        if not relation.contained:
            tests = listing(_TESTS[name] for name in _TESTS if getattr(pair, name))
            finding = f"{favoured} is closer to the truth" if favoured else "neither is shown to be closer to the truth"
            return f"{text}, {joint} by {tests} {finding}{'' if pair.bootstrap else p_in_brackets(pair)}."
        finding = "rejects" if favoured == relation.general else "does not reject"
        test = _TESTS.get(pair.test or "", f"the {_DIFFERENCES.get(pair.test or '', 'scaled difference')} test")
        text = f"{text}, {joint} {test} {finding} {relation.restricted}{p_in_brackets(pair)}."
        if favoured == relation.general and self._trivial(pair):
            return f"{text} The difference is too small to matter (its RMSEA is {pair.size(self._evidence.n):.3f})."
        if favoured != relation.general and self._suggestive(rival):
            return f"{text} The difference would matter if it were real, and the sample is too small to tell."
        return text

    def _misfit(self, fitting: list[str]) -> Iterator[str]:
        evidence, place = self._evidence, self._evidence.names.index(self._leader)
        missed = [
            label(k) for k, cutoff in evidence.cutoffs.items() if not passes(k, evidence.measures[k], cutoff)[place]
        ]
        if missed:
            yield f"Note that {self._leader} misses the cut-off for {listing(missed)}."
        if self._leader not in fitting:
            yield f"Acceptable fit is reached only by {listing(fitting)}."

    def _dissent(self) -> Iterator[str]:
        """Where the criteria disagree, and what simulation studies found about that."""
        evidence, leader = self._evidence, self._leader
        against: dict[str, list[str]] = {}
        for criterion, winners in evidence.best.items():
            if winners and criterion != "chisq" and not set(winners) & set(self._twins):
                against.setdefault(winners[0], []).append(criterion)
        for name, criteria in against.items():
            yield f"By {listing(map(label, criteria))} the best is {name} instead."
        larger = [n for n, own in against.items() if self._npar[n] > self._npar[leader] and set(own) & set(_INDICES)]
        if larger:
            which = ", bifactor models above all" if evidence.bifactor & set(larger) else ""
            settled = self._choice.outcome == "split" or evidence.leading != "bic"
            advice = "" if settled else "; BIC balances errors better"
            yield f"Fit indices tend to favour the larger model{which}{advice}."
        if evidence.leading == "bic" and leader in evidence.higher_order and evidence.bifactor & set(self._rivals):
            yield "BIC often prefers a higher-order model even when a bifactor model is true."
        elif leader in evidence.bifactor and self._rivals:
            yield "A bifactor model can win by absorbing minor misfit, so check that its loadings make sense."

    def _unsound(self) -> Iterator[str]:
        evidence = self._evidence
        if failed := self._named(~evidence.converged):
            yield f"Not ranked, for want of convergence: {listing(failed)}."
        if improper := self._named(evidence.converged & ~evidence.admissible):
            if self._leader in improper:
                yield "No solution is admissible, so none should be reported as it stands."
            else:
                yield f"Passed over as inadmissible: {listing(improper)}."

    def _named(self, chosen: Mask) -> list[str]:
        return [name for name, taken in zip(self._evidence.names, chosen, strict=True) if taken]


def p_in_brackets(pair: Pair) -> str:
    if pair.bootstrap and at_floor(pair.pvalue, pair.bootstrap.samples):
        return f" (p ≤ {f'{max(pair.pvalue, 0.001):.3f}'.removeprefix('0')})"
    return " (p < .001)" if pair.pvalue < 0.001 else f" (p = {f'{pair.pvalue:.3f}'.removeprefix('0')})"
