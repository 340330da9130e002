"""One reader for each file format. A reader finds the cells, and does not say what they mean."""
