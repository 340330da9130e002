"""One job of a sweep, and the ledger that gathers what the jobs report."""

import json
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from selection.base.errors import SelectionError, counted, log, one_line
from selection.base.secrets import redact
from selection.config.compose import plain
from selection.config.overrides import key_of
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.jobs.launch import run_name
from selection.report.ranking import comparable_error
from selection.report.terminal import notices_to_stderr
from selection.report.text import number


@dataclass(frozen=True)
class Task:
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
        from selection.jobs.run import Job, execute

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
class Ledger:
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

    def results(self) -> list[tuple[str, dict[str, Any]]]:
        self.reports.sort(key=lambda report: report["position"])
        return [(report["name"], report["result"]) for report in self.reports if report["result"]]

    def failures(self, crash: str | None) -> str | None:
        """`crash` is why the launcher broke off, if it did."""
        causes = [f"{report['name']}: {report['failure']}" for report in self.reports if report["failure"]]
        total = self.total or len(self.reports)
        failed = total - len(self.reports) + len(causes)
        if crash:
            causes.append(f"the launcher stopped after {counted(len(self.reports), 'job')}: {crash}")
        lines = "".join(f"\n  - {cause}" for cause in causes)
        return f"{failed} of {counted(total, 'job')} failed:{lines}" if causes else None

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
