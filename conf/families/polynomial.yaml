estimator:
  _target_: selection.PolynomialRegression
grid:
  degree: 1..10
scale: false  # its basis is scaled already
