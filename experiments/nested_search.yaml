# How good is forward search's winner really? Nested CV repeats the whole search.
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: forward
  - override /cv@outer: kfold

name: nested_search
outer:
  folds: 5
