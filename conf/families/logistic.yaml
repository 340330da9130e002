estimator:
  _target_: sklearn.linear_model.LogisticRegression
  solver: newton-cg  # lbfgs stops about 1e-5 short of the solution, whatever tol is
  tol: 1.0e-10
  max_iter: 1000
grid:
  C: [0.01, 0.1, 1, 10, 100]
scale: true
