"""Facts about the config's top-level keys, for modules that need them without importing the schema."""

from typing import Any

from selection.base.errors import SelectionError

# The Hydra group that fills each section.
GROUPS = {"data": "data", "families": "families", "features": "features", "cv": "cv", "outer": "cv@outer"}

# Keys that say how a run is carried out and shown, and cannot change a number.
INCIDENTAL = ("n_jobs", "timeout", "dask", "tracking", "format", "verbose", "dry_run", "resume")

DELTA = 0.05  # the default of `bounds.delta`, and of a comparison's tests


def check_single(group: str, option: Any) -> None:
    """Refuse a list of options for any group but `families`. Hydra would silently merge them."""
    if isinstance(option, list) and group != "families":
        each = ",".join(map(str, option))
        raise SelectionError(f"{group} takes one option, not a list. For one run of each, use -m {group}={each}")
