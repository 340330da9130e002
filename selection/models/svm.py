"""Support vector regression whose settings suit a target in any units."""

from typing import Any, Self

import numpy as np
from sklearn.svm import SVR


class ScaledSVR(SVR):
    """scikit-learn's SVR, fitted to the standardised target, so that `C` and `epsilon` are in its standard deviations.

    Examples
    --------
    >>> from selection.models.svm import ScaledSVR
    >>> model = ScaledSVR(kernel="linear", C=100, epsilon=0).fit([[0], [1], [2]], [0, 1000, 2000])
    >>> model.predict([[3]]).round(-1).tolist()
    [3000.0]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.centre_ = float(np.average(y, weights=sample_weight))
        centred = np.asarray(y) - self.centre_
        self.spread_ = float(np.sqrt(np.average(np.square(centred), weights=sample_weight))) or 1.0
        super().fit(X, centred / self.spread_, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.centre_ + self.spread_ * super().predict(X))
