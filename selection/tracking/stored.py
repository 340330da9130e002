"""A finished run, read back from its artifacts: its result, config, tables and model."""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd
import yaml

from selection.compat.stored_runs import lacks_predictions, residuals_from_losses, upgraded
from selection.config.yaml_file import SAFE_LOADER
from selection.core.result import Result
from selection.core.sampling import Draw
from selection.core.strategies import STRATEGIES
from selection.report.compare.runs import NamedResult
from selection.report.stored_tables import StoredTables
from selection.tracking import names

ESSENTIAL = {"result.json", "config.yaml", "reading.json", "splits.npz", "tables"}  # the artifacts of every run


class StoredRun(ABC):
    """A run in an MLflow store (`TrackedRun`), or in an exported file (`ExportedRun`)."""

    name: str
    store_file: Path | None = None  # the local file that holds it: a SQLite store, or the zip

    @property
    @abstractmethod
    def id(self) -> str: ...

    @abstractmethod
    def artifact(self, name: str) -> Path:
        """Return a local path to one of the run's files or folders, which is only to be read."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether the run has this file or folder at the top of its artifacts."""

    @cached_property
    def result(self) -> Result:
        return upgraded(self.result_as_stored, self.config)

    @cached_property
    def result_as_stored(self) -> Result:
        """The result without the fields that later formats added, which `result` fills in."""
        return cast(Result, json.loads(self.artifact("result.json").read_bytes()))

    @cached_property
    def named_result(self) -> NamedResult:
        return NamedResult(self.name, names.setting_params(self.config), self.result)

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
        return dict(yaml.load(self.artifact("config.yaml").read_bytes(), SAFE_LOADER))
