"""Carry out one job: plan it, run it, show the result, stage that on disk, and upload it to MLflow."""

import json
import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal, cast

from selection.assess.study import Study
from selection.base.ahead import begin_ahead
from selection.base.errors import collecting_notices, notice
from selection.base.interrupts import without_exit
from selection.base.resources import claim, cores_for
from selection.config.plan import Plan, StoredInputs, make_plan
from selection.config.schema import Settings
from selection.core.json_values import as_json
from selection.core.result import DryRun, Result
from selection.jobs.run.artifacts import SlowParts, stored_settings, write_artifacts
from selection.jobs.run.describe import describe_plan
from selection.jobs.run.keys import job_key, request_key
from selection.jobs.run.looks import Looks
from selection.jobs.run.storing import abandoning_on_error, store_result
from selection.jobs.run.study import run_study
from selection.report.compare.runs import comparable_error, comparable_key
from selection.report.terminal.console import line_width
from selection.report.terminal.details import plan_text
from selection.report.terminal.summary import answer_text, run_text, terminal_summary
from selection.tracking import names, record
from selection.tracking.faults import probe
from selection.tracking.location import Location
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store
    from selection.tracking.stored import StoredRun

_QUICKER_THAN_MLFLOW = 1.0  # forecast seconds of a search


@dataclass(frozen=True)
class Job:
    """The settings to run, with what the run is named and tagged by."""

    settings: Settings
    name: str = ""
    sweep: str | None = None  # the id of the sweep that it belongs to
    tags: Mapping[str, str] = field(default_factory=dict)
    replays: StoredInputs | None = None
    prints_summary: bool = False  # which shows the cautions, so that they need no notice
    variables: Mapping[str, str] = field(default_factory=dict)  # that the config puts in the environment
    looks: Looks | None = None  # its sweep's, at test rows


@dataclass
class Outcome:
    """A job's result, and what became of it in the store."""

    result: Result | DryRun  # only a `Result` has the key "best"
    link: str | None = None  # to the run in MLflow's UI
    earlier: "StoredRun | None" = None  # the run of the same job that the result is taken from
    unstored: str | None = None  # why the store lacks the result
    study: Study | None = None
    part: Literal["all", "answer", "run"] = "all"  # of the summary, that is yet to be shown

    @property
    def skipped(self) -> bool:
        return self.earlier is not None

    @property
    def cautions(self) -> list[str]:
        return [caution["text"] for caution in self.result["cautions"]] if "best" in self.result else []

    def text(self, settings: Settings) -> str:
        if settings.format == "json":
            return json.dumps(self.result, allow_nan=False)
        if "best" not in self.result:
            return plan_text(self.result)
        if self.part == "answer":
            return answer_text(self.result, settings.verbose, line_width())
        describe = run_text if self.part == "run" else terminal_summary
        return describe(self.result, self.link, settings.verbose, line_width())


def execute(job: Job, show: Callable[[Outcome], None] = lambda outcome: None) -> Outcome:
    """Carry out the job. `show` gets the outcome before it is stored, as storing may fail."""

    def announce(outcome: Outcome) -> Outcome:
        for caution in () if job.prints_summary else outcome.cautions:
            notice(caution)
        show(outcome)
        return outcome

    with collecting_notices() as notices, without_exit():
        plan = make_plan(job.settings, job.replays)
        if plan.settings.dry_run:
            return announce(Outcome(describe_plan(plan)))
        if job.looks and plan.data.test_rows and plan.settings.tracking.enabled:
            job.looks.declare(plan.data.test_hash)
        claim(plan.search.least_bytes)
        if plan.settings.tracking.enabled:
            return _execute_with_store(job, plan, notices, announce)
        study, result = run_study(plan, notices)
        return announce(Outcome(result, study=study))


def objective(result: Result | DryRun | None) -> float:
    """Return the error that a sweeper may minimise: the nested one or else the CV error, and never the test error."""
    return comparable_error(result) if result and "best" in result else math.inf


def _execute_with_store(job: Job, plan: Plan, notices: list[str], announce: Callable[[Outcome], Outcome]) -> Outcome:
    settings, start = plan.settings, _start_record(job, plan)
    early = ahead = None
    if _answers_first(job, plan):
        probe(Location.of(settings.tracking.uri))
        early = run_study(plan, notices)
        with suppress(BrokenPipeError):  # it comes again with the last lines, and the run is then stored all the same
            announce(Outcome(early[1], part="answer"))
        if cores_for(settings.n_jobs) > 1 and "mlflow" not in sys.modules:  # while this process imports that
            ahead = begin_ahead(partial(SlowParts.of, settings, *early))
    store = open_store(settings.tracking.uri)
    from selection.tracking import resuming
    from selection.tracking.resuming import heartbeat
    from selection.tracking.tracked import TrackedRun
    from selection.tracking.views import ensure_view

    experiment = store.experiment(settings.name, settings.tracking.artifacts)
    run = resuming.begin(store, experiment, start, job.sweep if settings.resume else None)
    if isinstance(run, TrackedRun):
        return announce(Outcome(run.result, store.location.link(experiment, run.id), earlier=run))
    with abandoning_on_error(store, run), heartbeat(store, run):
        earlier_runs = _earlier_runs(job, plan, store)
        study, result = early or run_study(plan, notices)
        result["run_id"] = run
        if result["test"]:
            in_its_sweep = job.looks.earlier(plan.data.test_hash) if job.looks else 0
            result["test"]["earlier_runs"] = None if earlier_runs is None else earlier_runs + in_its_sweep
        outcome = Outcome(result, store.location.link(experiment, run), study=study, part="run" if early else "all")
        try:
            announce(outcome)
        finally:  # a closed pipe must not cost the run either
            made = (ahead() if ahead else None) or SlowParts()
            write = partial(write_artifacts, settings, study, result, store.location.file, made, bool(job.sweep))
            fold_errors = [each.fold_errors for each in study.selection.candidates]
            outcome.unstored = store_result(store, settings.tracking.uri, result, fold_errors, start, write)
    if not job.sweep and not outcome.unstored:  # a sweep saves its own views
        ensure_view(store, experiment, start["tags"][names.COMPARABLE_TAG])
    return outcome


def _answers_first(job: Job, plan: Plan) -> bool:
    """Whether to search before the store is opened, as the user would otherwise wait longer for MLflow's import.

    Little is then lost if the store fails. But test rows are not looked at before a run records that.
    """
    if not job.prints_summary or plan.data.test_rows:
        return False
    is_forecast_sound = all(plan.search.engines)
    return is_forecast_sound and sum(plan.search.seconds) * (1 + plan.further_searches) < _QUICKER_THAN_MLFLOW


def _earlier_runs(job: Job, plan: Plan, store: "Store") -> int | None:
    """Return how many runs, other than its sweep's, have scored the test rows. A replay takes its original's count."""
    if job.replays:
        return job.replays.earlier_runs
    return store.count_runs_tested_on(plan.data.test_hash, job.sweep) if plan.data.test_rows else None


def _start_record(job: Job, plan: Plan) -> record.Start:
    # With this key from the start, a run that fails is still in its sweep's view.
    known = cast(Result, {"data": as_json(plan.describe_data()), "loss": plan.search.procedure.loss.name})
    tags = {**job.tags, names.JOB_TAG: job_key(plan, job.variables), names.COMPARABLE_TAG: comparable_key(known)}
    tags[names.REQUEST_TAG] = request_key(job.settings, job.variables)
    if job.sweep:
        tags[names.SWEEP_TAG] = job.sweep
    return {
        "experiment": plan.settings.name,
        "name": (job.name or plan.data.dataset.label)[: names.LONGEST_NAME],
        "params": names.setting_params(stored_settings(plan.settings)),
        "tags": tags,
        "is_named_by_id": not job.sweep,  # a sweep's names start with what it varies
        "artifacts": plan.settings.tracking.artifacts,
    }
