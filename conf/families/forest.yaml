estimator:
  _target_:
    regression: sklearn.ensemble.RandomForestRegressor
    classification: sklearn.ensemble.RandomForestClassifier
  n_estimators: 100
grid:
  min_samples_leaf: [10, 3, 1]
scale: false
