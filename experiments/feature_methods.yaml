# A sweep: the feature methods on the same outer folds, so that they can be paired.
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /cv@outer: kfold

name: feature_methods
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      features: all,forward,backward,mutual_info
