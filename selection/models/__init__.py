"""The scikit-learn estimators that this package defines, their solvers, and the wrappers of a final model."""
