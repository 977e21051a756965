"""The options that change which parameters a model has."""

import re
from collections.abc import Iterable
from typing import Any

from fsel.compiler.blocks import ROTATIONS
from fsel.compiler.key import Range, names_in_words, response_range
from fsel.diagnostics import ModelError, OptionError, did_you_mean
from fsel.diagnostics.phrases import words
from fsel.options.declaration import Options, When, Words, option, switch
from fsel.options.values import Bounds
from fsel.syntax.tree import Directive, Statement

FAMILIES = (
    "loadings",
    "intercepts",
    "means",
    "thresholds",
    "regressions",
    "residuals",
    "residual.covariances",
    "lv.variances",
    "lv.covariances",
)
"""What `group_equal` can hold equal."""


def _ordered(given: Any) -> tuple[str, ...]:
    names = ("all",) * given if isinstance(given, bool) else words(given)
    return () if names == ("none",) else names


class ItemOptions(Options):
    """What is known of the items' answers, with or without a model."""

    ordered: Words = option(
        "The ordinal items, as in a,b,c, or all. With none, no default treats any as ordinal.",
        (),
        parse=_ordered,
    )
    reverse: Words = option("The reversed items, as in a,b, or none. By default the loadings' signs tell.", ())
    range: Words = option("The lowest and highest possible answer, or any.", (), metavar="LOW,HIGH")

    @property
    def span(self) -> Range | None:
        return response_range(self.range)

    def validate(self) -> None:
        super().validate()
        response_range(self.range)


class ModelOptions(ItemOptions):
    std_lv: bool = switch("Fix factor variances at 1, not first loadings.")
    orthogonal: bool = switch("Fix factor covariances at 0.")
    meanstructure: bool = switch("Model the means.")
    growth: bool = switch("Fix the repeated measures' intercepts at 0, and free the growth factors' means.")
    random_x: bool = switch("Estimate the covariates' moments instead of fixing them.")
    parameterization: str | None = option(
        "What sets an ordered item's unit: its total SD (delta, the default) or its residual SD (theta).",
        choices=("delta", "theta"),
    )
    group_equal: Words = option("What to hold equal across groups.", (), choices=FAMILIES)
    group_partial: Words = option(
        "Exceptions to that, as in 'f=~x2,x3~1'.",
        (),
        when=When(lambda options: options.group_equal, "without --group-equal"),
    )
    rotation: str | None = option(
        "For efa() blocks. By default geomin, or target if each factor is written with its own items.",
        choices=ROTATIONS,
    )
    epsilon: float | None = option(
        "For geomin; 0.001 by default.",
        bounds=Bounds(1e-5, 10),
        when=When(
            lambda options: options.rotation in (None, "geomin"), "with any rotation but geomin", "Leave it out."
        ),
    )
    groups: int | None = option("None leaves the number to the model's c() modifiers.", offered="neither")
    thresholds: tuple[tuple[str, int], ...] = option("Each ordered item's number of thresholds.", (), offered="neither")
    unseen: tuple[tuple[int, str, str], ...] = option("As in `Dataset.unseen`.", (), offered="neither")

    def with_directives(self, statements: Iterable[Statement]) -> "ModelOptions":
        """These options, and those that the model's `# fsel:` comments set. A value given as an option wins."""
        chosen: dict[str, Any] = {}
        for directive in (statement for statement in statements if isinstance(statement, Directive)):
            name = directive.name
            if name not in DIRECTIVES:
                remedy = did_you_mean(name, DIRECTIVES, f"A model can set {', '.join(DIRECTIVES)}.")
                if "reverse" in chosen or "range" in chosen:
                    remedy = f"Commas separate options, so put only spaces within one, as in range = 1 6. {remedy}"
                raise ModelError("unknown-directive", f"{name!r} is not an option.", remedy, directive.span)
            if self.declared[name].kind is bool:
                if directive.words:
                    raise ModelError(
                        "unknown-directive", f"{name} takes no value.", "Naming it switches it on.", directive.span
                    )
                chosen[name] = True
            elif name == "ordered":
                chosen[name] = tuple(dict.fromkeys((*chosen.get(name, self.ordered), *(directive.words or ["all"]))))
            elif not getattr(self, name):
                chosen[name] = _setting(directive, chosen.get(name))
        return self.replace(**chosen) if chosen else self


def switched_on(options: ModelOptions) -> list[str]:
    return [name for name in ModelOptions.declared if getattr(options, name) is True]


DIRECTIVES = [
    name
    for name in ModelOptions.declared
    if name not in ("group_equal", "group_partial", "groups", "thresholds", "unseen")
]
"""What a `# fsel:` comment can set: all but what depends on the data."""


def _setting(directive: Directive, earlier: Any) -> Any:
    """Mentions of `reverse` add up."""
    name, text, kind = directive.name, " ".join(directive.words), ModelOptions.declared[directive.name].kind
    if name == "reverse":
        return (*(earlier or ()), *(names_in_words(directive.words) or ["none"]))
    try:
        value: Any = (directive.words or ("?",)) if kind == Words else kind(text)
        ModelOptions(**{name: value}).validate()
    except OptionError as error:
        code, cause, remedy, _ = error.diagnostic
        raise ModelError(code, re.sub(rf"^(--{name}|{name}=)", name, cause), remedy, directive.span) from None
    except ValueError:
        raise ModelError("bad-option", f"{name} takes a number.", "Write epsilon = 0.01.", directive.span) from None
    if earlier not in (None, value):
        raise ModelError("bad-option", f"The model sets {name} twice.", "Keep one.", directive.span)
    return value
