"""Linear models with an L1 penalty, solved exactly along a path of penalties.

| module                   | its job                                                      |
|--------------------------|--------------------------------------------------------------|
| `estimators`             | the regressor and the classifier                             |
| `likelihoods`, `penalty` | the loss and the penalty, whose sum is minimised             |
| `path`                   | falling penalties, each started from the last, and screening |
| `active_set`             | the solver for a quadratic loss at one penalty               |
"""

from selection.models.lasso.estimators import ElasticNetClassifier, ElasticNetRegressor

__all__ = ["ElasticNetClassifier", "ElasticNetRegressor"]
