"""An open MLflow store."""

import getpass
import os
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils.time import get_current_time_millis

from selection.base.errors import SelectionError, counted, notice, one_line
from selection.base.secrets import redact
from selection.core.result import FORMAT
from selection.report.text import SHORT_ID
from selection.tracking import names
from selection.tracking.location import Location, follow_move
from selection.tracking.processes import is_alive, is_here, this_process


class Store:
    def __init__(self, location: Location, create: bool = True) -> None:
        self.location, file = location, location.file
        if file and not create and not file.exists():
            raise SelectionError(
                f"There is no store at {file}. Go to the project's folder, or name its store with tracking.uri=…"
            )
        with self.translating_errors("opened"):
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
            with self._lock():
                if file and not file.exists():
                    _create(file)
                self.client = MlflowClient(location.uri)
                if file:
                    follow_move(file)

    @contextmanager
    def translating_errors(self, verb: str) -> Iterator[None]:
        """MLflow passes on whatever its database, HTTP or file layer raises."""
        try:
            with _interrupts_held() if self.location.file else nullcontext():
                yield
        except SelectionError:
            raise
        except Exception as error:
            message = f"The tracking store at {self.location} could not be {verb}: {one_line(error)}"
            raise SelectionError(redact(message)) from None

    def experiment(self, name: str) -> str:
        with self.translating_errors("written"), self._lock():
            if (found := self.client.get_experiment_by_name(name)) is None:
                file = self.location.file
                beside = file and (file.parent / "mlruns" / f"selection-{uuid.uuid4().hex[:8]}").as_uri()
                with suppress(MlflowException):  # another job may have just made it on a server
                    return str(self.client.create_experiment(name, artifact_location=beside))
                if (found := self.client.get_experiment_by_name(name)) is None:
                    return str(self.client.create_experiment(name, artifact_location=beside))
        if found.lifecycle_stage != "active":
            raise SelectionError(f"The experiment {name!r} was deleted. Restore it in MLflow, or set another name=…")
        return str(found.experiment_id)

    def start(
        self,
        experiment: str,
        name: str,
        params: Mapping[str, Any],
        tags: Mapping[str, str],
        is_named_by_id: bool = False,
    ) -> str:
        own = {names.FORMAT_TAG: str(FORMAT), names.PROCESS_TAG: this_process(), **origin_tags()}
        run_id = ""
        try:
            with self.translating_errors("written"):
                run_id = str(self.client.create_run(experiment, run_name=name, tags={**tags, **own}).info.run_id)
                if is_named_by_id:  # a table shows only the start of a name
                    self.client.update_run(run_id, name=f"{run_id[:SHORT_ID]} {name}"[: names.LONGEST_NAME])
                self.log(run_id, params=params)
        except KeyboardInterrupt:
            self.abandon(run_id, "KILLED", "Interrupted.")
            raise
        return run_id

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        at: int | None = None,
    ) -> None:
        """A metric is a number or a list of steps; None is left out."""
        at = at or get_current_time_millis()
        points = [
            Metric(key, float(value), at, step)
            for key, values in (metrics or {}).items()
            for step, value in enumerate(values if isinstance(values, list) else [values])
            if value is not None
        ]
        self.client.log_batch(
            run_id,
            points,
            [Param(*pair) for pair in names.storable(params or {}).items()],
            [RunTag(*pair) for pair in names.storable(tags or {}).items()],
        )

    def abandon(self, run_id: str, status: str, why: str) -> None:
        """Mark an unfinished run and its children, as far as the store still answers."""
        with suppress(Exception), self.translating_errors("written"):
            if (info := self.client.get_run(run_id).info).status == "FINISHED":
                return
            for child in self.children(info.experiment_id, run_id):
                self.client.set_terminated(child.info.run_id, status)
            self.log(run_id, tags={names.ERROR_TAG: redact(why)})
            self.client.set_terminated(run_id, status)

    def mark_abandoned(self, experiment: str, job: str | None = None) -> list[str]:
        """Mark runs whose process is gone. Of another machine's, we can only tell by meeting its `job` again."""
        marked = []
        for run in self.search([experiment], f"attributes.status = 'RUNNING' and tags.`{names.FORMAT_TAG}` != ''"):
            process = run.data.tags.get(names.PROCESS_TAG, "")
            is_met_again = job is not None and run.data.tags.get(names.JOB_TAG) == job
            if not is_alive(process) if is_here(process) else is_met_again:
                self.abandon(run.info.run_id, "KILLED", "Its process ended before the run finished.")
                marked.append(run.info.run_id)
        if marked:
            notice(f"Marked {counted(len(marked), 'unfinished run')} of a process that is gone as KILLED.")
        return marked

    def finished(self, tag: str, value: str, experiment: str | None = None, *, part: bool = False) -> list[Any]:
        """Finished runs by a tag, newest first. `value` is always our own hash or id, never users' text."""
        assert value.replace("-", "").isalnum()
        match = f"LIKE '%{value}%'" if part else f"= '{value}'"
        experiments = [experiment] if experiment else [each.experiment_id for each in self.experiments()]
        return self.search(experiments, f"tags.`{tag}` {match} and attributes.status = 'FINISHED'")

    def finished_in(self, experiment: str) -> list[Any]:
        """Without their children."""
        return self.search([experiment], f"attributes.status = 'FINISHED' and tags.`{names.FORMAT_TAG}` != ''")

    def children(self, experiment: str, run_id: str) -> list[Any]:
        return self.search([experiment], f"tags.`{names.PARENT_TAG}` = '{run_id}'")

    def experiments(self) -> list[Any]:
        return self._pages(self.client.search_experiments)

    def search(self, experiments: list[str], query: str) -> list[Any]:
        return self._pages(self.client.search_runs, experiments, query) if experiments else []

    def _pages(self, ask: Any, *arguments: Any) -> list[Any]:
        found, token = [], None
        with self.translating_errors("read"):
            while True:
                page = ask(*arguments, page_token=token)
                found += page
                if not (token := page.token):
                    return found

    def _lock(self) -> AbstractContextManager[Any]:
        return FileLock(f"{self.location.file}.lock") if self.location.file else nullcontext()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C: inside a statement, it would leave SQLite locked against marking the run."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
    for number in handlers:
        signal.signal(number, lambda caught, _: held.append(caught))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])


def _create(file: Path) -> None:
    """Build the schema aside: a kill among MLflow's migrations would leave a store that never opens again."""
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import NullPool, create_engine

    draft = file.with_name(f"{file.name}.new")
    for leftover in (draft, Path(f"{draft}-journal")):
        leftover.unlink(missing_ok=True)
    _initialize_tables(create_engine(Location.of_file(draft).uri, poolclass=NullPool))
    draft.replace(file)


def origin_tags() -> dict[str, str]:
    """MLflow's own fields for who started a run, and with what."""
    tags = {"mlflow.source.name": "selection", "mlflow.source.type": "LOCAL"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        tags[names.USER_TAG] = os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    return tags
