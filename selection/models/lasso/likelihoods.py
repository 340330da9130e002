"""The losses that an L1 penalty is added to: squared error, and log loss for two classes or many.

Each is a sum over rows. Margins (linear predictors) and targets are (outputs, rows): one output, or one for each of
three or more classes.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special


class Likelihood(ABC):
    is_quadratic = False

    def __init__(self, targets: np.ndarray, weights: np.ndarray) -> None:
        self.targets, self.weights = targets, weights

    @abstractmethod
    def null_margins(self) -> np.ndarray:
        """Return the best intercepts, (outputs,), of a model without columns."""

    @abstractmethod
    def mean(self, margins: np.ndarray) -> np.ndarray:
        """Return the expected targets: the inverse link of the margins."""

    @abstractmethod
    def value(self, margins: np.ndarray) -> float:
        """Return the loss."""

    @abstractmethod
    def hessian(self, mean: np.ndarray, design: np.ndarray, outputs: np.ndarray, first: int) -> np.ndarray:
        """Return the Hessian's rows from `first` on. Variable v multiplies `design[v]` in the margin `outputs[v]`."""

    def residual(self, mean: np.ndarray) -> np.ndarray:
        return np.asarray(self.weights * (self.targets - mean))


class Squared(Likelihood):
    is_quadratic = True

    def null_margins(self) -> np.ndarray:
        return np.asarray(self.targets.mean(axis=1))

    def mean(self, margins: np.ndarray) -> np.ndarray:
        return margins

    def value(self, margins: np.ndarray) -> float:
        return float(np.square(self.targets - margins).sum() / 2)

    def hessian(self, mean: np.ndarray, design: np.ndarray, outputs: np.ndarray, first: int) -> np.ndarray:
        return np.asarray(design[first:] @ design.T)


class Binomial(Likelihood):
    def null_margins(self) -> np.ndarray:
        return np.asarray(special.logit(self.targets @ self.weights / self.weights.sum()))

    def mean(self, margins: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-np.maximum(margins, -700)))

    def value(self, margins: np.ndarray) -> float:
        return float(np.logaddexp(0, margins * (1 - 2 * self.targets))[0] @ self.weights)

    def hessian(self, mean: np.ndarray, design: np.ndarray, outputs: np.ndarray, first: int) -> np.ndarray:
        curvature = self.weights * mean[0] * (1 - mean[0])
        if first:
            return np.asarray((design[first:] * curvature) @ design.T)
        scaled = design * np.sqrt(curvature)  # a product with its own transpose takes half the time
        return np.asarray(scaled @ scaled.T)


class Multinomial(Likelihood):
    """The softmax log loss. Adding one number to every margin changes nothing, so the last class has no intercept."""

    def null_margins(self) -> np.ndarray:
        totals = np.log(self.targets @ self.weights)
        return np.asarray(totals - totals[-1])

    def mean(self, margins: np.ndarray) -> np.ndarray:
        powers = np.exp(margins - margins.max(axis=0))
        return np.asarray(powers / powers.sum(axis=0))

    def value(self, margins: np.ndarray) -> float:
        return float(-(self.targets * special.log_softmax(margins, axis=0)).sum(axis=0) @ self.weights)

    def hessian(self, mean: np.ndarray, design: np.ndarray, outputs: np.ndarray, first: int) -> np.ndarray:
        roots = np.sqrt(self.weights)
        scaled = design * (mean * roots)[outputs]
        hessian = -(scaled[first:] @ scaled.T)
        for output in range(len(mean)):
            of_output = np.flatnonzero(outputs == output)
            new = of_output[of_output >= first]
            hessian[np.ix_(new - first, of_output)] += (scaled[new] * roots) @ design[of_output].T
        return np.asarray(hessian)


def for_numbers(y: np.ndarray) -> Likelihood:
    return Squared(y[None], np.ones(len(y)))


def for_classes(codes: np.ndarray, weights: np.ndarray) -> Likelihood:
    """Return the log loss for these `codes`, which number the classes that are present from 0."""
    targets = (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
    return Binomial(targets[1:], weights) if len(targets) == 2 else Multinomial(targets, weights)
