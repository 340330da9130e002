# Which features does least squares need, removing one at a time?
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: backward

name: backward_search
