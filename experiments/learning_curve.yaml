# A sweep: training error, CV error and bounds as the rows grow.
defaults:
  - override /data: two_classes
  - override /families: [logistic]

name: learning_curve
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data.rows: 50,200,1000,5000,20000
