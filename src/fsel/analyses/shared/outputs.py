"""The files that a call is asked to write, checked before its work begins."""

from collections.abc import Callable

from fsel.analyses.shared.keywords import flag
from fsel.diagnostics.ledger import PathLike, claim_output
from fsel.io.files import check_target


def claim(option: str, path: PathLike | None, check: Callable[[PathLike], object] = check_target) -> None:
    """`check` refuses a name that does not suit what is to be written. None is no file."""
    if path is not None:
        check(path)
        claim_output(path, flag(option))
