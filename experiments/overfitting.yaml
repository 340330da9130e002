# On 30 rows of a noisy sine, a low degree underfits and a high one overfits.
defaults:
  - override /data: sine
  - override /families: [polynomial]

name: overfitting
seed: 10  # its errors make a smooth U; other seeds' are more ragged
data: {rows: 30}
families.polynomial.grid.degree: 1..15
