"""Create, log to and search the experiments and runs of an MLflow store."""

import getpass
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from selection.base.errors import SelectionError, notice
from selection.base.interrupts import interrupts_held
from selection.base.secrets import redact
from selection.core.result import FORMAT
from selection.report.text import SHORT_ID
from selection.tracking import names, pages, schema
from selection.tracking.artifact_places import OWN_PREFIX, after_move, as_uri, follow_move, is_folder, repoint
from selection.tracking.faults import explained
from selection.tracking.location import Location
from selection.tracking.processes import this_process
from selection.tracking.record import Start

_LOCK_WAIT = 120  # seconds, in which a crowd of jobs on a fresh store all get their turn
_POOL_VARIABLE = "MLFLOW_SQLALCHEMYSTORE_POOLCLASS"


class Store:
    """An open store. A missing SQLite file is created, if `create` allows it."""

    def __init__(self, location: Location, create: bool = True) -> None:
        self.location, file = location, location.file
        self.has_logged_models = True  # until a server older than MLflow 3 says otherwise
        if file and not create and not file.exists():
            raise SelectionError(
                f"There is no store at {file}. Go to the project's folder, or name its store with tracking.uri=…"
            )
        with self.translating_errors("opened"):
            if file and not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                with self.lock():
                    if not file.exists():
                        _create(file)
            self.uri = self._in_current_schema(create).uri  # for MLflow
            self.client = MlflowClient(self.uri)
            if file and schema.is_writable(file) and self._has_moved(file):
                follow_move(location)

    def _in_current_schema(self, create: bool) -> Location:
        """Return where MLflow can open the store without migrating it: where it is, or a copy if it is read-only."""
        location = self.location
        if not location.is_database or schema.is_current(location, may_be_empty=create):
            return location
        if not schema.is_writable(file := schema.own_file(location)):
            return schema.read_only_copy(file)
        with self.lock():
            if not schema.is_current(location, may_be_empty=create):  # another job may have migrated it meanwhile
                schema.migrate(file)
        return location

    def _has_moved(self, file: Path) -> bool:
        """Whether any of our experiments or runs names the folder where its artifacts were before the store moved."""
        experiments = self._all_pages(self.client.search_experiments, ViewType.ALL)
        moved = [each for each in experiments if after_move(file, each.artifact_location)]
        if not moved or any(OWN_PREFIX in each.artifact_location for each in moved):
            return bool(moved)
        ids = [each.experiment_id for each in moved]  # someone else's, which stay as they are
        ours = self._all_pages(self.client.search_runs, ids, names.OUR_RUNS, ViewType.ALL)
        return any(after_move(file, run.info.artifact_uri) for run in ours)

    @contextmanager
    def translating_errors(self, verb: str) -> Iterator[None]:
        """Reword any error as "the store could not be `verb`". On SQLite, also put off Ctrl-C until the block ends."""
        try:
            with interrupts_held() if self.location.file else nullcontext():
                yield
        except SelectionError:
            raise
        except Exception as error:
            message = f"The tracking store at {self.location} could not be {verb}: {explained(error)}"
            raise SelectionError(redact(message)) from None

    def experiment(self, name: str, artifacts: str | None = None) -> str:
        """Return the id of the experiment of this name. If it is new, create it with its artifacts in `artifacts`."""
        with self.translating_errors("written"), self.lock():
            if (found := self.client.get_experiment_by_name(name)) is None:
                root = as_uri(artifacts) if artifacts else self._default_artifacts()
                place = root and f"{root}/{OWN_PREFIX}{uuid.uuid4().hex[:8]}"
                with suppress(MlflowException):  # another job may have just made it on a server
                    return str(self.client.create_experiment(name, artifact_location=place))
                if (found := self.client.get_experiment_by_name(name)) is None:
                    return str(self.client.create_experiment(name, artifact_location=place))
        if found.lifecycle_stage != "active":
            raise SelectionError(f"The experiment {name!r} was deleted. Restore it in MLflow, or set another name=…")
        return str(found.experiment_id)

    def _default_artifacts(self) -> str | None:
        """Return the `mlruns` folder for a database's artifacts; or None for a server, which has its own."""
        folder = self.location.file.parent if self.location.file else Path()
        return as_uri(str(folder / "mlruns")) if self.location.is_database else None

    def start(self, experiment: str, start: Start) -> str:
        tags = {names.FORMAT_TAG: str(FORMAT), **start["tags"], names.PROCESS_TAG: this_process(), **origin_tags()}
        run_id, name = "", start["name"]
        try:
            with self.translating_errors("written"):
                info = self.client.create_run(experiment, run_name=name, tags=tags).info
                run_id = str(info.run_id)
                if root := self._separate_artifacts(info.artifact_uri, start.get("artifacts")):
                    repoint(self.location, "runs", run_id, f"{root}/{run_id}/artifacts")
                if start.get("is_named_by_id"):  # a table shows only the start of a name
                    self.client.update_run(run_id, name=f"{run_id[:SHORT_ID]} {name}"[: names.LONGEST_NAME])
                self.log(run_id, params=start["params"])
        except KeyboardInterrupt:
            self.abandon(run_id, "KILLED", "Interrupted.")
            raise
        return run_id

    def _separate_artifacts(self, inherited: str, artifacts: str | None) -> str | None:
        """Return the folder for a new run's artifacts, or None if the path `inherited` from its experiment is used."""
        if artifacts:
            root = as_uri(artifacts)
        elif self.location.is_database and not self.location.file and is_folder(inherited):
            root = str(self._default_artifacts())
            notice(
                f"This store holds no artifacts, so they go to {Path('mlruns').resolve()}, which its other users "
                "may not reach. Name a folder or bucket that all share with tracking.artifacts=…"
            )
        else:
            return None
        experiment_place = inherited.rsplit("/", 2)[0]
        if experiment_place.startswith(f"{root}/"):
            return None
        if not self.location.is_database:
            notice(f"tracking.artifacts is not used: this server keeps the experiment's in {experiment_place}.")
            return None
        return f"{root}/{experiment_place.rpartition('/')[2]}"

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        at: int | None = None,
    ) -> None:
        """Log to a run, `at` a time in milliseconds."""
        at = at or get_current_time_millis()
        self.client.log_batch(
            run_id,
            [Metric(key, value, at, step) for key, value, step in metric_points(metrics or {})],
            [Param(*pair) for pair in names.storable(params or {}).items()],
            [RunTag(*pair) for pair in names.storable(tags or {}).items()],
        )

    def abandon(self, run_id: str, status: str, why: str, next_step: str | None = None) -> str | None:
        """End an unfinished run and its children with this status. Return its link, or None if it was not marked."""
        with suppress(Exception), self.translating_errors("written"):
            if (info := self.client.get_run(run_id).info).status == "FINISHED":
                return None
            for child in self.children(info.experiment_id, run_id):
                self.client.set_terminated(child.info.run_id, status)
            description = pages.unfinished(status, why, next_step)
            self.log(run_id, tags={names.ERROR_TAG: redact(why), names.DESCRIPTION_TAG: description})
            self.client.set_terminated(run_id, status)
            return self.location.link(info.experiment_id, run_id)
        return None  # the store does not answer, or the run is another user's

    def run(self, run_id: str) -> Any:
        """Return the run of this id, or None. A server with accounts answers "denied" for one that it lacks."""
        with self.translating_errors("read"):
            try:
                return self.client.get_run(run_id)
            except MlflowException as error:
                if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "PERMISSION_DENIED"):
                    raise
        return None

    def finished(self, tag: str, value: str, experiment: str | None = None, *, part: bool = False) -> list[Any]:
        return [run for run in self.tagged(tag, value, experiment, part=part) if run.info.status == "FINISHED"]

    def tagged(self, tag: str, value: str, experiment: str | None = None, *, part: bool = False) -> list[Any]:
        """Return the runs whose tag is `value`, or with `part` contains it, newest first."""
        assert value.replace("-", "").isalnum()  # it goes into a query, so it is our own hash or id, never users' text
        match = f"LIKE '%{value}%'" if part else f"= '{value}'"
        experiments = [experiment] if experiment else [each.experiment_id for each in self.experiments()]
        return self.search(experiments, f"tags.`{tag}` {match}")

    def count_runs_tested_on(self, test_rows: str, but_sweep: str | None = None) -> int:
        """Count the runs that scored the test rows of this hash. Deleted ones count, as their result was seen.

        A replay does not, as it shows nothing new; nor does a run that `but_sweep` has made.
        """
        assert test_rows.isalnum()
        experiments = [each.experiment_id for each in self._all_pages(self.client.search_experiments, ViewType.ALL)]
        query = f"tags.`{names.TEST_TAG}` = '{test_rows}' and attributes.status = 'FINISHED'"
        runs = self._all_pages(self.client.search_runs, experiments, query, ViewType.ALL)
        tags = [run.data.tags for run in runs if names.REPRODUCES_TAG not in run.data.tags]
        return sum(not but_sweep or not each.get(names.PLACE_TAG, "").startswith(but_sweep) for each in tags)

    def finished_in(self, experiment: str) -> list[Any]:
        """Return our finished selections in an experiment: neither their children, nor evaluations."""
        runs = self.search([experiment], f"attributes.status = 'FINISHED' and {names.OUR_RUNS}")
        return [run for run in runs if names.EVALUATES_TAG not in run.data.tags]

    def children(self, experiment: str, run_id: str) -> list[Any]:
        return self.search([experiment], f"tags.`{names.PARENT_TAG}` = '{run_id}'")

    def experiments(self) -> list[Any]:
        return self._all_pages(self.client.search_experiments)

    def search(self, experiments: list[str], query: str) -> list[Any]:
        return self._all_pages(self.client.search_runs, experiments, query) if experiments else []

    def _all_pages(self, ask: Any, *arguments: Any) -> list[Any]:
        found, token = [], None
        with self.translating_errors("read"):
            while True:
                page = ask(*arguments, page_token=token)
                found += page
                if not (token := page.token):
                    return found

    def lock(self) -> AbstractContextManager[Any]:
        """Return a lock against our other processes on a SQLite store. For any other store, it does nothing."""
        file = self.location.file
        return FileLock(f"{file}.lock", _LOCK_WAIT, is_singleton=True) if file else nullcontext()


def _create(file: Path) -> None:
    """Create a SQLite store under another name first: a kill among MLflow's migrations would ruin it for good."""
    prefix = f"{file.name}.new"
    for leftover in [each for each in file.parent.iterdir() if each.name.startswith(f"{prefix}-")]:
        leftover.unlink()
    draft = file.with_name(f"{prefix}-{uuid.uuid4().hex[:8]}")  # MLflow builds it only once for each name
    before = os.environ.get(_POOL_VARIABLE)
    os.environ[_POOL_VARIABLE] = "NullPool"  # or it keeps the draft open, which Windows cannot then rename
    try:
        MlflowClient(Location.of_file(draft).uri)
    finally:
        del os.environ[_POOL_VARIABLE]
        if before is not None:
            os.environ[_POOL_VARIABLE] = before
    draft.replace(file)


def metric_points(metrics: Mapping[str, Any]) -> Iterator[tuple[str, float, int]]:
    """Yield the key, value and step of each point. A metric is a number or a list of steps; None is left out."""
    for key, values in metrics.items():
        for step, value in enumerate(values if isinstance(values, list) else [values]):
            if value is not None:
                yield key, float(value), step


def origin_tags() -> dict[str, str]:
    """Return MLflow's own tags for who started a run, and with what."""
    tags = {"mlflow.source.name": "selection", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags[names.USER_TAG] = os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return tags
