"""Gather what a sweep's jobs report as they end, and show the sweep's progress."""

import json
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from selection.base.errors import counted, listing, log, notice
from selection.base.interrupts import before_forced_exit
from selection.core.result import DryRun, Result
from selection.report.compare.ranking import NamedResult
from selection.report.wording.measure import Measure

_in_this_process: dict[Path, "Ledger"] = {}


class Report(TypedDict):
    """What a job tells the ledger."""

    position: int  # in the sweep
    name: str
    settings: dict[str, Any]  # by dotted keys
    result: Result | DryRun | None  # only a `Result` has the key "best"
    skipped: bool  # as an earlier run did the same job
    text: str | None  # to show at once
    failure: str | None
    notices: list[str]


def is_here(folder: Path) -> bool:
    """Whether the ledger of this folder is kept by this process."""
    return folder in _in_this_process


def post(report: Report, folder: Path) -> None:
    """Send a job's report to the ledger. From another process it goes as a file in `folder`, which the ledger polls."""
    if is_here(folder):
        _in_this_process[folder].take(json.loads(json.dumps(report)))
        return
    draft = folder / f"{report['position']}.new"
    try:
        draft.write_text(json.dumps(report), encoding="utf-8")
        draft.replace(draft.with_suffix(".done"))
    except OSError as error:  # such as a full disk
        summary = report["text"] or f"{report['name']}: {_status(report)}"
        print(f"{summary}\nnote: {report['name']} cannot report to its sweep: {error}", file=sys.stderr)


@dataclass
class Ledger:
    """The reports of one sweep's jobs."""

    folder: Path
    names: list[str] | None  # of all jobs, if they are known beforehand
    show: Callable[[str], None]
    reports: list[Report] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)
    _versions: dict[str, tuple[str, str]] = field(default_factory=dict)  # by data file: its hash, and a job's name

    @contextmanager
    def open(self) -> Iterator[None]:

        def remove() -> None:
            shutil.rmtree(self.folder, ignore_errors=True)

        self.folder.mkdir()
        _in_this_process[self.folder] = self
        stop = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[stop], daemon=True)
        watcher.start()
        try:
            with before_forced_exit(remove):
                yield
        finally:
            stop.set()
            watcher.join()
            del _in_this_process[self.folder]
            self._collect()
            remove()

    def take(self, report: Report) -> None:
        """Keep a report, and show its notices, its text and a line of progress."""
        self.reports.append(report)
        for text in report["notices"]:
            notice(text)
        if report["text"]:
            self.show(report["text"])
        total = len(self.names) if self.names else "?"
        log.info(f"[{len(self.reports)}/{total}{self._time_left()}] {report['name']}: {_status(report)}")
        self._notice_changed_data(report)

    def _collect(self) -> None:
        for file in sorted(self.folder.glob("*.done"), key=lambda file: int(file.stem)):
            report = json.loads(file.read_bytes())
            file.unlink()
            self.take(report)

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(0.3):
            self._collect()

    def _notice_changed_data(self, report: Report) -> None:
        result = report["result"]
        if not result or "best" not in result:
            return
        for key, version in result["data"]["hashes"].items():
            if not (file := report["settings"].get(f"data.{key}")):
                continue
            part = f"{file} {report['settings'].get('data.sheet')}"
            first_version, first_job = self._versions.setdefault(part, (version, report["name"]))
            if version != first_version:
                self._versions[part] = version, report["name"]
                notice(
                    f"{file} changed during the sweep: {report['name']} read other data than {first_job}, so their "
                    "errors cannot be compared. The same command runs again those jobs that read the old data."
                )

    def results(self) -> list[Result | DryRun]:
        return [report["result"] for report in self._in_order() if report["result"]]

    def runs(self) -> list[NamedResult]:
        """Return the results to rank: no dry runs, and a run only once even if a sweeper asked for it twice."""
        runs: dict[object, NamedResult] = {}
        for report in self._in_order():
            if (result := report["result"]) and "best" in result:
                run = NamedResult(report["name"], report["settings"], result)
                runs.setdefault(result["run_id"] or report["position"], run)
        return list(runs.values())

    def _in_order(self) -> list[Report]:
        return sorted(self.reports, key=lambda report: report["position"])

    def failures(self, crashes: list[str]) -> str | None:
        """Return a message that lists the failed jobs, or None. `crashes` say why jobs ended without a report."""
        causes = [f"{report['name']}: {report['failure']}" for report in self._in_order() if report["failure"]]
        reported = {report["position"] for report in self.reports}
        silent = [name for position, name in enumerate(self.names or ()) if position not in reported]
        lost = len(silent) if self.names else len(crashes)
        heading = f"{len(causes) + lost} of {counted(len(self.reports) + lost, 'job')} failed:"
        if silent:
            causes.append(f"{listing(silent)}: no result came back")
        causes += dict.fromkeys(crashes)
        return heading + "".join(f"\n  - {cause}" for cause in causes) if causes else None

    def _time_left(self) -> str:
        ran = sum(not report["skipped"] for report in self.reports)
        left = len(self.names or ()) - len(self.reports)
        if not ran or left <= 0:
            return ""
        minutes, seconds = divmod(round((time.monotonic() - self.started) / ran * left), 60)
        return f", {minutes}:{seconds:02} left"


def _status(report: Report) -> str:
    result = report["result"]
    if result is None:
        return "failed"
    if "best" not in result:
        return "checked"
    measure = Measure.of(result)
    error = f"cross-validated {measure.name} {measure.text(result['best']['cv_error'])}"
    if report["failure"]:
        return f"{error}, but not stored"
    return f"skipped, as it has finished before; {error}" if report["skipped"] else error
