"""Linear models with an L1 penalty, solved exactly along a path of penalties.

| module                   | its job                                                      |
|--------------------------|--------------------------------------------------------------|
| `estimators`             | the regressor and the classifier, whose penalty is a share   |
| `likelihoods`, `penalty` | what is minimised                                            |
| `path`                   | falling penalties, each started from the last, and screening |
| `active_set`             | one penalised quadratic                                      |
"""

from selection.models.lasso.estimators import ElasticNetClassifier, ElasticNetRegressor

__all__ = ["ElasticNetClassifier", "ElasticNetRegressor"]
