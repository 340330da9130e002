"""Our own estimators."""
