# For least squares: each fold's subset of least training error for each size; the sizes compete.
name: best_subset
