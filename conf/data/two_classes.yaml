# 20,000 seeded rows from a logistic model on 3 of 5 columns.
source: two_classes
