"""Score subsets and grid points, and choose the winner."""

from selection.base.old_paths import Retired


def __getattr__(name: str) -> type:
    """A `SelectionCV` that was pickled in format 1 names these classes by this path."""
    if name in ("Candidate", "Path", "Selection"):
        return Retired
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
