"""A loss whose best constant is neither the mean nor the median."""

import numpy as np

from selection.core.losses.base import RowLoss


class Pinball(RowLoss):
    name = "toy_pinball"
    words = "pinball loss of the upper quartile"
    needs = "value"

    def per_row(self, y, predicted):
        return np.maximum(0.75 * (y - predicted), 0.25 * (predicted - y))

    def best_constant(self, y, classes, weights=None):
        return np.asarray(np.quantile(y, 0.75, weights=weights, method="inverted_cdf"))
