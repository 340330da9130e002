"""The report: one page, or files for a paper."""
