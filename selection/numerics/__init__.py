"""Compiled inner loops. Importing any of them imports numba."""
