"""What the winner has learned: its coefficients, and which features matter."""
