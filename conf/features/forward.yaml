# Add the best feature at each step, up to max_features.
name: forward
