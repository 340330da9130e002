# Which features does least squares need, adding one at a time?
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: forward

name: forward_search
