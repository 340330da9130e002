"""Read a finished run back from an MLflow store: its result, config, tables and other artifacts."""

import json
import re
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd
import yaml
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from selection.base.errors import SelectionError, listing, one_line
from selection.base.secrets import redact
from selection.compat.stored_runs import lacks_predictions, residuals_from_losses, upgraded
from selection.core.result import FORMAT, Result
from selection.core.sampling import Draw
from selection.core.strategies import STRATEGIES
from selection.report.compare.ranking import NamedResult
from selection.report.stored_tables import StoredTables
from selection.tracking import names
from selection.tracking.artifact_places import after_move
from selection.tracking.store import Store

_ESSENTIAL = {"result.json", "config.yaml", "reading.json", "splits.npz", "tables"}


class StoredRun:
    """A finished run of ours, whose artifacts are downloaded on demand. Any other MLflow run is refused."""

    def __init__(self, store: Store, run: Any) -> None:
        self.store, self.run = store, run
        self.id = str(run.info.run_id)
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

    @classmethod
    def by_id(cls, store: Store, run_id: str) -> "StoredRun":
        """Return the run with this id, or the only one whose id starts so."""
        run_id = run_id.strip().lower()
        if not re.fullmatch("[0-9a-f]{1,32}", run_id):
            raise SelectionError(
                f"{run_id!r} is not a run id. Give the one that the run printed, or its first few characters."
            )
        if len(run_id) < 32:
            run_id = _full_id(store, run_id)
        with store.translating_errors("read"):
            try:
                return cls(store, store.client.get_run(run_id))
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
        raise SelectionError(f"There is no run {run_id} in {store.location}. Check the id, or set tracking.uri=…")

    @cached_property
    def _downloads(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="selection-")

    @cached_property
    def _moved_to(self) -> str | None:
        """Where the artifacts are now, if the store has moved but still names the old path, as a read-only one does."""
        file = self.store.location.file
        return after_move(file, self.run.info.artifact_uri) if file else None

    def artifact(self, name: str) -> Path:
        try:
            if self._moved_to:
                return Path(download_artifacts(f"{self._moved_to}/{name}", dst_path=self._downloads.name))
            return Path(self.store.client.download_artifacts(self.id, name, self._downloads.name))
        except Exception as error:
            place = f"Its artifacts belong in {self.run.info.artifact_uri}."
            fix = "Keep mlruns/ beside mlflow.db." if self.store.location.file else place
            raise SelectionError(redact(f"Run {self.id} lacks its {name} ({one_line(error)}). {fix}")) from None

    def is_complete(self) -> bool:
        """Whether we can reach the artifacts that every run has."""
        try:
            return {each.path for each in self.store.client.list_artifacts(self.id)} >= _ESSENTIAL and bool(self.result)
        except Exception:
            return False

    @cached_property
    def result(self) -> Result:
        return upgraded(self.result_as_stored, self.config)

    @cached_property
    def result_as_stored(self) -> Result:
        """The result without the fields that later formats added, which `result` fills in."""
        return cast(Result, json.loads(self.artifact("result.json").read_bytes()))

    @property
    def named_result(self) -> NamedResult:
        return NamedResult(self.run.info.run_name, names.setting_params(self.config), self.result)

    def tables(self) -> StoredTables:
        return StoredTables(self.artifact("tables"), self.config["tracking"]["plots"])

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.artifact(f"tables/{name}.parquet"))

    def residuals(self) -> pd.DataFrame:
        """Return a regression's held-out residuals, each with its row and its `level`: CV, outer folds or test."""
        if lacks_predictions(self.result):
            return residuals_from_losses(self.table("held_out"), self.result["loss"])
        table = self.table("predictions")
        row = table["row"].where(table["level"] != "test", table["file_row"])  # a test row has no position
        return table.assign(row=row, residual=table["y"] - table["prediction"])

    @property
    def is_time_ordered(self) -> bool:
        chosen = [self.config[section]["name"] for section in ("cv", "outer")]
        return bool(self.config["data"]["time"]) or any(STRATEGIES[name].time_ordered for name in chosen if name)

    @cached_property
    def reading(self) -> dict[str, Any]:
        """How the run read its data: the columns' schema, and the working and store folders at the time."""
        return dict(json.loads(self.artifact("reading.json").read_bytes()))

    @property
    def draws(self) -> dict[str, list[Draw]] | None:
        """The grid points that were drawn for each sampled family, or None if there is none."""
        is_sampled = any(family.get("sample") for family in self.config["families"].values())
        return json.loads(self.artifact("draws.json").read_bytes()) if is_sampled else None

    @cached_property
    def config(self) -> dict[str, Any]:
        """The run's config, read as plain YAML: `${…}` in it is text."""
        return dict(yaml.safe_load(self.artifact("config.yaml").read_bytes()))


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
