"""What the user says about priors: the sections of a priors file, and the text inside prior("...")."""

import math
import numbers
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, cholesky
from fsel.compiler.table import Parameter, formula_text
from fsel.diagnostics import ModelError, OptionError, did_you_mean

SECTIONS = {
    "loadings": ("mean", "variance"),
    "regressions": ("mean", "variance"),
    "intercepts": ("mean", "variance"),
    "residuals": ("shape", "scale"),
    "factors": ("df", "scale"),
    "slab": ("variance", "probability"),
}
_LARGEST = 1e60
_CALL = re.compile(r"([a-z_]+)\(([^,()]+),([^,()]+)\)(\[[a-z]+\])?")
_POWERS = {"invgamma": -1.0, "gamma[prec]": -1.0, "gamma[var]": 1.0, "gamma[sd]": 0.5}
_FORMS = {
    "path": (("normal",), "normal(mean, sd)"),
    "covariance": (("normal", "beta"), "normal(mean, sd), or beta(a, b) for the correlation stretched to (-1, 1)"),
    "variance": (tuple(_POWERS), "invgamma(shape, scale), or gamma(shape, rate) followed by [sd], [var] or [prec]"),
}


@dataclass(frozen=True, eq=False)
class PriorSettings:
    """The values given, in the data's own units. Whatever is absent follows the data's scale."""

    given: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    source: str = ""
    """How reports name the origin of `given`."""
    loading_width: float = 1.0
    """Multiplies the SD of every loading's prior."""

    def get(self, section: str, key: str, default: Any) -> Any:
        return self.given.get(section, {}).get(key, default)


class OwnPrior(NamedTuple):
    """One parameter's prior: normal(mean, sd), beta(a, b), or gamma(shape, rate) on a power of a variance."""

    family: str
    first: float
    second: float
    power: float = 1.0


def checked_settings(sections: Mapping[str, Any], source: str = "priors") -> PriorSettings:
    """From a mapping shaped like the priors file."""
    for name, section in sections.items():
        if name not in SECTIONS or not isinstance(section, Mapping):
            remedy = f"The sections are {', '.join(f'[{known}]' for known in SECTIONS)}."
            raise OptionError("bad-priors", f"{source}: {name} is not a section of priors.", remedy)
        for key in section:
            if key not in SECTIONS[name]:
                remedy = did_you_mean(str(key), SECTIONS[name], f"It takes {' and '.join(SECTIONS[name])}.")
                raise OptionError("bad-priors", f"{source}: [{name}] has no setting {key}.", remedy)
    given = {name: {key: _value(source, name, key, own[key]) for key in own} for name, own in sections.items()}
    return PriorSettings(given, source)


def own_prior(parameter: Parameter) -> OwnPrior:
    """Read the text of prior(), which must suit the kind of parameter."""
    kind = "path" if parameter.op != "~~" else "variance" if parameter.lhs == parameter.rhs else "covariance"
    families, forms = _FORMS[kind]
    if call := _CALL.fullmatch("".join(str(parameter.prior).lower().split())):
        name, first, second = call[1].replace("_", "") + (call[4] or ""), _float(call[2]), _float(call[3])
        if name in families and _positive(second) and (abs(first) < _LARGEST if name == "normal" else _positive(first)):
            return OwnPrior("gamma", first, second, _POWERS[name]) if name in _POWERS else OwnPrior(name, first, second)
    cause = f"{parameter.prior!r} is not a prior for {formula_text(*parameter[:3])}."
    raise ModelError("bad-prior", cause, f"Write {forms}. All but a mean must be above 0.", parameter.span)


def _value(source: str, section: str, key: str, value: Any) -> float | Array:
    where = f"{source}: {key} in [{section}]"
    if (section, key) == ("factors", "scale") and isinstance(value, list | tuple | np.ndarray):
        return _scale_matrix(where, value)
    number = _float(value) if isinstance(value, numbers.Real) and not isinstance(value, bool) else math.nan
    if key == "probability":
        valid, wanted = 0 < number < 1, "a number between 0 and 1"
    else:
        valid, wanted = (abs(number) < _LARGEST, "a number") if key == "mean" else (_positive(number), "above 0")
    if not valid:
        raise OptionError("bad-priors", f"{where} must be {wanted}, not {value!r}.")
    return number


def _scale_matrix(where: str, rows: Any) -> Array:
    try:
        matrix = np.array(rows, dtype=float)
    except (TypeError, ValueError, OverflowError):
        matrix = np.empty(0)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0 and (np.abs(matrix) < _LARGEST).all()
    if not (square and np.allclose(matrix, matrix.T, atol=0) and np.isfinite(cholesky(matrix)[1])):
        cause = f"{where} must be a number or a symmetric, positive definite matrix."
        raise OptionError("bad-priors", cause, "Write one list for each row: [[3.0, 0.9], [0.9, 3.0]].")
    return matrix


def _positive(number: float) -> bool:
    return 1 / _LARGEST < number < _LARGEST


def _float(value: Any) -> float:
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan
