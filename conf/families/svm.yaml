estimator:
  _target_: sklearn.svm.SVC
  kernel: rbf
  gamma: scale
  tol: 1.0e-6  # so that refitting reaches the labels that the kernel engine does
grid:
  C: [0.01, 0.1, 1, 10, 100]
scale: true
