estimator:
  _target_:
    regression: sklearn.ensemble.GradientBoostingRegressor
    classification: sklearn.ensemble.GradientBoostingClassifier
  learning_rate: 0.06
  subsample: 0.6
  max_features: 0.3
  max_leaf_nodes: 16
  max_depth: null
  min_samples_leaf: 5
grid:
  n_estimators: [25, 50, 75, 100, 150, 200, 300, 400, 600]
scale: false
