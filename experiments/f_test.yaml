# With only 60 rows, how many of the features with the highest F does logistic regression need?
defaults:
  - override /data: breast_cancer
  - override /families: [logistic]
  - override /features: f_test

name: f_test
data: {rows: 60}
loss: log_loss
rule: one_se
