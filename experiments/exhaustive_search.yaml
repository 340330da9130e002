# Which of all 1,023 subsets is best, and how good is that choice on new rows?
defaults:
  - override /data: diabetes
  - override /families: [linear]
  - override /features: exhaustive
  - override /cv@outer: kfold

name: exhaustive_search
