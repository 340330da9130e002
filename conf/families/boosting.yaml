estimator:
  _target_:
    regression: sklearn.ensemble.HistGradientBoostingRegressor
    classification: sklearn.ensemble.HistGradientBoostingClassifier
  learning_rate: 0.1
  min_samples_leaf: 10
  max_features: 0.5
  early_stopping: false  # the folds choose the number of trees
grid:
  max_leaf_nodes: [4, 16]
  max_iter: [10, 20, 35, 50, 75, 100, 150, 200, 300, 400]
scale: false
impute: false
encode: false
