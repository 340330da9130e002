"""One job of a sweep, and the ledger that gathers what the jobs report."""

import json
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from omegaconf import DictConfig

from selection.base.errors import SelectionError, counted, log, one_line
from selection.base.secrets import redact
from selection.config.compose import plain
from selection.config.hydra_adapter import current_job
from selection.config.overrides import key_of, run_name
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.core.json_values import as_json
from selection.core.result import DryRun, Result
from selection.jobs.run import Job, execute
from selection.report.errors import Measure
from selection.report.ranking import Entrant, comparable_error
from selection.report.terminal import notices_to_stderr
from selection.tracking.names import setting_params


class Report(TypedDict):
    """What a job tells the ledger."""

    position: int
    name: str
    settings: dict[str, Any]  # flat
    result: Result | DryRun | None
    skipped: bool
    text: str | None  # to show at once
    failure: str | None


@dataclass(frozen=True)
class Task:
    """What a launcher calls, perhaps on another machine. It reports through a file, as all launchers can."""

    sweep: str
    folder: Path
    swept: list[str]  # keys

    def __call__(self, config: DictConfig) -> float:
        position, overrides = current_job()
        with notices_to_stderr():
            return self.run(position, overrides, lambda: validate(plain(config)))

    def run(self, position: int, overrides: list[str], settings: Callable[[], Settings]) -> float:
        """Returns the error that a sweeper may minimise: nested if there is one, and never the test set's."""
        name = run_name([override for override in overrides if key_of(override) in self.swept] or overrides)
        report = Report(position=position, name=name, settings={}, result=None, skipped=False, text=None, failure=None)
        try:
            chosen = settings()
            report["settings"] = as_json(setting_params(chosen.model_dump()))
            outcome = execute(Job(chosen, name, self.sweep))
            report.update({"result": outcome.result, "skipped": outcome.skipped, "failure": outcome.unstored})
            if chosen.format == "json" or chosen.dry_run or chosen.verbose:
                report["text"] = outcome.text(chosen)
        except Exception as error:
            report["failure"] = redact(str(error) if isinstance(error, SelectionError) else one_line(error))
        draft = self.folder / f"{position}.new"
        draft.write_text(json.dumps(report), encoding="utf-8")
        draft.replace(draft.with_suffix(".done"))
        result = report["result"]
        if result is None or "best" not in result:
            return math.inf
        return comparable_error(result)


@dataclass
class Ledger:
    """Gathers the jobs' reports, and shows progress."""

    folder: Path
    total: int | None
    show: Callable[[str], None]
    reports: list[Report] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def collect(self) -> None:
        for file in sorted(self.folder.glob("*.done"), key=lambda file: int(file.stem)):
            self.reports.append(report := json.loads(file.read_bytes()))
            file.unlink()
            if report["text"]:
                self.show(report["text"])
            log.info(
                f"[{len(self.reports)}/{self.total or '?'}{self._time_left()}] {report['name']}: {_status(report)}"
            )

    def watch(self, stop: threading.Event) -> None:
        while not stop.wait(0.3):
            self.collect()

    def results(self) -> list[Result | DryRun]:
        self.reports.sort(key=lambda report: report["position"])
        return [report["result"] for report in self.reports if report["result"]]

    def entrants(self) -> list[Entrant]:
        """A dry run has nothing to rank."""
        reports = sorted(self.reports, key=lambda report: report["position"])
        return [
            Entrant(report["name"], report["settings"], result)
            for report in reports
            if (result := report["result"]) and "best" in result
        ]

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


def _status(report: Report) -> str:
    result = report["result"]
    if report["failure"] or result is None:
        return "failed"
    if "best" not in result:
        return "checked"
    measure = Measure.of(result)
    error = f"cross-validated {measure.name} {measure.text(result['best']['cv_error'])}"
    return f"skipped, as it has finished before; {error}" if report["skipped"] else error
