"""Estimates of the winner's error on new rows, and the metrics and tests beside them."""
