"""One job, from settings to a stored run."""

import json
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selection import __version__
from selection.base.errors import SelectionError, collecting_notices, notice, one_line
from selection.config.plan import Plan, make_plan
from selection.config.schema import INCIDENTAL, Settings
from selection.data.spec import PATH_KEYS
from selection.data.splits import Splits
from selection.jobs.findings import Findings, investigate
from selection.jobs.provenance import digest
from selection.report.dry_run import describe_plan, plan_text
from selection.report.result import build_result, test_hash
from selection.report.summary import terminal_summary
from selection.tracking import names
from selection.tracking.location import Location

if TYPE_CHECKING:
    from selection.tracking.store import Store

_SWEEPS_REMEMBERED = 100


@dataclass(frozen=True)
class Job:
    settings: Settings
    name: str = ""
    sweep: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    allowed: Collection[str] | None = None  # these two replay a stored run
    splits: Splits | None = None


@dataclass
class Outcome:
    result: dict[str, Any]
    link: str | None = None
    skipped: bool = False
    unstored: str | None = None  # why the result is only on disk
    findings: Findings | None = None

    def text(self, style: str) -> str:
        if style == "json":
            return json.dumps(self.result, allow_nan=False)
        return plan_text(self.result) if self.result.get("dry_run") else terminal_summary(self.result, self.link)


def execute(job: Job) -> Outcome:
    with collecting_notices() as notices:
        plan = make_plan(job.settings, job.allowed, job.splits)
        if plan.settings.dry_run:
            return Outcome(describe_plan(plan))
        if plan.settings.tracking.enabled:
            return _tracked(job, plan, notices)
        found = investigate(plan)
        return Outcome(build_result(found, None, notices), findings=found)


def open_store(uri: str | None, create: bool = True) -> "Store":
    location = Location.of(uri)
    location.probe()  # before the slow import
    if location.file and not location.file.exists():
        _opened.cache_clear()
    return _opened(location, create)


@lru_cache(maxsize=4)
def _opened(location: Location, create: bool) -> "Store":
    from selection.tracking.store import Store

    return Store(location, create)


def job_key(plan: Plan) -> str:
    """The same for the same resolved config, data and version, wherever the folder has moved."""
    settings = plan.settings.model_dump(exclude=set(INCIDENTAL))
    settings["data"] |= {key: Path(path).name for key in PATH_KEYS if (path := settings["data"][key])}
    stores = plan.settings.tracking.model, plan.settings.tracking.plots
    return digest(settings, stores, plan.dataset.hashes, __version__)[:32]


def _tracked(job: Job, plan: Plan, notices: list[str]) -> Outcome:
    settings, key = plan.settings, job_key(plan)
    store = open_store(settings.tracking.uri)
    from selection.tracking import record, upload

    experiment = store.experiment(settings.name)
    resumes = bool(job.sweep and settings.resume)
    for abandoned in store.mark_abandoned(experiment, key if resumes else None):
        upload.discard_if_incomplete(upload.PENDING / abandoned)
    if resumes and (earlier := _earlier(store, experiment, key, str(job.sweep))):
        return earlier
    start: dict[str, Any] = {
        "experiment": settings.name,
        "name": (job.name or plan.dataset.label)[:250],
        "params": names.setting_params(
            {k: v for k, v in record.stored_settings(settings).items() if k not in INCIDENTAL}
        ),
        "tags": {**job.tags, names.JOB_TAG: key} | ({names.SWEEP_TAG: job.sweep} if job.sweep else {}),
    }
    scored_before = len(store.finished(names.TEST_TAG, test_hash(plan))) if plan.sealed is not None else None
    run_id = store.start(experiment, start["name"], start["params"], start["tags"])
    folder = _staging_folder(upload.PENDING / run_id)
    try:
        found = investigate(plan)
        result = build_result(found, run_id, notices)
        if result["test"]:
            result["test"]["earlier_runs"] = scored_before
        record.stage(found, result, start, folder, store.location.file)
        outcome = Outcome(result, store.location.link(experiment, run_id), findings=found)
        try:
            upload.upload(store, folder)
        except SelectionError as error:
            where = "" if folder.parent == upload.PENDING else f" {folder}"
            where += f" tracking.uri={store.location}" if settings.tracking.uri else ""
            outcome.unstored = f"{error}\nThe result is kept in {folder}. Send it later with: selection upload{where}"
        return outcome
    except BaseException as error:
        interrupted = not isinstance(error, Exception)
        store.abandon(run_id, "KILLED" if interrupted else "FAILED", "Interrupted." if interrupted else one_line(error))
        upload.discard_if_incomplete(folder)
        raise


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
