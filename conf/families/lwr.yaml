estimator:
  _target_: selection.LocallyWeightedRegression
grid:
  tau: [10, 3, 1, 0.5, 0.2, 0.1, 0.05]
scale: true  # so τ is in standard deviations
