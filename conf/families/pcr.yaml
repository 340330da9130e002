estimator:
  _target_: selection.models.components.PCRRegressor
grid:
  n_components: [1..20, 25..50:5]  # more than the columns hold is least squares
scale: true
