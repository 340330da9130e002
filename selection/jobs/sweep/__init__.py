"""Run a sweep: check all its jobs, hand them to Hydra's sweeper and launcher, and account for each.

The `master` config is the sweep's own, from which each job's is composed. A launcher returns nothing until all jobs
have ended, so each job also reports to a `Ledger` as it ends.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from selection.base.errors import SelectionError, log
from selection.base.interrupts import before_forced_exit
from selection.base.processes import descendants, end_descendants
from selection.base.secrets import redact
from selection.config.folders import SearchPath
from selection.config.hydra_adapter import as_job, is_grid, parse, run_sweep
from selection.config.hydra_settings import check_sweeper
from selection.config.overrides import key_of, normalise
from selection.config.schema import Settings
from selection.core.result import DryRun, Result
from selection.jobs.output_folder import OutputFolder, launch_id
from selection.jobs.sweep.jobs import JobLoader, checked_settings, grid_of
from selection.jobs.sweep.ledger import Ledger
from selection.jobs.sweep.queue import watching_queue
from selection.jobs.sweep.task import Task, job_name
from selection.report.compare.comparison import Compared
from selection.report.compare.ranking import Leaderboard
from selection.tracking.faults import explained
from selection.tracking.names import SWEEP_TAG
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store


def sweep(
    path: SearchPath, master: DictConfig, overrides: list[str], show: Callable[[str], None]
) -> list[Result | DryRun]:
    """Return the jobs' results, or raise one error that lists those that failed. `show` gets the text to print."""
    sweep_id, arguments = launch_id(), _arguments(master, overrides)
    check_sweeper(master, arguments)
    shared = [override for override in arguments if not parse(override).is_sweep_override()]
    swept = [key_of(override) for override in arguments if override not in shared]
    folder = OutputFolder(master.hydra.sweep, "hydra.sweep.dir", sweep_id)
    with folder.in_use():
        loader = JobLoader(path, str(folder.path))
        # Another sweeper makes up its jobs as it goes, so only what they share can be checked now.
        jobs = grid_of(loader, arguments) if is_grid(master) else [shared]
        settings = checked_settings(loader, master, jobs)
        with as_job(loader.load_sweep_config(master, jobs[0]), 0, lambda: str(folder.path)):
            store = _store_of(settings[0])
        names = [job_name(list(map(normalise, job)), swept) for job in jobs] if is_grid(master) else None
        ledger = Ledger(folder.path / f".reports-{sweep_id}", names, show)
        task = Task(sweep_id, ledger.folder, Path.cwd(), path, swept)
        with ledger.open():
            crashes = _run(loader, master, task, arguments, store, {each.name for each in settings})
        folder.keeps_logs = bool(crashes)
    if (runs := ledger.runs()) and settings[0].format == "table":
        show(Compared(Leaderboard.of(runs)).text())
    if store:
        with suppress(SelectionError):  # a store that fails is among the failures
            _say_next_steps(store, sweep_id)
    if failures := ledger.failures(crashes):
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


def _store_of(settings: Settings) -> "Store | None":
    return open_store(settings.tracking.uri) if settings.tracking.enabled and not settings.dry_run else None


def _run(
    loader: JobLoader, master: DictConfig, task: Task, arguments: list[str], store: "Store | None", names: set[str]
) -> list[str]:
    """Run the jobs, and return why any ended without a report. `names` are the experiments that they log to."""
    crashes: list[str] = []
    earlier_processes = descendants()

    def clear_up() -> None:
        """End the workers, and mark their runs as killed, which they cannot do themselves."""
        end_descendants(but=earlier_processes)
        if store:
            from selection.tracking.resuming import mark_abandoned

            with suppress(SelectionError):
                for name in names:
                    mark_abandoned(store, store.experiment(name))

    is_queued = "submitit" in master.hydra.launcher._target_
    try:
        with before_forced_exit(clear_up), watching_queue(crashes) if is_queued else nullcontext():
            run_sweep(loader, master, task, arguments)
    except KeyboardInterrupt:
        clear_up()
        raise
    except (HydraException, BrokenPipeError):  # a wrong setting of Hydra's, or a closed output
        raise
    except Exception as error:
        crashes.append(f"the sweep broke off: {redact(explained(error))}")
    if crashes:
        clear_up()
    return crashes


def _say_next_steps(store: "Store", sweep_id: str) -> None:
    """Print the closing lines: links to the ranked runs, and the commands that compare those that have finished."""
    from selection.tracking.views import ranked_links

    if not (runs := store.tagged(SWEEP_TAG, sweep_id, part=True)):
        return
    used = dict.fromkeys(run.info.experiment_id for run in reversed(runs))
    links = [each for experiment in used for each in ranked_links(store, experiment, sweep_id)]
    lines = [f"Runs: {link}" + (f"  ({what})" if len(links) > 1 else "") for what, link in links]
    if any(run.info.status == "FINISHED" for run in runs):
        lines.append(f"Paired differences: selection compare sweep={sweep_id} plot=sweep.png")
        lines.append(f"All of it on one page: selection report sweep={sweep_id}")
    log.info("\n".join(lines))
