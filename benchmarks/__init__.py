"""Benchmarks and measurements. RESULTS.md holds their figures."""
