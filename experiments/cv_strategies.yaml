# A sweep: how far do the strategy and the seed move the choice of degree?
defaults:
  - override /data: sine
  - override /families: [polynomial]

name: cv_strategies
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      cv: holdout,kfold,loo
      seed: 0,1,2
