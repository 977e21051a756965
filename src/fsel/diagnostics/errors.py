"""The exceptions by which fsel refuses input or withholds a result."""

from fsel.diagnostics.records import Diagnostic, Span


class FselError(Exception):
    """Base of every refusal. `diagnostic` holds its parts; `exit_status` is what the command returns."""

    exit_status = 2

    def __init__(self, code: str, cause: str, remedy: str = "", span: Span | None = None) -> None:
        self.diagnostic = Diagnostic(code, cause, remedy, span)
        super().__init__(*self.diagnostic)

    def __str__(self) -> str:
        return str(self.diagnostic)


class ModelError(FselError):
    """The model text cannot be read, or contradicts itself."""


class DataError(FselError):
    """The data cannot be read, or cannot serve this model."""


class OptionError(FselError):
    """An option is unknown, has a bad value, or would be ignored."""


class IdentificationError(FselError):
    """No data could determine the model's parameters."""

    exit_status = 3


class EstimationError(FselError):
    """Estimation gave nothing that can be trusted."""

    exit_status = 3


class FselWarning(UserWarning):
    """A result was produced, but something about it needs the user's attention."""
