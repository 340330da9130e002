"""What a command carries out: one run, a sweep, a replay or a comparison."""
