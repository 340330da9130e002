"""Findings → the result object, text, tables and plots."""
