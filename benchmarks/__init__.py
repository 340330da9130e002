"""Measurements behind docs/performance.md and docs/estimates.md. Run them with `python -m`."""
