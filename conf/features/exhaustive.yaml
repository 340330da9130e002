# Score every subset, up to max_features.
name: exhaustive
