"""Score subsets and grid points, and choose the winner."""
