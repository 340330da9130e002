"""A finished run in an MLflow store, found by its id, whose artifacts are read in place or downloaded on demand."""

import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from mlflow.utils.file_utils import local_file_uri_to_path

from selection.base.errors import SelectionError, listing, one_line
from selection.base.secrets import redact
from selection.core.result import FORMAT
from selection.tracking import names
from selection.tracking.artifact_places import after_move, is_folder
from selection.tracking.store import Store
from selection.tracking.stored import ESSENTIAL, StoredRun


class TrackedRun(StoredRun):
    """A finished run of ours. Any other MLflow run is refused."""

    def __init__(self, store: Store, run: Any) -> None:
        self.store, self.run = store, run
        self.name, self.store_file = run.info.run_name, store.location.file
        tags = run.data.tags
        if not (version := tags.get(names.FORMAT_TAG, "")).isdigit():
            if parent := tags.get(names.PARENT_TAG):
                raise SelectionError(f"Run {self.id} is one candidate of a larger run. Use its parent, {parent}.")
            raise SelectionError(f"Run {self.id} was not made by selection. Use the id that a selection run printed.")
        if int(version) > FORMAT:
            raise SelectionError(
                f"Run {self.id} has format {version}, newer than this version's {FORMAT}. Upgrade selection to open it."
            )
        if run.info.status != "FINISHED":
            why = f" {tags[names.ERROR_TAG]}" if names.ERROR_TAG in tags else ""
            raise SelectionError(f"Run {self.id} has not finished: it is {run.info.status}.{why} Use a finished run.")

    @property
    def id(self) -> str:
        return str(self.run.info.run_id)

    @classmethod
    def by_id(cls, store: Store, run_id: str) -> "TrackedRun":
        """Return the run with this id, or the only one whose id starts so."""
        assert run_id.isalnum()  # it goes into a query
        if len(run_id) < 32:
            run_id = _full_id(store, run_id)
        if run := store.run(run_id):
            return cls(store, run)
        raise SelectionError(f"There is no run {run_id} in {store.location}. Check the id, or set tracking.uri=…")

    @cached_property
    def _downloads(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="selection-")

    @cached_property
    def _folder(self) -> Path | None:
        """The artifacts' folder, if it is on this machine. Reading it is far quicker than a download."""
        uri = self.run.info.artifact_uri
        if self.store_file:  # a read-only store that has moved still names the old path
            uri = after_move(self.store_file, uri) or uri
        return folder if is_folder(uri) and (folder := Path(local_file_uri_to_path(uri))).is_dir() else None

    def artifact(self, name: str) -> Path:
        if self._folder and (self._folder / name).exists():
            return self._folder / name
        try:
            return Path(self.store.client.download_artifacts(self.id, name, self._downloads.name))
        except Exception as error:
            place = f"Its artifacts belong in {self.run.info.artifact_uri}."
            fix = "Keep mlruns/ beside mlflow.db." if self.store_file else place
            raise SelectionError(redact(f"Run {self.id} lacks its {name} ({one_line(error)}). {fix}")) from None

    def has(self, name: str) -> bool:
        return name in self._listed

    @cached_property
    def _listed(self) -> set[str]:
        with self.store.translating_errors("read"):
            if self._folder:
                return {path.name for path in self._folder.iterdir()}
            return {Path(each.path).name for each in self.store.client.list_artifacts(self.id)}

    def is_complete(self) -> bool:
        """Whether we can reach the artifacts that every run has."""
        try:
            return self._listed >= ESSENTIAL and bool(self.result)
        except Exception:
            return False


def _full_id(store: Store, prefix: str) -> str:
    """Return the one run id with this prefix. A child run's counts only if no other matches, to be refused later."""
    found = store.search([each.experiment_id for each in store.experiments()], f"attributes.run_id LIKE '{prefix}%'")
    ours = [run for run in found if names.FORMAT_TAG in run.data.tags]
    ids = [run.info.run_id for run in ours or found]
    if len(ids) > 1:
        raise SelectionError(f"{len(ids):,} run ids start with {prefix}: {listing(sorted(ids), 4)}. Give more of it.")
    if not ids:
        raise SelectionError(f"No run id in {store.location} starts with {prefix}. Check it, or set tracking.uri=…")
    return str(ids[0])
