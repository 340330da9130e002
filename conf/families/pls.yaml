estimator:
  _target_: selection.models.components.PLSRegressor
grid:
  n_components: 1..20  # more than the columns hold is least squares
scale: true
