"""What can be said of a run's winner: its bounds, and its margins."""
