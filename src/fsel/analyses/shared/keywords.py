"""Keyword arguments to the option records of each layer."""

import numbers
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from fsel.compiler.options import SETTINGS, SWITCHES
from fsel.data.missing_codes import na_entries
from fsel.diagnostics import OptionError, did_you_mean
from fsel.diagnostics.phrases import words
from fsel.estimators.registry import ESTIMATORS

Record = TypeVar("Record")

MODEL_KEYWORDS = (*SWITCHES, "group_equal", "group_partial", "ordered", *SETTINGS)
ROW_KEYWORDS = ("where", "part", "split_seed", "split_share")
BOOTSTRAP_SAMPLES = (20, 100_000)


@dataclass(frozen=True)
class FitOptions:
    estimator: str | None = None
    """None is ml, or wlsmv if there are ordered items."""
    modindices: bool = False
    reliability: bool = False
    residuals: bool = False

    def __post_init__(self) -> None:
        choose("estimator", self.estimator or "ml", ESTIMATORS)
        if self.modindices and self.estimator == "uls":
            cause = "Modification indices are changes in χ², which ULS does not minimize."
            raise OptionError("ignored-option", cause, "Use --residuals, or another estimator.")


@dataclass(frozen=True)
class DrawOptions:
    bootstrap: int | None = None
    cutoffs: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        least, most = BOOTSTRAP_SAMPLES
        if self.bootstrap is None and not self.cutoffs and self.seed is not None:
            raise OptionError("ignored-option", "--seed has no use here: this fit draws nothing.", "Leave it out.")
        if self.bootstrap is not None and not least <= self.bootstrap <= most:
            raise OptionError("bad-option", f"--bootstrap takes from {least} to {most:,} samples.", "1,000 is usual.")


def keywords_of(*records: type) -> list[str]:
    return [field.name for record in records for field in fields(record)]


def refuse_unknown(options: Iterable[str], known: Collection[str], where: str) -> None:
    """No option is ever dropped: one that `where` has no use for is refused."""
    for name in options:
        if name not in known and not (name == "jobs" and "seed" in known):  # a cap on cores, which one core meets
            remedy = did_you_mean(name, known, f"Its options are {', '.join(sorted(known))}.")
            raise OptionError("unknown-option", f"{where} has no option {name} ({flag(name)}).", remedy)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """None stands for an option left out. Those that every command passes over are checked here."""
    if (jobs := options.get("jobs")) is not None and not _convert("jobs", jobs, int):
        raise OptionError("bad-option", "--jobs must be at least 1.")
    if not callable(options.get("progress") or callable):
        raise OptionError("bad-option", "progress takes a function of (task, done, total).")
    return {name: value for name, value in options.items() if value is not None}


def pick(record: type[Record], options: Mapping[str, Any]) -> Record:
    """A dataclass filled from those of the options that are its fields."""
    return record(**converted(record, options))


def converted(record: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are fields of a dataclass, each checked against its type. Lists may be given as 'a,b,c'."""
    types = {field.name: field.type for field in fields(record) if field.name in options}
    return {name: _convert(name, options[name], kind) for name, kind in types.items()}


def choose(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        remedy = did_you_mean(str(value), choices, f"Choose from {', '.join(choices)}.")
        raise OptionError("bad-option", f"{flag(name)} cannot be {value!r}.", remedy)


def seed_or_new(seed: int | None) -> int:
    """A result reports its seed, so one is drawn if none was given."""
    return secrets.randbelow(1_000_000) if seed is None else seed


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _convert(name: str, value: Any, kind: Any) -> Any:
    if name == "na":
        return na_entries(value)
    if name == "ordered" and isinstance(value, bool):
        return ("all",) * value
    if name == "reference" and isinstance(value, numbers.Real):
        return str(value).removesuffix(".0")
    if kind == tuple[str, ...]:
        return words(value)
    if kind is bool:
        valid, wanted = isinstance(value, numbers.Number | bool) and value in (0, 1), "True or False"
    elif kind in (int, int | None):
        valid, wanted = isinstance(value, numbers.Real) and 0 <= float(value) < 2**63 and value % 1 == 0, "a count"
        value = int(value) if valid else value
    elif kind in (float, float | None):
        valid, wanted = isinstance(value, numbers.Real), "a number"
    else:
        valid, wanted = kind not in (str, str | None) or isinstance(value, str), "text"
    if not valid:
        raise OptionError("bad-option", f"{flag(name)} takes {wanted}, not {value!r}.")
    return value.lower() if name in ("estimator", "missing") and isinstance(value, str) else value
