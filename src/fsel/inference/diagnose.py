"""Say what is wrong with a single fit, and which parameters are involved."""

from collections.abc import Iterator

import numpy as np

from fsel.algebra.linalg import Array, Index, correlations, diagonal, null_space
from fsel.compiler.table import ParameterTable, formula_text
from fsel.diagnostics import Diagnostic, counted, listing
from fsel.engine.admissibility import TOLERANCE, relative_residuals
from fsel.engine.constrained import binding
from fsel.engine.loss import SINGLE_FIT
from fsel.engine.solution import Solution
from fsel.inference.errors import Estimates, information

_WEAKLY_DETERMINED = 1.0
"""A standardized value whose standard error passes this could be anything."""


def diagnose(solution: Solution, estimates: Estimates) -> Iterator[Diagnostic]:
    yield from _about_missing_values(solution)
    if not solution.converged[0]:
        yield _not_converged(solution, estimates)
        return
    if not solution.admissible[0]:
        yield from inadmissible_values(solution.model.table, solution.values[0])
    yield from _underidentified(solution, estimates)
    yield from _weak_markers(solution.model.table, estimates)
    yield from _binding_inequalities(solution)


def _about_missing_values(solution: Solution) -> Iterator[Diagnostic]:
    moments, names = solution.moments, solution.model.observed
    unasked = diagonal(moments.unseen[0])
    apart = (moments.unseen[0] & ~unasked[:, None] & ~unasked[..., None]).any(0)
    if items := [f"{names[item]} in group {group + 1}" for group, item in np.argwhere(unasked)]:
        cause = f"Nobody answered {listing(items, 5)}."
        yield Diagnostic("not-asked", cause, "Those parameters rest on the equalities across groups, and df are fewer.")
    if moments.patterns is None:  # polychoric correlations have their own note on pairs
        return
    if pairs := [f"{names[i]} with {names[j]}" for i, j in np.argwhere(np.triu(apart))]:
        cause = f"Some variables are never observed together: {listing(pairs, 5)}."
        yield Diagnostic("unseen-pair", cause, "Their covariances are left out of the degrees of freedom and SRMR.")
    if not moments.settled:
        cause = "The unrestricted means and covariances did not converge, so χ² and the fit indices are unreliable."
        yield Diagnostic("em-not-converged", cause, "Too few rows hold some set of variables: drop the sparsest.")


def _not_converged(solution: Solution, estimates: Estimates) -> Diagnostic:
    table = solution.model.table
    if np.isnan(solution.discrepancy[0]):
        cause = "Estimation could not start: no values were found at which the implied covariances are possible."
        return Diagnostic("not-converged", cause, "Check the fixed values and constraints, above all variances of 0.")
    if solution.model.restrictions:
        margins = solution.model.restriction_functions(solution.values[0])[0]
        pairs = zip(solution.model.restrictions, margins, strict=True)
        if broken := [r.text for r, margin in pairs if not (abs(margin) if r.equality else -margin) < 1e-5]:
            cause = f"Estimation did not converge: no values were found that satisfy {listing(broken)}."
            return Diagnostic("not-converged", cause, "Do the constraints contradict each other?")
    size = np.nan_to_num(np.abs(estimates.std[0, : len(table.parameters)]))
    rows = np.flatnonzero((size > 3) & [parameter.op != "~1" for parameter in table.parameters])
    drift = "grow without bound" if len(rows) else "do not settle"
    rows = rows if len(rows) else _flat_rows(solution, weakest=True)
    cause = f"Estimation did not converge from any start: {_names(table, rows)} {drift}. Do not report these numbers."
    remedy = (
        "Usually a factor is too weak, or has too few indicators, for these data. Drop it, or hold its loadings equal."
    )
    return Diagnostic("not-converged", cause, remedy)


def inadmissible_values(table: ParameterTable, values: Array) -> Iterator[Diagnostic]:
    """For values (g, c)."""
    names = list(table.position)
    for group, residuals in enumerate(relative_residuals(table.layout, values)):
        where = f" in group {group + 1}" if table.groups > 1 else ""
        variances = np.diag(residuals)
        for variable in np.flatnonzero(variances < -TOLERANCE):
            name = names[variable]
            yield _negative_variance(table, name, values[group, table.cell_of[name, "~~", name]], where)
        if turned := [names[item] for item in table.layout.ordered[values[group, table.layout.scales] < 0]]:
            cause = f"The scaling factor of {listing(turned)} is negative{where}, so the solution is inadmissible."
            yield Diagnostic("negative-scale", cause, "The thresholds are too alike to set the items' units.")
        own = np.flatnonzero(variances >= -TOLERANCE)
        block = correlations(residuals[np.ix_(own, own)] + TOLERANCE * np.eye(len(own)))
        beyond = np.argwhere(np.triu(np.abs(block) > 1 + TOLERANCE, 1))
        for i, j in beyond:
            formula = formula_text(names[own[i]], "~~", names[own[j]])
            cause = (
                f"The correlation {formula} is {block[i, j]:.3f}{where}, beyond ±1, so the solution is inadmissible."
            )
            remedy = "The data cannot tell the two apart: merge them, or let their matching indicators covary."
            yield Diagnostic("correlation-beyond-one", cause, remedy)
        weights = np.abs(null_space(block, 0)).max(1, initial=0)
        if weights.any() and not len(beyond):
            involved = listing(names[variable] for variable in own[weights > 0.2 * weights.max()])
            cause = f"The correlations among {involved}{where} cannot all hold, so the solution is inadmissible."
            yield Diagnostic("not-positive-definite", cause, "One is a combination of the others: merge or drop one.")


def _negative_variance(table: ParameterTable, name: str, value: float, where: str) -> Diagnostic:
    kind = "variance" if name in table.roles.exogenous_factors else "residual variance"
    cause = f"The {kind} of {name} is negative{where} ({formula_text(name, '~~', name)} = {value:.3g}), "
    cause += "so the solution is inadmissible (a Heywood case)."
    remedy = (
        "Usual causes: a factor with few indicators, a missing residual covariance or cross-loading, or a small sample."
    )
    if name in table.roles.latent:
        remedy = f"Usually {name} has no variance of its own beside the other factors: try the model without it."
    return Diagnostic("negative-variance", cause, remedy)


def _underidentified(solution: Solution, estimates: Estimates) -> Iterator[Diagnostic]:
    table = solution.model.table
    size = len(table.parameters)
    remedy = "Their identification rests on a loading or correlation near 0. Add indicators, or constrain them."
    if np.isnan(estimates.se[0, :size]).any():
        cause = (
            "The model is empirically under-identified: these data cannot tell apart "
            f"{_names(table, _flat_rows(solution))}, so there are no standard errors."
        )
        yield Diagnostic("underidentified", cause, remedy)
    elif rows := [
        r for r in np.flatnonzero(estimates.std_se[0, :size] > _WEAKLY_DETERMINED) if _bounded(table, int(r))
    ]:
        cause = (
            f"The model is close to empirically under-identified: the standardized {_names(table, np.array(rows))} "
            f"{'has a standard error' if len(rows) == 1 else 'have standard errors'} above {_WEAKLY_DETERMINED:g}."
        )
        yield Diagnostic("underidentified", cause, remedy)


def _bounded(table: ParameterTable, row: int) -> bool:
    return table.parameters[row].op in ("=~", "~", "~~")


def _flat_rows(solution: Solution, weakest: bool = False) -> Index:
    """The rows along which the likelihood is flat or, if `weakest` or none is, flattest."""
    matrix = np.nan_to_num(information(solution, SINGLE_FIT, solution.moments.patterns is not None and not weakest)[0])
    directions = null_space(matrix, 1e-9)
    if not directions.size:
        directions = np.linalg.eigh(correlations(matrix))[1][:, :1]
    weights = np.abs(directions).max(1, initial=0)
    return solution.model.map.basis[weights > 0.1 * weights.max(initial=0)]


def _weak_markers(table: ParameterTable, estimates: Estimates) -> Iterator[Diagnostic]:
    std, se = estimates.std[0], estimates.std_se[0]
    for row in np.flatnonzero(np.abs(std) < 2 * se):
        marker = table.parameters[row] if row < len(table.parameters) else None
        if marker is None or marker.op != "=~" or not marker.value:
            continue
        own = [r for r, p in enumerate(table.parameters) if (p.lhs, p.op, p.group) == (marker.lhs, "=~", marker.group)]
        best = max(own, key=lambda r: abs(std[r]))
        if table.parameters[best].free and abs(std[best]) > 3 * se[best]:
            cause = (
                f"{marker.rhs} sets the scale of {marker.lhs} but hardly loads on it ({std[row]:.2f} standardized), "
                "which makes the factor's unstandardized estimates and z tests unstable. The fit is not affected."
            )
            yield Diagnostic("weak-marker", cause, f"Put {table.parameters[best].rhs} first, or use --std-lv.")


def _binding_inequalities(solution: Solution) -> Iterator[Diagnostic]:
    model = solution.model
    if all(restriction.equality for restriction in model.restrictions):
        return
    scale = diagonal(information(solution, SINGLE_FIT, observed=False)) / solution.moments.n.sum()
    active = binding(solution.problem, model.map.coordinates(solution.values), SINGLE_FIT, scale)[0][0]
    if texts := [r.text for r, binds in zip(model.restrictions, active, strict=True) if binds and not r.equality]:
        cause = f"The estimates lie on the boundary of {counted(len(texts), 'constraint')}: {listing(texts)}."
        remedy = "Standard errors treat that as an equality; df do not, so the p-value of χ² is somewhat too small."
        yield Diagnostic("on-boundary", cause, remedy)


def _names(table: ParameterTable, rows: Index) -> str:
    return listing(table.name(row) for row in rows)
