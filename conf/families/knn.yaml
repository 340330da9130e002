estimator:
  _target_:
    regression: sklearn.neighbors.KNeighborsRegressor
    classification: sklearn.neighbors.KNeighborsClassifier
grid:
  n_neighbors: [25, 15, 9, 5, 3, 1]
scale: true
