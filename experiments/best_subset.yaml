# How many features does least squares need, if each fold finds its best subset of each size?
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: best_subset

name: best_subset
