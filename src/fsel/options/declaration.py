"""`Option`, and the frozen records that hold options.

    class SplitOptions(Options):
        share: float = option("The share of rows to confirm on.", 0.5, bounds=SHARE)

A command's record inherits from the records of the options that it shares with others.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, dataclass_transform, get_args

from fsel.diagnostics import OptionError, did_you_mean
from fsel.diagnostics.phrases import words
from fsel.diagnostics.spelling import SWITCHES, VALUE_WORDS, flag
from fsel.options.values import Bounds, Unsuitable, checked_value

Words = Sequence[str]
"""A list, or text such as 'a,b,c'."""


class When(NamedTuple):
    """When an option applies. Otherwise giving it is refused, since no option is dropped in silence."""

    holds: Callable[[Any], object]
    """Of the whole record."""
    otherwise: str
    """Completes '--name has no effect'."""
    remedy: str = ""
    code: str = "ignored-option"


@dataclass(eq=False)
class Option:
    help: str
    default: Any = None
    metavar: str = ""
    choices: Collection[str] = ()
    bounds: Bounds | None = None
    hint: str = ""
    """The remedy for a value out of bounds."""
    when: When | None = None
    parse: Callable[[Any], Any] | None = None
    """Takes the place of the check by type, for a value that has several forms."""
    spelling: str = ""
    """On the command line, where that is not simply the name."""
    repeats: bool = False
    offered: str = "both"
    """both, python, command line, or neither for a setting that fsel works out itself."""
    name: str = ""
    annotation: Any = None

    def __set_name__(self, record: type, name: str) -> None:
        self.name, self.annotation = name, record.__annotations__[name]
        VALUE_WORDS.update(self.choices)
        if self.kind is bool:
            SWITCHES.add(name)

    def __get__(self, instance: object, record: type) -> Any:
        return self.default  # a value that was given stands in the instance, and hides this

    @cached_property
    def kind(self) -> Any:
        """The annotation, less None."""
        kinds = get_args(self.annotation) if isinstance(self.annotation, UnionType) else (self.annotation,)
        kinds = tuple(kind for kind in kinds if kind is not NoneType)
        return kinds[0] if len(kinds) == 1 else os.PathLike if os.PathLike[str] in kinds else Any

    @property
    def description(self) -> str:
        """The help, with the choices and the default."""
        choices = f" {'Any' if self.kind == Words else 'One'} of {', '.join(self.choices)}." if self.choices else ""
        shown = self.kind is not bool and self.default not in (None, ())
        default = ",".join(self.default) if isinstance(self.default, tuple) else self.default
        return self.help + choices + (f" By default {default}." if shown else "")

    def converted(self, value: Any) -> Any:
        try:
            if self.parse is not None:
                return self.parse(value)
            if self.kind == Words:
                return tuple(checked_value(word, str, choices=self.choices) for word in words(value))
            if self.kind is os.PathLike and not isinstance(value, str | os.PathLike):
                raise Unsuitable(f"takes the name of a file, not {value!r}")
            if self.kind not in (bool, int, float, str):
                return value
            value = value.lower() if self.choices and isinstance(value, str) else value
            return checked_value(value, self.kind, self.bounds, self.choices)
        except Unsuitable as error:
            raise OptionError("bad-option", f"{flag(self.name)} {error.fault}.", error.remedy or self.hint) from None


def option(help: str, default: Any = None, **details: Any) -> Any:
    """Declare a field of an `Options` record. The details are those of `Option`."""
    return Option(help, default, **details)


def switch(help: str, **details: Any) -> Any:
    return Option(help, False, **details)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Options:
    """A frozen record. Each value is checked when it is given, and `validate` checks them against each other."""

    declared: ClassVar[dict[str, Option]] = {}
    _left_out: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, without: Collection[str] = ()) -> None:
        """`without` names inherited options that this record does not offer. They keep their defaults."""
        records = [record for record in cls.__mro__ if issubclass(record, Options)]
        cls._left_out = frozenset(without).union(*(record._left_out for record in records[1:]))
        cls.declared = {}
        for name, field in (entry for record in records for entry in vars(record).items()):
            if isinstance(field, Option) and name not in cls._left_out:
                cls.declared.setdefault(name, field)

    def __init__(self, **given: Any) -> None:
        """None stands for an option left out."""
        vars(self).update(
            {name: self.declared[name].converted(value) for name, value in given.items() if value is not None}
        )

    @classmethod
    def refuse_unknown(cls, names: Iterable[str], caller: str, also: Collection[str] = ()) -> None:
        for name in names:
            if name not in also and (name not in cls.declared or cls.declared[name].offered == "neither"):
                known = [other for other, field in cls.declared.items() if field.offered in ("both", "python")]
                remedy = did_you_mean(name, known, f"Its options are {', '.join(sorted(known))}.")
                raise OptionError("unknown-option", f"{caller} has no option {flag(name)}.", remedy)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in self.declared}

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Options are frozen.")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(getattr(self, name) == getattr(other, name) for name in self.declared)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"

    def replace(self, **changes: Any) -> Self:
        changed = type(self)(**changes)
        vars(changed).update({name: value for name, value in self.given.items() if name not in changes})
        return changed

    def subset(self, record: type["Record"]) -> "Record":
        """Those of the options that another record declares too."""
        part = record()
        vars(part).update(
            {name: value for name, value in self.given.items() if record.declared.get(name) is self.declared[name]}
        )
        return part

    def over(self, implied: Mapping[str, Any]) -> Self:
        """With these values for the options that were left out. Those that the record lacks are passed over."""
        return self.replace(
            **{name: value for name, value in implied.items() if name in self.declared and name not in self.given}
        )

    def validate(self) -> None:
        """A record with rules of its own extends this."""
        for name, value in self.given.items():
            when = self.declared[name].when
            if when and value is not False and not (isinstance(value, tuple) and not value) and not when.holds(self):
                raise OptionError(when.code, f"{flag(name)} has no effect {when.otherwise}.", when.remedy)


Record = TypeVar("Record", bound=Options)
