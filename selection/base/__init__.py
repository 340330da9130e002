"""Small tools that every other part may use: errors, notices, limits, interrupts, paths, workers and progress."""
