"""The Gibbs sampler of Lu, Chow and Loken (2017), with a sweep whose cost does not depend on n.

The conditionals need the scores only through their cross-products with themselves and with [1, Y]. So the
complete rows are replaced by a triangular root of their cross-products, and a Wishart draw stands for the rest.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fsel.algebra.linalg import Array, Index
from fsel.diagnostics import listing
from fsel.estimators.bayes.target import Target

if TYPE_CHECKING:
    from fsel.estimators.bayes.kernels import Conjugate, State

INCLUSION = 0.5


def obstacles(target: Target) -> list[str]:
    """The parts of the model that rule out the Gibbs sampler, in words. Empty if it applies."""
    model, table = target.model, target.model.table
    found = [f"{kind} ({listing(names, 4)})" for kind, names in _parts(target) if names]
    whole = {"several groups": table.groups > 1, "a covariance matrix as data": not target.rows}
    return found + [kind for kind, present in (whole | {"no factors": not model.layout.latent}).items() if present]


def _parts(target: Target) -> Iterator[tuple[str, list[str]]]:
    model, table = target.model, target.model.table
    factors = set(table.roles.latent)
    blocks = {place for wishart in target.prior.wisharts for place in wishart.places.ravel().tolist()}
    found: dict[str, list[str]] = {}
    for row, p in enumerate(table.cells):
        latent, present, variance = p.lhs in factors, p.free or p.value != 0, p.op == "~~" and p.lhs == p.rhs
        covariance = p.op == "~~" and not variance and (p.free or bool(p.value))
        among_factors = latent and p.rhs in factors
        faults = {
            "regressions": p.op == "~" and present,
            "higher-order loadings": p.op == "=~" and among_factors and present,
            "residual covariances": covariance and not among_factors,
            "constrained factor covariances": covariance
            and among_factors
            and target.space.parameter_of[0, row] not in blocks,
            "fixed variances": variance and p.value is not None,
            "fixed intercepts": p.op == "~1" and not latent and p.value is not None,
            "factor means": p.op == "~1" and latent and present,
            "equalities": p.free and table.ties[row] != row,
            "priors of their own": p.prior is not None,
        }
        for kind in (kind for kind, fault in faults.items() if fault):
            found.setdefault(kind, []).append(table.name(row))
    if "fixed variances" in found:
        found.pop("constrained factor covariances", None)
    yield from found.items()
    yield "constraints", [restriction.text for restriction in model.linear + model.restrictions]


class Gibbs:
    """Chains for a target without `obstacles`. With `search`, a loading marked ssp() may also be exactly 0."""

    name = "gibbs"
    warmup = 250

    def __init__(self, target: Target, chains: int, seeds: np.random.SeedSequence, search: bool = False) -> None:
        self._target = target
        self._p, self._q = target.model.layout.observed, target.model.layout.latent
        self._places = self._flat_places()
        self.candidates = candidates_of(target)[: None if search else 0]
        self._shift = self._flat()[0]
        self._views(self._shift)[0][:, -1] = target.units.centre[: self._p]
        self._model = self._conjugate()
        self._randoms = [np.random.default_rng(seed) for seed in seeds.spawn(chains)]
        stored = _stored_rows(target.rows[0] - target.units.centre[: self._p], self._q)
        self._chains = [self._chain(*stored, random) for random in self._randoms]

    def warm(self, count: int) -> None:
        self.run(1, count)

    def draw(self, count: int) -> Array:
        return self.run(count)[0]

    def run(self, count: int, thin: int = 1) -> tuple[Array, Array]:
        """Draws (chains, count, k), and each candidate's mean conditional probability over the `thin` sweeps."""
        from fsel.estimators.bayes.kernels import sweeps

        p, q = self._p, self._q
        draws = np.empty((len(self._chains), count, len(self._places)))
        chances = np.zeros((len(self._chains), count, len(self.candidates)))
        for random, (state, flat), own, chance in zip(self._randoms, self._chains, draws, chances, strict=True):
            shapes = (q, q), (q, p + 1), (q, state.table.shape[1]), (q + 1, q + 1 + p), (q + 3, q + 1), (q + 1 + p,)
            sweeps(
                random,
                self._model,
                state,
                tuple(np.zeros(shape) for shape in shapes),
                thin,
                flat,
                self._places,
                own,
                chance,
            )
        draws += self._shift[self._places]
        return draws, chances / max(1, thin)

    def place(self, chain: int, x: Array) -> None:
        """Put a chain at the parameters x (k,)."""
        state, flat = self._chains[chain]
        self._set(state, flat, x)

    def _set(self, state: "State", flat: Array, x: Array) -> None:
        flat[self._places] = x - self._shift[self._places]
        state.factor_covariance[:] = np.tril(state.factor_covariance) + np.tril(state.factor_covariance, -1).T
        state.factor_precision[:] = np.linalg.inv(state.factor_covariance)
        state.active[:] = (self._model.precision > 0) & ((self._model.candidate < 0) | (state.coefficients != 0))

    def _chain(self, table: Array, patterns: Index, hidden: int, random: np.random.Generator) -> tuple["State", Array]:
        """A chain whose start is several posterior SDs from the others."""
        from fsel.estimators.bayes.kernels import State

        target, (flat, (coefficients, residuals, covariance)) = self._target, self._flat()
        coefficients[:] = self._model.base
        products, active = table[self._q + 1 :] @ table[self._q + 1 :].T, np.zeros(coefficients.shape, dtype=bool)
        sizes = float(len(target.rows[0])), float(hidden)
        state = State(
            table.copy(), patterns, *sizes, products, coefficients, active, residuals, covariance, covariance.copy()
        )
        start = target.start.copy()
        start[self.candidates] *= random.random(len(self.candidates)) < random.random()
        self._set(state, flat, start)
        residuals *= np.exp(random.normal(0, 0.4, self._p))
        coefficients[:, :-1] *= np.exp(random.normal(0, 0.25, (self._p, self._q)) * active[:, :-1])
        state.factor_precision[...] *= np.exp(random.normal(0, 0.4))
        return state, flat

    def _conjugate(self) -> "Conjugate":
        from fsel.estimators.bayes.kernels import Conjugate

        target, prior, layout, q = self._target, self._target.prior, self._target.model.layout, self._q
        (means, (base, shape, _)), (weights, (precision, scale, factor_scale)) = self._flat(), self._flat()
        loadings = target.model.table.loadings
        loadings = loadings[layout.row[loadings] < self._p]
        base[layout.row[loadings], layout.column[loadings] - layout.manifest] = target.space.fixed[0, loadings]
        where = self._places[prior.normals.places]
        means[where], weights[where] = prior.normals.mean - self._shift[where], 1 / prior.normals.variance
        where = self._places[prior.gammas.places]
        means[where], weights[where] = prior.gammas.shape, prior.gammas.rate
        df, linked = 2 * np.diag(self._views(means)[2]), np.eye(q, dtype=bool)
        factor_scale *= 2  # the inverse gamma of a lone factor, as an inverse Wishart
        for wishart in prior.wisharts:
            own = layout.row[target.space.cells[np.diag(wishart.places)]] - layout.manifest
            df[own], factor_scale[np.ix_(own, own)], linked[np.ix_(own, own)] = wishart.df, wishart.scale, True
        candidate = np.full(base.shape, -1)
        candidate.flat[self._places[self.candidates]] = np.arange(len(self.candidates))
        chance = prior_inclusion(target)
        return Conjugate(
            base, precision, candidate, np.log(chance / (1 - chance)), shape, scale, linked, df, factor_scale
        )

    def _flat(self) -> tuple[Array, tuple[Array, Array, Array]]:
        flat = np.zeros(self._p * (self._q + 2) + self._q**2)
        return flat, self._views(flat)

    def _views(self, flat: Array) -> tuple[Array, Array, Array]:
        """The coefficients (p, q + 1), residual variances (p,) and factor covariances (q, q) in one vector."""
        p, q = self._p, self._q
        return flat[: p * (q + 1)].reshape(p, q + 1), flat[p * (q + 1) : p * (q + 2)], flat[p * (q + 2) :].reshape(q, q)

    def _flat_places(self) -> Index:
        space, layout, p, q = self._target.space, self._target.model.layout, self._p, self._q
        row, column = layout.row[space.cells], layout.column[space.cells]
        paths = row * (q + 1) + np.where(column == p, q, column - p - 1)
        among_factors = p * (q + 2) + (np.maximum(row, column) - p - 1) * q + np.minimum(row, column) - p - 1
        return np.where(row > p, among_factors, np.where(row == column, p * (q + 1) + row, paths))


def candidates_of(target: Target) -> Index:
    """The places of the loadings marked with ssp()."""
    return np.flatnonzero([target.model.table.parameters[row].candidate for row in target.space.rows])


def prior_inclusion(target: Target) -> Array:
    """Each candidate's prior probability."""
    default = target.settings.get("slab", "probability", INCLUSION)
    rows = target.space.rows[candidates_of(target)]
    return np.array([target.model.table.parameters[row].inclusion or default for row in rows], dtype=float)


def _stored_rows(rows: Array, factors: int) -> tuple[Array, Index, int]:
    """The table, missing values and hidden count of a `State`, from centred rows (n, p)."""
    rows = np.column_stack([np.ones(len(rows)), rows])
    complete = ~np.isnan(rows).any(1)
    hidden = int(complete.sum()) - rows.shape[1]
    if hidden > factors:
        rows = np.vstack([rows[~complete], np.linalg.qr(rows[complete], "r"), np.zeros((factors, rows.shape[1]))])
    table = np.ascontiguousarray(np.vstack([np.zeros((factors, len(rows))), np.nan_to_num(rows.T)]))
    return table, np.ascontiguousarray(np.argwhere(np.isnan(rows.T[1:]))), hidden if hidden > factors else 0
