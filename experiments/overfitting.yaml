# On 30 rows of a noisy sine, a low degree underfits and a high one overfits.
defaults:
  - override /data: sine
  - override /families: [polynomial]

name: overfitting
seed: 10  # at this seed, the error falls steadily to one clear best degree
data: {rows: 30}
families.polynomial.grid.degree: 1..15
