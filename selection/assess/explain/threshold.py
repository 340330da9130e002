"""The decision threshold of a winner that has one of its own, whether it was tuned or given."""

from sklearn.model_selection import TunedThresholdClassifierCV

from selection.assess.base import WithoutSearch
from selection.assess.scored_model import ScoredModel
from selection.core.pipelines import THRESHOLDED, last_step
from selection.core.result import Threshold


class DecisionThreshold(WithoutSearch):
    name = "threshold"
    uses_final_fit = True

    def applies(self, study: ScoredModel) -> bool:
        return isinstance(last_step(study.model), THRESHOLDED)

    def assess(self, study: ScoredModel) -> Threshold:
        model = last_step(study.model)
        of_probability = model.response_method != "decision_function" and hasattr(model, "predict_proba")
        if is_tuned := isinstance(model, TunedThresholdClassifierCV):
            value, label = model.best_threshold_, model._curve_scorer._get_pos_label()
        else:
            value, label = 0.5 * of_probability if model.threshold == "auto" else model.threshold, model.pos_label
        return {
            "value": float(value),
            "class": model.classes_[1] if label is None else label,
            "of": "probability" if of_probability else "score",
            "tuned": is_tuned,
        }
