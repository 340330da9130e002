estimator:
  _target_:
    regression: selection.models.lasso.ElasticNetRegressor
    classification: selection.models.lasso.ElasticNetClassifier
grid:
  strength: log:0.9..0.0009:31  # as a share of the penalty that leaves no feature
  l1_ratio: [0.9, 0.5, 0.1]
scale: true
