"""The columns of a table of estimates."""

from typing import Any

import numpy as np
from scipy import special

from fsel.algebra.normal import Z_95
from fsel.compiler.table import ParameterTable
from fsel.inference.errors import Estimates
from fsel.syntax.printer import expression_text


def naming_columns(table: ParameterTable) -> dict[str, list[Any]]:
    """What names each parameter, and then each defined parameter."""
    rows = [(*p[:4], p.label, p.free) for p in table.parameters]
    rows += [(d.name, ":=", expression_text(d.expression), 0, d.name, False) for d in table.definitions]
    return dict(zip(("lhs", "op", "rhs", "group", "label", "free"), map(list, zip(*rows, strict=True)), strict=True))


def estimate_columns(estimates: Estimates) -> dict[str, Any]:
    """Wald tests and 95% intervals. The members of a batch follow one another."""
    est, se, std, std_se = (array.ravel() for array in estimates)
    z = est / np.where(se > 0, se, np.nan)
    return {
        "est": est,
        "se": se,
        "z": z,
        "pvalue": 2 * special.ndtr(-np.abs(z)),
        "ci_lower": est - Z_95 * se,
        "ci_upper": est + Z_95 * se,
        "std_all": std,
        "std_se": std_se,
        "std_ci_lower": std - Z_95 * std_se,
        "std_ci_upper": std + Z_95 * std_se,
    }
