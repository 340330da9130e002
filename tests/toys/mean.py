"""An engine that models none of its estimator's options."""

import numpy as np
from sklearn.dummy import DummyRegressor

from selection.engines.base import Engine


class Mean(Engine):
    name = "toy_mean"
    serves = (DummyRegressor,)
    unsafe_because = "nothing"

    def predict(self, batch, out):
        self.by_fold(self._fold, batch, out, self.problem.n_jobs)

    def _fold(self, fold, encoded, batch, wanted):
        return np.full((*wanted.shape, len(encoded.test)), encoded.y.mean()), wanted
