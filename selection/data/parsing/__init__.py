"""Turn cells into numbers, dates and the levels of categories. `reader.py` is the way in."""
