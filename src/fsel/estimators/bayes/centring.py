"""Sample an observed variable's mean in place of its intercept.

With a predictor far from 0, such as a year, an intercept is its variable's mean less a large product of paths,
and the posterior is a thin, curved ridge. The means have no such ridge.
"""

import numpy as np

from fsel.algebra.linalg import Array
from fsel.algebra.ram import PATH
from fsel.estimators.bayes.space import Space


class Centring:
    """What the paths carry into each mean. It does not depend on the intercepts that it shifts, so volumes are kept."""

    def __init__(self, space: Space, centre: Array) -> None:
        """`centre` (t,) holds the observed variables' means, and 0 for the rest."""
        self._layout = layout = space.model.layout
        self._places = np.flatnonzero(
            np.isin(space.cells, layout.intercepts) & (layout.row[space.cells] < layout.observed)
        )
        self._groups, self._variables = (
            space.rows[self._places] // len(layout.kind),
            layout.row[space.cells[self._places]],
        )
        shifted = np.isin(space.parameter_of, self._places)
        self._parameter = np.where(shifted | (layout.kind != PATH), -1, space.parameter_of)
        self._constant = np.where(shifted, 0.0, np.where(space.derived, space.anchor, space.fixed))
        self._latent = np.arange(layout.variables) >= layout.manifest
        self._known = np.where(np.arange(layout.variables) == layout.observed, 1.0, centre)
        self._depth = layout.latent if layout.depth is None else layout.depth

    def carried(self, x: Array) -> Array:
        """(b, k), 0 except at the intercepts."""
        paths, means = self._means(x)
        carried = np.zeros(x.shape)
        carried[:, self._places] = (paths @ means[..., self._layout.sources, None])[:, self._groups, self._variables, 0]
        return carried

    def pull(self, x: Array, gradient: Array) -> Array:
        """Gradients (b, k) with the intercepts held still, as gradients with the means held still."""
        layout, (paths, means) = self._layout, self._means(x)
        direct = np.zeros((len(gradient), *means.shape[1:]))
        direct[:, self._groups, self._variables] = -gradient[:, self._places]
        total = direct.copy()
        for _ in range(self._depth):
            onward = (total[..., None, :] @ paths)[..., 0, :] * self._latent[layout.sources]
            total[..., layout.sources] = direct[..., layout.sources] + onward
        moving, pulled = self._parameter >= 0, gradient.copy()
        np.add.at(pulled.T, self._parameter[moving], (total[..., layout.row] * means[..., layout.column])[:, moving].T)
        return pulled

    def _means(self, x: Array) -> tuple[Array, Array]:
        """The paths (b, g, t, sources), and the means (b, g, t) with the observed ones at the sample's."""
        paths = self._layout.path_matrix(np.where(self._parameter >= 0, x[:, self._parameter], self._constant))
        means = np.broadcast_to(self._known, paths.shape[:-1])
        for _ in range(self._depth):
            means = self._known + self._latent * (paths @ means[..., self._layout.sources, None])[..., 0]
        return paths, means
