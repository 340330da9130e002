"""Open an MLflow store, or reuse an open one. MLflow is imported only once the store is known to answer."""

from functools import lru_cache
from typing import TYPE_CHECKING

from selection.tracking import quieten_mlflow
from selection.tracking.faults import probe
from selection.tracking.location import Location

if TYPE_CHECKING:
    from selection.tracking.store import Store


def open_store(uri: str | None, create: bool = True) -> "Store":
    quieten_mlflow()
    location = Location.of(uri)
    probe(location)  # before the slow import
    if location.file and not location.file.exists():
        _opened.cache_clear()
    return _opened(location, create)


@lru_cache(maxsize=4)
def _opened(location: Location, create: bool) -> "Store":
    from selection.tracking.store import Store

    return Store(location, create)
