# Forward search that may drop a feature again, with test rows for an honest estimate.
defaults:
  - override /data: breast_cancer
  - override /families: [logistic]
  - override /features: forward

name: floating_search
loss: log_loss
families.logistic.grid.C: 1
features: {floating: true, max_features: 8}
test: {fraction: 0.25}
