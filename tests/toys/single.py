"""A feature method that does not say whether it looks at held-out rows."""

from dataclasses import dataclass

from selection.base.section import Count, config_key
from selection.engines.base import Batch
from selection.search.methods.base import FeatureMethod


@dataclass
class BestSingle(FeatureMethod):
    name = "toy_single"

    stride: int = config_key(Count, 1)

    def sizes(self, least, most):
        return [1]

    def walk(self, evaluator, space):
        return [evaluator.best_of(Batch([(feature,) for feature in range(0, space.features, self.stride)]))]

    def evaluations(self, space):
        return len(range(0, space.features, self.stride))
