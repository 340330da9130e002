"""Score subsets of the features and grid points by cross-validation, and choose the winner."""

from selection.compat import old_paths

__getattr__ = old_paths.retired_from_search
