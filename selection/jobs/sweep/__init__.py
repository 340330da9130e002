"""Many jobs: check them all, run them through Hydra's launcher, and account for each."""

import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.types import RunMode
from omegaconf import DictConfig

from selection.base.errors import SelectionError, log, one_line
from selection.base.secrets import redact
from selection.config.compose import compose
from selection.config.hydra_adapter import Loader, parse, run_launcher, run_sweeper
from selection.config.overrides import key_of, normalise
from selection.config.schema import Settings
from selection.core.result import DryRun, Result
from selection.jobs.sweep.jobs import checked_jobs, grid_of
from selection.jobs.sweep.task import Ledger, Task
from selection.report.comparison import Compared
from selection.report.ranking import Standings
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store


def sweep(loader: Loader, overrides: list[str], show: Callable[[str], None]) -> list[Result | DryRun]:
    sweep_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    folder = Path(".selection/sweeps", sweep_id)
    master = compose(loader, [f"hydra.sweep.dir={folder.as_posix()}", *overrides], RunMode.MULTIRUN).config
    declared = [normalise(f"{key}={value}") for key, value in (master.hydra.sweeper.get("params") or {}).items()]
    arguments = [override for override in (*declared, *overrides) if not parse(override).is_hydra_override()]
    shared = [override for override in arguments if not parse(override).is_sweep_override()]
    # Another sweeper makes up its jobs as it goes, so only what they share can be checked now.
    is_grid = master.hydra.sweeper._target_.endswith("BasicSweeper")
    jobs = checked_jobs(loader, grid_of(arguments) if is_grid else [shared])
    settings, store = jobs[0][1], None
    if settings.tracking.enabled and not settings.dry_run:
        store = open_store(settings.tracking.uri)
    folder.mkdir(parents=True)
    task = Task(sweep_id, folder.absolute(), [key_of(override) for override in arguments if override not in shared])
    ledger, crash = Ledger(folder, len(jobs) if is_grid else None, show), None
    try:
        if is_grid and master.hydra.launcher._target_.endswith("BasicLauncher"):
            _in_turn(task, ledger, jobs)
        else:
            crash = _through_hydra(loader, master, task, ledger, [job for job, _ in jobs] if is_grid else None)
    except KeyboardInterrupt:
        if store:  # a launcher kills its workers before they can mark their runs
            for name in {each.name for _, each in jobs}:
                store.mark_abandoned(store.experiment(name))
        raise
    finally:
        if not crash:  # a launcher's logs matter only after one
            shutil.rmtree(folder, ignore_errors=True)
    done = ledger.results()
    if (entrants := ledger.entrants()) and settings.format == "table":
        show(Compared(Standings.of(entrants)).text())
    if store and entrants:
        log.info(_pointers(store, dict.fromkeys(entrant.result["name"] for entrant in entrants), sweep_id))
    if failures := ledger.failures(crash):
        if store:
            failures += "\nThe same command runs only what has not finished."
        raise SelectionError(failures)
    return done


def _pointers(store: "Store", experiments: Iterable[str], sweep_id: str) -> str:
    from selection.tracking.views import ranked_links

    links = [each for name in experiments for each in ranked_links(store, store.experiment(name), sweep_id)]
    lines = [f"Runs: {link}" + (f"  ({what})" if len(links) > 1 else "") for what, link in links]
    lines.append(f"Paired differences: selection compare sweep={sweep_id} plot=sweep.png")
    return "\n".join([*lines, f"All of it on one page: selection report sweep={sweep_id}"])


def _in_turn(task: Task, ledger: Ledger, jobs: list[tuple[list[str], Settings]]) -> None:
    """As Hydra's basic launcher would, without composing every job again or keeping its config to the end."""
    for position, (overrides, settings) in enumerate(jobs):
        task.run(position, overrides, settings.model_copy)
        ledger.collect()


def _through_hydra(
    loader: Loader, config: DictConfig, task: Task, ledger: Ledger, jobs: list[list[str]] | None
) -> str | None:
    """Hand the jobs to the launcher, or the whole sweep to the sweeper. Returns why it broke off, if it did."""
    stop = threading.Event()
    watcher = threading.Thread(target=ledger.watch, args=[stop])
    watcher.start()
    try:
        if jobs is None:
            run_sweeper(loader, config, task)
        else:
            run_launcher(loader, config, task, jobs)
    except Exception as error:
        return redact(one_line(error))
    finally:
        stop.set()
        watcher.join()
        ledger.collect()
    return None
