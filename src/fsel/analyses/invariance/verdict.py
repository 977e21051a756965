"""How far invariance goes, and what that allows, in a few sentences."""

from collections.abc import Iterator, Sequence

from fsel.analyses.invariance.sequence import CFI_DROP, Partial, StepSequence, TestedStep, reached
from fsel.comparison.verdict import Verdict, p_in_brackets
from fsel.compiler.table import formula_text
from fsel.diagnostics import listing

_ALLOWS = {
    "thresholds": "the items' categories mean the same, but the factors' units may differ",
    "metric": "factor variances, covariances and regressions can be compared across groups, but not means",
    "scalar": "factor means can be compared across groups",
    "strict": "factor means can be compared across groups, and the items are equally precise",
}


def verdict(sequence: StepSequence, partial: Sequence[Partial], poor: bool) -> Verdict:
    """The outcome is invariant, partial, not-invariant or no-result. The model is the last step to hold as given."""
    if not sequence.fits["configural"].solution.converged[0]:
        return Verdict("no-result", [], "The configural model did not converge, so no step can be judged.")
    whole, freed = reached(sequence.tested_steps), reached([own.tested for own in partial])
    helped = bool(freed and freed.freed != sequence.exempt)
    sentences = ["The configural model already fits poorly, so all that follows is in doubt."] * poor
    if whole:
        exempt = f", apart from {_named(sequence.exempt)}" if sequence.exempt else ""
        sentences.append(
            _standing(f"{_title(whole.step)} invariance", sequence.tested_steps, whole, exempt, allows=not helped)
        )
    else:
        sentences.append("No step beyond the configural one is shown to hold.")
    broken = next((tested for tested in sequence.tested_steps if tested.pair.df_diff and not tested.holds), None)
    if broken:
        sentences += _failure(sequence, broken)
    if freed and helped:
        found = _named([key for key in freed.freed if key not in sequence.exempt])
        standing = _standing(f"partial {_title(freed.step)} invariance", [own.tested for own in partial], freed)
        sentences += [
            f"With {found} free, {standing[0].lower()}{standing[1:]}",
            "The data chose what to free, so confirm it in another sample.",
        ]
    elif broken and broken.holds is False and partial:
        sentences.append("Freeing single parameters does not repair it while enough stay equal to link the groups.")
    sentences += _caveats(sequence, freed or whole)
    outcome = "partial" if helped else "no-result" if broken and broken.holds is None else "not-invariant"
    return Verdict(outcome if broken else "invariant", [whole.step if whole else "configural"], " ".join(sentences))


def _standing(name: str, steps: Sequence[TestedStep], last: TestedStep, apart: str = "", allows: bool = True) -> str:
    """That a level holds, or only that nothing speaks against it."""
    passed = [tested for tested in steps[: [each.step for each in steps].index(last.step) + 1] if tested.holds]
    if all(tested.shown for tested in passed):
        return f"{name.capitalize()} holds{apart}{f': {_ALLOWS[last.step]}' * allows}."
    widest = max(passed, key=lambda tested: tested.size[1])
    return (
        f"There is no evidence against {name}{apart}, but these samples do not show it: the misfit "
        f"that the {_title(widest.step)} "
        f"step adds could be an RMSEA of {widest.size[1]:.2f}.{f' If it holds, {_ALLOWS[last.step]}.' * allows}"
    )


def _failure(sequence: StepSequence, tested: TestedStep) -> Iterator[str]:
    if tested.holds is None:
        yield f"The {_title(tested.step)} step cannot be judged. {tested.pair.note}".strip()
        return
    change = tested.change("cfi")
    grounds = p_in_brackets(tested.pair) if sequence.rule == "test" else f" (CFI falls by {-change:.3f})"
    small = f", though CFI falls by no more than {CFI_DROP:g}" if change >= -CFI_DROP else ""
    yield f"The {_title(tested.step)} step fails{grounds}{small}."
    if clear := [test.key for test in sequence.score_tests(tested) if test.pvalue_adjusted < sequence.alpha]:
        yield f"Score tests point to {_named(clear)}."


def _caveats(sequence: StepSequence, last: TestedStep | None) -> Iterator[str]:
    if empty := [_title(tested.step) for tested in sequence.tested_steps if not tested.pair.df_diff]:
        yield f"With these items the {listing(empty)} step adds no restriction, and so has no test of its own."
    if last and not last.fit.solution.admissible[0]:
        yield f"The {_title(last.step)} solution is inadmissible, and should not be reported as it stands."


def _title(step: str) -> str:
    return step.removesuffix("s")


def _named(keys: Sequence[tuple[str, str, str]]) -> str:
    return listing([formula_text(*key) for key in keys], 12)
