"""Options that belong to no one layer."""

import secrets
from functools import cached_property
from typing import Any

from fsel.diagnostics import Progress
from fsel.options.declaration import Options, option
from fsel.options.values import Bounds, Unsuitable


def _function(value: Any) -> Any:
    if not callable(value):
        raise Unsuitable("takes a function of (task, done, total)")
    return value


class LongWork(Options):
    progress: Progress | None = option(
        "Called with (task, done, total) during long work.", parse=_function, offered="python"
    )

    def __getstate__(self) -> dict[str, Any]:
        """A result keeps its options, and must pickle even if the function does not."""
        return {name: value for name, value in vars(self).items() if name != "progress"}


class RandomWork(LongWork):
    seed: int | None = option(
        "The seed for random numbers. One is drawn and reported if it is left out.", bounds=Bounds(0)
    )
    jobs: int | None = option("The most cores to use. Results do not depend on it.", bounds=Bounds(1, 1024))

    @cached_property
    def seed_in_use(self) -> int:
        return secrets.randbelow(1_000_000) if self.seed is None else self.seed
