estimator:
  _target_:
    regression: selection.models.svm.ScaledSVR
    classification: sklearn.svm.SVC
  kernel: rbf
  gamma: scale
grid:
  C: [0.01, 0.1, 1, 10, 100]
scale: true
