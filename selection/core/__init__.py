"""The objects that a search is made of: the feature table, folds, losses, model families, and the result's record."""
