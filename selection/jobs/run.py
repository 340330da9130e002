"""One job, from settings to a stored run."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from selection import __version__
from selection.assess.study import Study
from selection.base.errors import SelectionError, collecting_notices, notice, one_line
from selection.base.hashing import digest
from selection.config.keys import INCIDENTAL
from selection.config.plan import Plan, StoredInputs, make_plan
from selection.config.schema import Settings
from selection.core.result import DryRun, Result
from selection.data.spec import PATH_KEYS
from selection.jobs.artifacts import stored_settings, write_artifacts
from selection.jobs.describe import describe_plan
from selection.jobs.investigate import investigate
from selection.report.dry_run import plan_text
from selection.report.summary import terminal_summary
from selection.report.terminal import line_width
from selection.tracking import names, record
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store

_SWEEPS_REMEMBERED = 100


@dataclass(frozen=True)
class Job:
    settings: Settings
    name: str = ""
    sweep: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    replays: StoredInputs | None = None
    prints_summary: bool = False  # which shows the cautions, so that they need no notice


@dataclass
class Outcome:
    result: Result | DryRun
    link: str | None = None
    skipped: bool = False
    unstored: str | None = None  # why the result is only on disk
    study: Study | None = None

    def text(self, settings: Settings) -> str:
        if settings.format == "json":
            return json.dumps(self.result, allow_nan=False)
        if "best" in self.result:
            return terminal_summary(self.result, self.link, settings.verbose, line_width())
        return plan_text(self.result)


def execute(job: Job) -> Outcome:
    with collecting_notices() as notices:
        plan = make_plan(job.settings, job.replays)
        if plan.settings.dry_run:
            return Outcome(describe_plan(plan))
        if plan.settings.tracking.enabled:
            outcome = _execute_with_store(job, plan, notices)
        else:
            study, result = investigate(plan, None, notices)
            outcome = Outcome(result, study=study)
        if "best" in outcome.result and not job.prints_summary:
            for caution in outcome.result["cautions"]:
                notice(caution["text"])
        return outcome


def job_key(plan: Plan) -> str:
    """The same for the same resolved config, data and version, wherever the folder has moved."""
    settings = plan.settings.model_dump(exclude=set(INCIDENTAL))
    settings["data"] |= {key: Path(path).name for key in PATH_KEYS if (path := settings["data"][key])}
    stores = plan.settings.tracking.model, plan.settings.tracking.plots
    return digest(settings, stores, plan.data.dataset.hashes, __version__)[:32]


def _execute_with_store(job: Job, plan: Plan, notices: list[str]) -> Outcome:
    settings, key = plan.settings, job_key(plan)
    store = open_store(settings.tracking.uri)
    from selection.tracking import upload

    experiment = store.experiment(settings.name)
    resumes = bool(job.sweep and settings.resume)
    for abandoned in store.mark_abandoned(experiment, key if resumes else None):
        upload.discard_if_incomplete(upload.PENDING / abandoned)
    if resumes and (earlier := _earlier(store, experiment, key, str(job.sweep))):
        return earlier
    start = _start(job, plan, key)
    earlier_looks = len(store.finished(names.TEST_TAG, plan.data.sealed_hash)) if plan.data.sealed else None
    run_id = store.start(experiment, start["name"], start["params"], start["tags"], start["is_named_by_id"])
    folder = _staging_folder(upload.PENDING / run_id)
    try:
        study, result = investigate(plan, run_id, notices)
        if result["test"]:
            result["test"]["earlier_runs"] = earlier_looks
        write_artifacts(settings, study, result, folder / "artifacts", store.location.file)
        record.stage(result, [each.fold_errors for each in study.selection.candidates], start, folder)
        outcome = Outcome(result, store.location.link(experiment, run_id), study=study)
        try:
            upload.upload(store, folder)
        except SelectionError as error:
            command = "selection upload" if folder.parent == upload.PENDING else f"selection upload {folder}"
            if settings.tracking.uri:
                command += f" tracking.uri={store.location}"
            outcome.unstored = f"{error}\nThe result is kept in {folder}. Send it later with: {command}"
        return outcome
    except BaseException as error:
        interrupted = not isinstance(error, Exception)
        store.abandon(run_id, "KILLED" if interrupted else "FAILED", "Interrupted." if interrupted else one_line(error))
        upload.discard_if_incomplete(folder)
        raise


def _start(job: Job, plan: Plan, key: str) -> record.Start:
    tags = {**job.tags, names.JOB_TAG: key}
    if job.sweep:
        tags[names.SWEEP_TAG] = job.sweep
    return {
        "experiment": plan.settings.name,
        "name": (job.name or plan.data.dataset.label)[: names.LONGEST_NAME],
        "params": names.setting_params(stored_settings(plan.settings)),
        "tags": tags,
        "is_named_by_id": not job.sweep,  # a sweep's names start with what it varies
    }


def _staging_folder(wanted: Path) -> Path:
    try:
        wanted.mkdir(parents=True)
    except OSError:  # the working folder may be read-only while the store is not
        return Path(tempfile.mkdtemp(prefix="selection-"))
    return wanted


def _earlier(store: "Store", experiment: str, key: str, sweep: str) -> Outcome | None:
    """The job's finished run, if there is one or a kept result makes one. It joins this sweep."""
    from selection.tracking import upload
    from selection.tracking.stored import StoredRun

    kept = [folder for folder in upload.pending() if upload.job_of(folder) == key]
    if not (runs := store.finished(names.JOB_TAG, key, experiment)) and kept:
        notice(f"Uploaded the result that was kept as run {upload.upload(store, kept.pop(), again=True)}.")
        runs = store.finished(names.JOB_TAG, key, experiment)
    if not runs:
        return None
    stored = StoredRun(store, runs[0])
    for folder in kept:
        if folder.name == stored.id:
            upload.discard(folder)
    sweeps = [*runs[0].data.tags.get(names.SWEEP_TAG, "").split(), sweep]
    with store.translating_errors("written"):
        store.log(stored.id, tags={names.SWEEP_TAG: " ".join(list(dict.fromkeys(sweeps))[-_SWEEPS_REMEMBERED:])})
    return Outcome(stored.result, store.location.link(experiment, stored.id), skipped=True)
