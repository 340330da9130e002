# Which degree fits a noisy sine?
defaults:
  - override /data: sine
  - override /families: [polynomial]

name: polynomial_degree
