"""Intervals and tests, as functions of plain arrays. They load none of the search's code."""
