# Four families compete on the same folds.
defaults:
  - override /data: wine
  - override /families: [logistic, svm, knn, forest]

name: compare_families
