# 8 draws from 54,000 settings of five parameters, each with every number of trees.
defaults:
  - override /data: diabetes
  - override /families: [boosting]

name: sampled_grid
cv: {folds: 5}
families:
  boosting:
    sample: 8
    grid:
      learning_rate: log:0.02..0.3:20
      max_leaf_nodes: 2..10
      min_samples_leaf: 5..50:5
      l2_regularization: log:0.01..100:10
      max_features: [0.3, 0.6, 1.0]
      max_iter: [25, 50, 100, 200]
