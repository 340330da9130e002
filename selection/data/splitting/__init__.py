"""Divide a run's rows into test rows and folds."""
