estimator:
  _target_: sklearn.linear_model.Ridge
grid:
  alpha: [1000, 100, 10, 1, 0.1, 0.01]
scale: true
