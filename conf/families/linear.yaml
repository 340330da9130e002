estimator:
  _target_: sklearn.linear_model.LinearRegression
scale: true  # unscaled, LinearRegression silently drops small singular values
