"""Many jobs: check them all, run them through Hydra's launcher, and account for each."""

import json
import math
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from selection import limits
from selection.config.compose import compose, plain
from selection.config.overrides import key_of, normalise, parse
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.errors import SelectionError, counted, log, one_line
from selection.launch import run_name
from selection.report.ranking import comparable_error, sweep_table
from selection.report.text import number
from selection.secrets import redact
from selection.terminal import notices_to_stderr


@dataclass(frozen=True)
class _Task:
    """What a launcher calls, perhaps on another machine. It reports through a file, as all launchers can."""

    sweep: str
    folder: Path
    swept: list[str]  # keys

    def __call__(self, config: DictConfig) -> float:
        job = HydraConfig.get()
        with notices_to_stderr():
            return self.run(int(job.job.num), list(job.overrides.task), lambda: validate(plain(config)))

    def run(self, position: int, overrides: list[str], settings: Callable[[], Settings]) -> float:
        """Returns the error that a sweeper may minimise: nested if there is one, and never the test set's."""
        from selection.runner import Job, execute

        name = run_name([override for override in overrides if key_of(override) in self.swept] or overrides)
        report: dict[str, Any] = {"position": position, "name": name, "result": None, "skipped": False}
        try:
            chosen = settings()
            outcome = execute(Job(chosen, name, self.sweep))
            text = outcome.text(chosen.format) if chosen.format == "json" or chosen.dry_run else None
            report |= {"result": outcome.result, "skipped": outcome.skipped, "text": text, "failure": outcome.unstored}
        except Exception as error:
            report["failure"] = redact(str(error) if isinstance(error, SelectionError) else one_line(error))
        draft = self.folder / f"{position}.new"
        draft.write_text(json.dumps(report), encoding="utf-8")
        draft.replace(draft.with_suffix(".done"))
        result = report["result"]
        if not result or result.get("dry_run"):
            return math.inf
        return comparable_error(result)


@dataclass
class _Ledger:
    """Gathers the jobs' reports, and shows progress."""

    folder: Path
    total: int | None
    show: Callable[[str], None]
    reports: list[dict[str, Any]] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def collect(self) -> None:
        for file in sorted(self.folder.glob("*.done"), key=lambda file: int(file.stem)):
            self.reports.append(report := json.loads(file.read_bytes()))
            file.unlink()
            if report.get("text"):
                self.show(report["text"])
            log.info(
                f"[{len(self.reports)}/{self.total or '?'}{self._time_left()}] {report['name']}: {_status(report)}"
            )

    def watch(self, stop: threading.Event) -> None:
        while not stop.wait(0.3):
            self.collect()

    def _time_left(self) -> str:
        ran, left = (sum(not report["skipped"] for report in self.reports), (self.total or 0) - len(self.reports))
        if not ran or left <= 0:
            return ""
        minutes, seconds = divmod(round((time.monotonic() - self.started) / ran * left), 60)
        return f", {minutes}:{seconds:02} left"


def _status(report: dict[str, Any]) -> str:
    if report["failure"]:
        return "failed"
    if report["result"].get("dry_run"):
        return "checked"
    done = "skipped, as it has finished before; " * report["skipped"]
    return f"{done}cv_error {number(report['result']['best']['cv_error'])}"


def sweep(loader: ConfigLoaderImpl, overrides: list[str], show: Callable[[str], None]) -> list[dict[str, Any]]:
    sweep_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    own_folder = Path(".selection/sweeps", sweep_id).absolute()
    placed = any(key_of(override) == "hydra.sweep.dir" for override in overrides)
    master = compose(
        loader,
        overrides + ([] if placed else [normalise(f"hydra.sweep.dir=.selection/sweeps/{sweep_id}")]),
        RunMode.MULTIRUN,
    )
    hydra = master.config.hydra
    declared = [normalise(f"{key}={value}") for key, value in (hydra.sweeper.get("params") or {}).items()]
    arguments = [override for override in (*declared, *overrides) if not parse(override).is_hydra_override()]
    is_grid = hydra.sweeper._target_.endswith("BasicSweeper")
    # Another sweeper makes up its jobs as it goes, so only what they share can be checked now.
    shared = [override for override in arguments if not parse(override).is_sweep_override()]
    jobs = _checked(loader, _grid(arguments) if is_grid else [shared])
    settings = jobs[0][1]
    store = None
    if settings.tracking.enabled and not settings.dry_run:
        from selection.runner import open_store

        store = open_store(settings.tracking.uri)
    own_folder.mkdir(parents=True)
    swept = [key_of(override) for override in arguments if override not in shared]
    task, ledger = (_Task(sweep_id, own_folder, swept), _Ledger(own_folder, len(jobs) if is_grid else None, show))
    if is_grid and hydra.launcher._target_.endswith("BasicLauncher"):
        # As that launcher would, without composing every job again or keeping each one's config to the end.
        for position, (job, checked) in enumerate(jobs):
            task.run(position, job, lambda checked=checked: checked)  # type: ignore[misc]
            ledger.collect()
        crash = None
    else:
        crash = _through_hydra(loader, master.config, task, ledger, [job for job, _ in jobs] if is_grid else None)
    reports = sorted(ledger.reports, key=lambda report: report["position"])
    failures = [f"{report['name']}: {report['failure']}" for report in reports if report["failure"]]
    if crash:
        failures.append(f"the launcher stopped after {counted(len(reports), 'job')}: {crash}")
    else:
        shutil.rmtree(own_folder, ignore_errors=True)  # a launcher's logs matter only after a crash
    done = [(report["name"], report["result"]) for report in reports if report["result"]]
    if done and settings.format == "table" and not settings.dry_run:
        show(sweep_table(done))
    if store and done and not failures:
        link = store.location.link(store.experiment(settings.name))
        log.info(f"Runs: {link}\nPaired differences: selection compare sweep={sweep_id} plot=sweep.png")
    if failures:
        lines = "".join(f"\n  - {failure}" for failure in failures)
        again = "\nThe same command runs only what has not finished." if store else ""
        total = ledger.total or len(reports)
        raise SelectionError(
            f"{total - sum(not r['failure'] for r in reports)} of {counted(total, 'job')} failed:{lines}{again}"
        )
    return [result for _, result in done]


def _grid(arguments: list[str]) -> list[list[str]]:
    parsed = {key_of(argument): parse(argument) for argument in arguments}  # the command line has the last word
    if continuous := [each.input_line for each in parsed.values() if each.is_interval_sweep()]:
        raise SelectionError(f"{continuous[0]} needs a sweeper that samples. List the values, as in 0.1,1,10.")
    count = 1
    for each in (each for each in parsed.values() if each.is_sweep_override()):
        count *= sum(1 for _ in zip(range(limits.SWEEP_JOBS + 1), each.sweep_iterator(), strict=False))
    if not 0 < count <= limits.SWEEP_JOBS:
        raise SelectionError(f"A sweep has from 1 to {limits.SWEEP_JOBS:,} jobs, and this has {count:,} or more.")
    return [
        [normalise(override) for override in job]
        for job in BasicSweeper.split_arguments(list(parsed.values()), None)[0]
    ]


def _checked(loader: ConfigLoaderImpl, jobs: list[list[str]]) -> list[tuple[list[str], Settings]]:
    checked, problems = [], dict[str, list[str]]()
    for job in jobs:
        try:
            composed = compose(loader, job)
            checked.append((composed.overrides, validate(plain(composed.config), composed.problems)))
        except SelectionError as error:
            problems.setdefault(str(error), []).append(run_name(job))
    if problems:
        lines = [f"{counted(len(names), 'job')}, such as {names[0]}: {problem}" for problem, names in problems.items()]
        raise SelectionError("No job was started.\n" + "\n".join(lines))
    return checked


def _through_hydra(
    loader: ConfigLoaderImpl, config: DictConfig, task: _Task, ledger: _Ledger, jobs: list[list[str]] | None
) -> str | None:
    """Hand the jobs to the launcher, or the whole sweep to the sweeper. Returns why it broke off, if it did."""
    wiring: dict[str, Any] = {
        "hydra_context": HydraContext(loader, Callbacks(config)),
        "task_function": task,
        "config": config,
    }
    stop = threading.Event()
    watcher = threading.Thread(target=ledger.watch, args=[stop])
    watcher.start()
    try:
        if jobs is None:
            Plugins.instance().instantiate_sweeper(**wiring).sweep(list(config.hydra.overrides.task))
        else:
            for returned in Plugins.instance().instantiate_launcher(**wiring).launch(jobs, 0):
                _ = returned.return_value  # raises what the job could not report itself
    except Exception as error:
        return redact(one_line(error))
    finally:
        stop.set()
        watcher.join()
        ledger.collect()
    return None
