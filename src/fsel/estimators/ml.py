"""Maximum likelihood (Jöreskog 1969), by full information if values are missing (Arbuckle 1996)."""

from fsel.estimators.base import Difference, Estimation, Estimator, scaled_difference


class MaximumLikelihood(Estimator):
    name = "ml"
    label = description = "maximum likelihood"
    is_plain_ml = True

    def difference_test(self, restricted: Estimation, general: Estimation) -> Difference:
        return scaled_difference(restricted, general, None, "lrt")
