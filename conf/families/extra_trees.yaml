estimator:
  _target_:
    regression: sklearn.ensemble.ExtraTreesRegressor
    classification: sklearn.ensemble.ExtraTreesClassifier
  n_estimators: 100
  max_features: 0.5
grid:
  min_samples_leaf: [3, 1]
scale: false
