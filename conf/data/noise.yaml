# 60 seeded rows of 2,000 columns that say nothing about two classes.
source: noise
