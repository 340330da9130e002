# Rank features by their F statistic inside each fold; the sizes in k compete.
name: f_test
