"""Turn cells into numbers, dates and levels."""
