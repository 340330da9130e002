"""Notices about data that could be read, but perhaps not as the user meant."""
