"""One reader for each file format. A reader finds the cells, and `parsing/` decides what they mean."""
