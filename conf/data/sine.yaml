# 300 seeded rows of sin(2x) with noise.
source: sine
