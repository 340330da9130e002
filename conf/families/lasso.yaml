estimator:
  _target_:
    regression: selection.models.lasso.ElasticNetRegressor
    classification: selection.models.lasso.ElasticNetClassifier
  l1_ratio: 1
grid:
  strength: log:0.9..0.0009:31  # as a share of the penalty that leaves no feature
scale: true
