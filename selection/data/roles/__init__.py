"""Decide which columns are the target and the features, which are neither, and which rows are used."""
