# With only 80 rows, how many of the features with the highest F statistic does least squares need?
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: f_test

name: f_test
data: {rows: 80}
