# How many of the most informative features does logistic regression need?
defaults:
  - override /data: breast_cancer
  - override /families: [logistic]
  - override /features: mutual_info

name: mutual_info
