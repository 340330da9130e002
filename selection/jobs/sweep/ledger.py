"""Gather what a sweep's jobs report as they end, and show the sweep's progress."""

import json
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, TypedDict

from selection.assess.stats.pairing import Variation
from selection.base.errors import counted, listing, log, notice
from selection.base.interrupts import before_forced_exit
from selection.config.schema import Settings
from selection.core.json_values import as_json
from selection.core.result import DryRun, Result
from selection.jobs.compare import Runs
from selection.jobs.compare.held_out import stored_variation, variation_of
from selection.jobs.provenance import USER_CODE
from selection.jobs.run import Outcome
from selection.jobs.run.looks import Looks
from selection.jobs.run.tables import held_out_table
from selection.report.compare.runs import NamedResult
from selection.report.wording.measure import Measure
from selection.tracking.names import setting_params

_in_this_process: dict[Path, "Ledger"] = {}
_Input = tuple[str, str | None]  # a data file and its worksheet, or one of the user's modules


class Report(TypedDict):
    """What a job tells the ledger."""

    position: int  # in the sweep
    name: str
    settings: dict[str, Any]  # by dotted keys
    result: Result | DryRun | None  # only a `Result` has the key "best"
    skipped: bool  # as an earlier run did the same job
    variation: Variation | None  # for the paired tests
    text: str | None  # to show at once
    failure: str | None
    notices: list[str]


def new_report(position: int, name: str, failure: str | None = None) -> Report:
    return Report(
        position=position,
        name=name,
        settings={},
        result=None,
        skipped=False,
        variation=None,
        text=None,
        failure=failure,
        notices=[],
    )


def add_outcome(report: Report, outcome: Outcome, settings: Settings) -> None:
    report["settings"] = as_json(setting_params(settings.model_dump()))
    report["result"], report["skipped"] = outcome.result, outcome.skipped
    if settings.format == "json" or settings.dry_run or settings.verbose:
        report["text"] = outcome.text(settings)


def variation_in(outcome: Outcome) -> Variation | None:
    if outcome.study and "best" in outcome.result:
        return variation_of(held_out_table(outcome.study), outcome.result, outcome.study.options.time_ordered)
    return stored_variation(outcome.earlier) if outcome.earlier else None


def looks_of(folder: Path, position: int) -> Looks:
    return Looks(folder / "looks", position)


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
    in_order: bool  # a report is shown only after those of all earlier jobs
    reports: dict[int, Report] = field(default_factory=dict)  # by position
    started: float = field(default_factory=time.monotonic)
    _versions: dict[_Input, tuple[str, str]] = field(
        default_factory=dict
    )  # its hash, and the name of a job that had it
    _held: dict[int, Report] = field(default_factory=dict)  # taken, but not yet shown
    _ran: int = 0  # the jobs that have ended and were not skipped
    _lock: threading.Lock = field(default_factory=threading.Lock)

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
            for position in sorted(self._held):  # of a sweep that has broken off
                self._show(position)

    def take(self, report: Report) -> None:
        """Keep a job's first report, and show those whose turn has come."""
        position = report["position"]
        with self._lock:
            if position in self.reports:
                return
            self.reports[position] = self._held[position] = report
            self._ran += not report["skipped"]
            if report["skipped"] or not report["result"]:
                looks_of(self.folder, position).withdraw()
            while (due := self._shown if self.in_order else position) in self._held:
                self._show(due)

    @property
    def _shown(self) -> int:
        return len(self.reports) - len(self._held)

    def _show(self, position: int) -> None:
        """Show a report's notices, its text and a line of progress."""
        report = self._held.pop(position)
        for text in report["notices"]:
            notice(text)
        if report["text"]:
            self.show(report["text"])
        total = len(self.names) if self.names else "?"
        log.info(f"[{self._shown}/{total}{self._time_left()}] {report['name']}: {_status(report)}")
        self._notice_changes(report)

    def _collect(self) -> None:
        for file in sorted(self.folder.glob("*.done"), key=lambda file: int(file.stem)):
            report = json.loads(file.read_bytes())
            file.unlink()
            self.take(report)

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(0.3):
            self._collect()

    def _notice_changes(self, report: Report) -> None:
        """Give a notice if a job has met another version of a data file, or of the user's code, than an earlier one."""
        for (name, part), version in _versions_of(report).items():
            first_version, first_job = self._versions.setdefault((name, part), (version, report["name"]))
            if version != first_version:
                self._versions[name, part] = version, report["name"]
                verb, kind = ("ran", "code") if version.startswith(USER_CODE) else ("read", "data")
                notice(
                    f"{name} changed during the sweep: {report['name']} {verb} other {kind} than {first_job}, so their "
                    f"errors cannot be compared. The same command runs again those jobs that {verb} the old {kind}."
                )

    def results(self) -> list[Result | DryRun]:
        return [report["result"] for report in self._in_order() if report["result"]]

    def runs(self, finished: Mapping[int, Outcome]) -> Runs:
        """Return the results to compare: no dry runs, and a run only once even if a sweeper asked for it twice.

        `finished` are the jobs that were not launched.
        """
        runs: dict[object, tuple[NamedResult, Callable[[], Variation | None]]] = {}
        for report in self._in_order():
            if (result := report["result"]) and "best" in result:
                run, outcome = NamedResult(report["name"], report["settings"], result), finished.get(report["position"])
                variation = partial(variation_in, outcome) if outcome else partial(itemgetter("variation"), report)
                runs.setdefault(result["run_id"] or report["position"], (run, variation))
        return dict(runs.values())

    def _in_order(self) -> list[Report]:
        return [self.reports[position] for position in sorted(self.reports)]

    def failures(self, broke_off: str | None) -> str | None:
        """Return a message that lists the failed jobs, or None. `broke_off` says why the sweep ended early."""
        causes = [f"{report['name']}: {report['failure']}" for report in self._in_order() if report["failure"]]
        silent = [name for position, name in enumerate(self.names or ()) if position not in self.reports]
        lost = len(silent) if self.names else bool(broke_off)
        heading = f"{len(causes) + lost} of {counted(len(self.reports) + lost, 'job')} failed:"
        if silent:
            causes.append(f"{listing(silent)}: no result came back")
        if broke_off:
            causes.append(f"the sweep broke off: {broke_off}")
        return heading + "".join(f"\n  - {cause}" for cause in causes) if causes else None

    def _time_left(self) -> str:
        left = len(self.names or ()) - len(self.reports)
        if not self._ran or left <= 0:
            return ""
        minutes, seconds = divmod(round((time.monotonic() - self.started) / self._ran * left), 60)
        return f", {minutes}:{seconds:02} left"


def _versions_of(report: Report) -> dict[_Input, str]:
    result, settings = report["result"], report["settings"]
    if not result or "best" not in result:
        return {}
    versions: dict[_Input, str] = {}
    for key, digest in result["data"]["hashes"].items():
        if file := settings.get(f"data.{key}"):
            versions[file, settings.get("data.sheet")] = digest
    for module, version in result["environment"]["versions"].items():
        if version.startswith(USER_CODE) and module != "__main__":  # a notebook's is new in every job
            versions[module, None] = version
    return versions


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
