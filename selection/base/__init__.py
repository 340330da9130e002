"""Errors, notices, limits and workers: what every part may use."""
