"""What a selection is made of: a table, folds, losses, families, and the result."""
