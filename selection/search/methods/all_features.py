"""The feature method that selects nothing: every candidate gets all the features."""

from dataclasses import dataclass

from selection.core.result import PathStep
from selection.engines.base import Batch
from selection.search.methods.base import FeatureMethod, SearchSpace
from selection.search.scoring import Evaluator, Step


@dataclass
class AllFeatures(FeatureMethod):
    name = "all"
    adaptive = False

    def in_words(self) -> None:
        return None

    def sizes(self, least: int, most: int) -> list[int]:
        return [most]

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        return [evaluator.best_of(Batch([tuple(range(space.features))]))]

    def evaluations(self, space: SearchSpace) -> int:
        return 1

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        return []
