"""Run a sweep: check all its jobs, hand them to Hydra's sweeper and launcher, and account for each.

The `master` config is the sweep's own, from which each job's is composed. A launcher returns nothing until all jobs
have ended, so each job also reports to a `Ledger` as it ends.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from omegaconf import DictConfig, OmegaConf

from selection.base.errors import SelectionError, listing, log, notice, one_line
from selection.config.folders import SearchPath
from selection.config.hydra_adapter import as_job, is_grid, parse
from selection.config.hydra_settings import check_sweeper, is_queued
from selection.config.keys import DELTA
from selection.config.overrides import key_of, normalise
from selection.core.result import DryRun, Result
from selection.jobs.compare import compare
from selection.jobs.output_folder import OutputFolder, launch_id
from selection.jobs.provenance import modules_only_here
from selection.jobs.run import Job, Outcome, objective
from selection.jobs.sweep.jobs import JobLoader, checked_jobs, grid_of
from selection.jobs.sweep.ledger import Ledger, add_outcome, new_report
from selection.jobs.sweep.pool import packed_settings
from selection.jobs.sweep.queue import QueuedTask
from selection.jobs.sweep.resume import finished_before, uses_store
from selection.jobs.sweep.running import Running
from selection.jobs.sweep.task import Task, job_name
from selection.report.compare.comparison import Compared
from selection.report.terminal.comparison import comparison_text
from selection.report.terminal.console import line_width
from selection.tracking.names import SWEEP_TAG
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store


def sweep(
    path: SearchPath, master: DictConfig, overrides: list[str], no_workers: str | None, show: Callable[[str], None]
) -> list[Result | DryRun]:
    """Return the jobs' results, or raise one error that lists those that failed.

    `no_workers` says why the jobs are left to Hydra's launcher, if they are. `show` gets the text to print.
    """
    imported = set(sys.modules)  # before validation imports what the config names
    sweep_id, arguments = launch_id(), _arguments(master, overrides)
    check_sweeper(master, arguments)
    shared = [override for override in arguments if not parse(override).is_sweep_override()]
    swept = [key_of(override) for override in arguments if override not in shared]
    folder = OutputFolder(master.hydra.sweep, "hydra.sweep.dir", sweep_id)
    with folder.in_use():
        loader = JobLoader(path, str(folder.path))
        # Another sweeper makes up its jobs as it goes, so only what they share can be checked now.
        grid = grid_of(loader, arguments) if is_grid(master) else [shared]
        jobs = checked_jobs(loader, master, grid)
        has_workers = _has_workers(jobs, no_workers, imported)
        with as_job(loader.load_sweep_config(master, grid[0]), 0, lambda: str(folder.path)):
            store = open_store(jobs[0].settings.tracking.uri) if uses_store(jobs[0].settings) else None
        names = [job_name(list(map(normalise, job)), swept) for job in grid] if is_grid(master) else None
        ledger = Ledger(folder.path / f".reports-{sweep_id}", names, show, in_order=not is_queued(master))
        with ledger.open():
            finished = _report_finished(jobs, names, sweep_id, ledger) if names else {}
            kind = QueuedTask if is_queued(master) else Task
            errors = {position: objective(outcome.result) for position, outcome in finished.items()}
            task = kind(sweep_id, ledger.folder, Path.cwd(), path, swept, errors)
            running = Running(loader, master, task, ledger, store)
            broke_off = running.to_its_end(arguments, has_workers)
        folder.keeps_logs = bool(broke_off) or (running.has_lost_a_job and is_queued(master))
    compared = compare(ledger.runs(finished), jobs[0].settings.bounds.delta)
    if compared.leaderboard.rankings and jobs[0].settings.format == "table":
        show(comparison_text(compared, line_width()))
    if store:
        with suppress(SelectionError):  # a store that fails is among the failures
            _say_next_steps(store, sweep_id, compared)
    if failures := ledger.failures(broke_off):
        if store:
            failures += "\nThe same command runs only what has not finished."
        raise SelectionError(failures)
    return ledger.results()


def _arguments(master: DictConfig, overrides: list[str]) -> list[str]:
    """Return the overrides to sweep: the config's, which are taken out of `master`, and the command line's."""
    declared = master.hydra.sweeper.get("params") or {}
    written = OmegaConf.to_container(declared) if declared else {}  # each job resolves its own
    words = [normalise(f"{key}={value}") for key, value in cast(dict[str, Any], written).items()]
    given = {key_of(word) for word in overrides if parse(word).is_hydra_override()}  # every job has these already
    if declared:
        master.hydra.sweeper.params = None
    return list({key_of(word): word for word in (*words, *overrides) if key_of(word) not in given}.values())


def _has_workers(jobs: list[Job], of_the_config: str | None, imported: set[str]) -> bool:
    """Whether the jobs go to workers of our own, unless there is a reason against. Only those can keep a timeout."""
    has_timeout = any(job.settings.timeout for job in jobs)  # which asks for workers, whatever a program has imported
    reason = of_the_config or _tied_to_this_process(jobs, set() if has_timeout else imported)
    if reason and has_timeout:
        raise SelectionError(f"timeout cannot be enforced, as {reason}. Leave out one or the other.")
    if reason and not of_the_config:
        notice(f"The sweep starts no workers of its own, as {reason}.")
    return not reason


def _tied_to_this_process(jobs: list[Job], imported: set[str]) -> str | None:
    """Return why no worker would run the jobs as this process does, as when a notebook defines a class; or None."""
    if modules := {name for job in jobs for name in modules_only_here(job.settings, imported)}:
        return f"it uses code that this program has loaded ({listing(sorted(modules))})"
    try:
        packed_settings()
    except Exception as error:
        return f"this program's resolvers or configs cannot be sent to a worker ({one_line(error)})"
    return None


def _report_finished(jobs: list[Job], names: list[str], sweep_id: str, ledger: Ledger) -> dict[int, Outcome]:
    """Report the jobs that have finished before, and return their outcomes by position."""
    outcomes = finished_before(jobs, sweep_id)
    for position, outcome in outcomes.items():
        report = new_report(position, names[position])
        add_outcome(report, outcome, jobs[position].settings)
        report["notices"] = outcome.cautions
        ledger.take(report)
    return outcomes


def _say_next_steps(store: "Store", sweep_id: str, compared: Compared) -> None:
    """Print the closing lines: links to the ranked runs, and the commands that compare those that have finished."""
    from selection.tracking.views import Sweep, ranked_links

    if not (runs := store.tagged(SWEEP_TAG, sweep_id, part=True)):
        return
    used = dict.fromkeys(run.info.experiment_id for run in reversed(runs))
    links = [each for experiment in used for each in ranked_links(store, experiment, Sweep(sweep_id, compared))]
    lines = [f"Runs: {link}" + (f"  ({what})" if len(links) > 1 else "") for what, link in links]
    if any(run.info.status == "FINISHED" for run in runs):
        which = f"sweep={sweep_id}" + (f" delta={compared.delta:g}" if compared.delta != DELTA else "")
        lines.append(f"With a figure: selection compare {which} plot=sweep.png")
        lines.append(f"All of it on one page: selection report {which}")
    log.info("\n".join(lines))
