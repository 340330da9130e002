"""Text, tables and plots, from a stored result alone. Nothing here fits a model."""
