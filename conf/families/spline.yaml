estimator:
  _target_:
    regression: selection.models.spline.SplineRegressor
    classification: selection.models.spline.SplineClassifier
  n_knots: 8
grid:
  alpha: log:1000..0.001:13
scale: false  # its basis follows each column's range
