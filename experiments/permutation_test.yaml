# Could the winner have done this well by chance? The whole selection is repeated on 999 shuffled targets.
defaults:
  - override /data: diabetes
  - override /families: [linear, ridge]

name: permutation_test
permutations: 999
