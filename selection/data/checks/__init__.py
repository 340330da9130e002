"""What a user must be told about a table that could be read."""
