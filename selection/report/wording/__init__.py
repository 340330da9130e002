"""Numbers, models and findings in words, for every kind of output."""
