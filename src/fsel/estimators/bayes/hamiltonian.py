"""Hamiltonian Monte Carlo (Neal 2011) on the likelihood with the factors integrated out, all chains as one batch.

The mass matrix starts as the information and is refined in warm-up. Paths have random lengths around a quarter
period of a normal posterior, and bounce off inequalities (Betancourt 2011).
"""

from typing import NamedTuple

import numpy as np

from fsel.algebra.linalg import Array, Mask
from fsel.diagnostics import EstimationError
from fsel.estimators.bayes.approximation import posterior_mode, refined_root
from fsel.estimators.bayes.target import Target

_ACCEPTANCE = 0.85
_DURATION = (1.0, 2.6)
_MOST_STEPS = 48
_WINDOWS = (0.15, 0.25, 0.4, 0.2)
"""Shares of the warm-up. The mass matrix is refined after each but the first and the last."""
_STUCK, _MOST_CUTS = 0.02, 5
"""A stretch with this share of divergent paths has met a narrow part that warm-up missed, and shortens the step."""
_DIVERGENT, _HOPELESS = 1000.0, 25.0


class Position(NamedTuple):
    """Of each chain: the first three as `Target.slope` gives them."""

    density: Array
    gradient: Array
    values: Array
    u: Array


class Hamiltonian:
    name = "hmc"
    warmup = 400

    def __init__(self, target: Target, chains: int, seeds: np.random.SeedSequence) -> None:
        self.target, self._random = target, np.random.default_rng(seeds)
        self._signs = np.ones((chains, target.space.size))
        """The mirror image at which each chain takes the prior."""
        self._flips = self._signs.copy()
        """A chain stands at u · flips, so that one mass matrix serves both modes of a weak marker."""
        self.step, self.divergent, self._cuts = target.space.size**-0.25, 0, 0
        with np.errstate(all="ignore"):
            mode = posterior_mode(target)
            if not np.isfinite(target.slope(mode[None])[0][0]):
                raise _no_start()
            self._root = target.normal_root(mode)
            self._weak = _weak_markers(target, mode)
            self._at = self._dispersed(mode, chains)

    def warm(self, count: int) -> None:
        for window, share in enumerate(_WINDOWS):
            length = round(share * count)
            draws, steps = np.empty((len(self._signs), length, len(self._root))), np.empty(length)
            for index in range(length):
                gain = 3 * (index + 5) ** -0.7
                self.step = min(1.2, self.step * np.exp(gain * (self._transition() - _ACCEPTANCE)))
                draws[:, index], steps[index] = self._at.u * self._turns(), self.step
            if length >= 20:
                self.step = float(np.exp(np.log(steps[length // 2 :]).mean()))
                self._signs = self._signs * self._turns()
                self._at = self._position(draws[:, -1].copy())
                self._root = refined_root(self._root, draws) if 0 < window < len(_WINDOWS) - 1 else self._root
        self.divergent = 0

    def draw(self, count: int) -> Array:
        """(chains, count, k), with signs aligned."""
        draws = np.empty((len(self._signs), count, len(self._root)))
        before = self.divergent
        for index in range(count):
            self._transition()
            draws[:, index] = self._at.u * self._flips
        if self.divergent - before > max(2, _STUCK * draws[..., 0].size) and self._cuts < _MOST_CUTS:
            self.step, self._cuts = 0.8 * self.step, self._cuts + 1
        x = self.target.unbounded.parameters(draws.reshape(-1, len(self._root)))
        return (x * self.target.mirrors.turns(x)).reshape(draws.shape)

    def place(self, x: Array) -> None:
        """Put the chains at the parameters x (chains, k)."""
        self._at = self._position(self.target.unbounded.coordinates(x) * self._flips)

    def _transition(self) -> float:
        """Move every chain once, and return the mean probability of acceptance."""
        random, start, space = self._random, self._at, self.target.space
        count = min(_MOST_STEPS, int(np.ceil(random.uniform(*_DURATION) / self.step)))
        step = self.step * random.uniform(0.6, 1.2, (len(start.u), 1))
        step *= np.where(random.random(step.shape) < 0.08, 0.3, 1.0)  # lets a chain out of a narrow part
        momentum = random.standard_normal(start.u.shape)
        with np.errstate(all="ignore"):
            end, final = self._leapfrog(momentum, step, count)
            gain = end.density - start.density - ((final**2).sum(1) - (momentum**2).sum(1)) / 2
            allowed = space.allows(end.values)
            self.divergent += int((allowed & ~(gain > -_DIVERGENT)).sum())
            chance = np.where(np.isfinite(gain), np.exp(np.minimum(gain, 0)), 0.0)
            rejected = (random.random(len(gain)) >= chance) | ~allowed
            self._move(end, rejected)
            self._reflect()
            self._flip()
        return float(chance.mean())

    def _move(self, end: Position, rejected: Mask) -> None:
        for new, old in zip(end, self._at, strict=True):
            new[rejected] = old[rejected]
        self._at = end

    def _leapfrog(self, momentum: Array, step: Array, count: int) -> tuple[Position, Array]:
        at = self._at
        momentum = momentum + step / 2 * (at.gradient @ self._root)
        for left in reversed(range(count)):
            at = self._position(at.u + step * (momentum @ self._root.T), density=not left)
            kicked = momentum + (step if left else step / 2) * (at.gradient @ self._root)
            if left and self.target.space.bounded:
                depth, normal = self._nearest_wall(at.u, at.values)
                bounced = momentum - 2 * normal * (normal * momentum).sum(1, keepdims=True)
                kicked = np.where(depth[:, None] < 0, bounced, kicked)
            momentum = kicked
        return at, momentum

    def _nearest_wall(self, u: Array, values: Array) -> tuple[Array, Array]:
        """The distance (b,) inside the most violated inequality, and its unit normal (b, k), both after whitening."""
        unbounded = self.target.unbounded
        margins, slopes = self.target.space.margins(values)
        chain, worst = np.arange(len(u)), margins.argmin(1)
        normal = (unbounded.pull(u * self._flips, self._parameters(u), slopes[chain, worst]) * self._flips) @ self._root
        length = np.linalg.norm(normal, axis=1)
        return margins[chain, worst] / length, normal / length[:, None]

    def _reflect(self) -> None:
        """Where the prior tells mirror images apart, a Gibbs step chooses between them."""
        prior, uneven = self.target.prior, self.target.mirrors.uneven
        if not len(uneven):
            return
        x, before = self._parameters(self._at.u), self._signs.copy()
        for signs in uneven:
            gain = prior.log_density(x * self._signs * signs) - prior.log_density(x * self._signs)
            self._signs[self._random.logistic(size=len(x)) < gain] *= signs
        if (self._signs != before).any():
            self._at = self._position(self._at.u)

    def _flip(self) -> None:
        """Propose to turn each factor with a weak marker against that marker. No path leads between the two modes."""
        for signs in self._weak:
            self._flips *= signs
            end = self._position(self._at.u.copy())
            accepted = self._random.logistic(size=len(end.u)) < end.density - self._at.density
            rejected = ~(accepted & self.target.space.allows(end.values))
            self._flips[rejected] *= signs
            self._move(end, rejected)

    def _dispersed(self, mode: Array, chains: int) -> Position:
        """Starts at twice the posterior's spread; a chain whose start is forbidden tries again, closer in."""
        u, pending = np.tile(mode, (chains, 1)), np.ones(chains, dtype=bool)
        for attempt in range(40):
            trial = mode + 2 * 0.8**attempt * self._random.standard_normal(u.shape) @ self._root.T
            for _ in range(50 * self.target.space.bounded):
                depth, normal = self._nearest_wall(trial, self.target.space.values(self._parameters(trial)))
                trial += (
                    np.where(depth < 0, 0.1 * 0.8**attempt - depth, 0.0)[:, None] * np.nan_to_num(normal) @ self._root.T
                )
            u[pending] = trial[pending]
            at = self._position(u)
            near = at.density > self.target.slope(mode[None])[0] - 10 * (len(mode) + 5)
            pending = ~(self.target.space.allows(at.values) & np.isfinite(at.density) & (near | (attempt > 10)))
            if not pending.any():
                return at
        raise _no_start()

    def _position(self, u: Array, density: bool = True) -> Position:
        with np.errstate(all="ignore"):
            height, gradient, values = self.target.slope(u * self._flips, self._signs, density)
        return Position(height, gradient * self._flips, values, u)

    def _parameters(self, u: Array) -> Array:
        return self.target.unbounded.parameters(u * self._flips)

    def _turns(self) -> Array:
        return self.target.mirrors.turns(self._parameters(self._at.u))


def _weak_markers(target: Target, mode: Array) -> list[Array]:
    """The signs (k,) that turn a factor but not its marker, wherever that costs little density at the mode."""
    rows = target.space.rows
    turns = [1.0 - 2 * np.isin(rows, g.rows[g.powers % 2 == 1]) for g in target.model.rescalings.scalings]
    densities = target.slope(mode * np.array([np.ones(len(rows)), *turns]))[0]
    return [signs for signs, density in zip(turns, densities[1:], strict=True) if density > densities[0] - _HOPELESS]


def _no_start() -> EstimationError:
    cause = "No values were found that obey the model's constraints with positive definite covariance matrices."
    return EstimationError("no-start", cause, "Check the fixed values, bounds and constraints.")
