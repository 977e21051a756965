"""The options that change which parameters a model has."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from fsel.compiler.blocks import ROTATIONS
from fsel.compiler.key import Range, names_in_words, response_range
from fsel.diagnostics import ModelError, OptionError, did_you_mean
from fsel.syntax.tree import Directive, Statement

SWITCHES = ("std_lv", "orthogonal", "meanstructure", "growth", "random_x")
SETTINGS = ("reverse", "range", "rotation", "epsilon")
"""These take words. One that is given as an option wins over the model's own."""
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


@dataclass(frozen=True)
class ModelOptions:
    std_lv: bool = False
    orthogonal: bool = False
    meanstructure: bool = False
    growth: bool = False
    random_x: bool = False
    """Estimate the moments of exogenous observed covariates instead of fixing them at their sample values."""
    groups: int | None = None
    """None leaves the number to the model's c() modifiers."""
    group_equal: tuple[str, ...] = ()
    group_partial: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    """The ordered items, or "all" for every observed variable but the covariates."""
    thresholds: tuple[tuple[str, int], ...] = ()
    """Each ordered item and its number of thresholds, once the data have told."""
    unseen: tuple[tuple[int, str, str], ...] = ()
    """The moments that the data lack, as (group from 0, variable, variable)."""
    reverse: tuple[str, ...] = ()
    """The reversed items, or "none". Left empty, the signs of the loadings tell."""
    range: tuple[str, ...] = ()
    """The lowest and the highest possible response."""
    rotation: str | None = None
    """Of exploratory blocks. None is geomin, or target where the factors are written with items of their own."""
    epsilon: float | None = None
    """For geomin."""

    def __post_init__(self) -> None:
        response_range(self.range)
        if self.rotation not in (None, *ROTATIONS):
            remedy = did_you_mean(str(self.rotation), ROTATIONS, f"Choose from {', '.join(ROTATIONS)}.")
            raise OptionError("bad-option", f"The rotation of a block cannot be {self.rotation!r}.", remedy)
        if self.epsilon is not None and self.rotation not in (None, "geomin"):
            raise OptionError("ignored-option", f"--epsilon is for geomin, not {self.rotation}.", "Leave it out.")
        if self.epsilon is not None and not 1e-5 <= self.epsilon <= 10:
            raise OptionError("bad-option", "Geomin's epsilon is a number from 0.00001 to 10.", "0.001 is the default.")
        for family in self.group_equal:
            if family not in FAMILIES:
                remedy = did_you_mean(family, FAMILIES, f"Choose from {', '.join(FAMILIES)}.")
                raise OptionError("bad-option", f"--group-equal does not know {family!r}.", remedy)
        if self.group_partial and not self.group_equal:
            raise OptionError("ignored-option", "--group-partial has no effect without --group-equal.")

    @property
    def span(self) -> Range | None:
        return response_range(self.range)

    def with_directives(self, statements: Iterable[Statement]) -> "ModelOptions":
        """These options, and those that the model's `# fsel:` comments switch on."""
        chosen: dict[str, Any] = {}
        for directive in statements:
            if not isinstance(directive, Directive):
                continue
            if directive.name == "ordered":
                items = (*chosen.get("ordered", self.ordered), *(directive.words or ["all"]))
                chosen["ordered"] = tuple(dict.fromkeys(items))
                continue
            if directive.name in SETTINGS:
                chosen |= {} if getattr(self, directive.name) else _setting(directive, chosen.get(directive.name))
                continue
            if directive.name not in SWITCHES:
                known = (*SWITCHES, "ordered", *SETTINGS)
                remedy = did_you_mean(directive.name, known, f"A model can set {', '.join(known)}.")
                if "reverse" in chosen or "range" in chosen:
                    remedy = f"Commas separate options, so put only spaces within one, as in range = 1 6. {remedy}"
                raise ModelError("unknown-directive", f"{directive.name!r} is not an option.", remedy, directive.span)
            if directive.words:
                cause = f"{directive.name} takes no value."
                raise ModelError("unknown-directive", cause, "Naming it switches it on.", directive.span)
            chosen[directive.name] = True
        return replace(self, **chosen) if chosen else self


def _setting(directive: Directive, earlier: Any) -> dict[str, Any]:
    """Mentions of `reverse` add up."""
    name, text = directive.name, " ".join(directive.words)
    value: Any = directive.words
    try:
        if name == "reverse":
            return {name: (*(earlier or ()), *(names_in_words(directive.words) or ["none"]))}
        if name != "range":
            value = float(text) if name == "epsilon" else text
        value = value or ("",)
        ModelOptions(**{name: value})
    except OptionError as error:
        raise ModelError(*error.diagnostic._replace(span=directive.span)) from None
    except ValueError:
        raise ModelError("bad-option", f"{name} takes a number.", "Write epsilon = 0.01.", directive.span) from None
    if earlier not in (None, value):
        raise ModelError("bad-option", f"The model sets {name} twice.", "Keep one.", directive.span)
    return {name: value}
