"""Turn overrides into one run or a sweep, and leave a calling program's environment as it was."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from selection.base.errors import SelectionError
from selection.base.isolation import warm_up
from selection.base.paths import new_folder
from selection.base.ranges import FORMS
from selection.config.compose import compose, explaining_errors
from selection.config.estimators import as_text
from selection.config.flags import Arguments
from selection.config.hydra_adapter import Loader, parse
from selection.config.hydra_settings import logging_wanted, notice_unhonoured, why_no_workers
from selection.config.overrides import LIST_KEYS, key_of, quoted, quoted_form, run_name
from selection.jobs.output_folder import launch_id
from selection.tracking import LOGGERS, quieten_mlflow

if TYPE_CHECKING:
    import pandas as pd

# The modules that a job imports only once it stores its run.
_TO_STORE = (
    "selection.tracking.resuming",
    "selection.report.plots",
    "mlflow.store.tracking.sqlalchemy_store",
    "mlflow.pyfunc",
    "skops.io",
)


def run(overrides: Sequence[str] = (), *, data: "pd.DataFrame | None" = None) -> Any:
    """Run a config as the command does.

    Parameters
    ----------
    overrides : list of str, optional
        What would follow `selection` on the command line, without the shell's quotes.
    data : pandas.DataFrame, optional
        The table, in place of `data.path`. `data.target` names its target. A tracked run stores a copy of it,
        so that the run's id is enough for a replay.

    Returns
    -------
    dict or list of dict
        The object that `format=json` prints. A sweep, which "-m" asks for or an experiment declares,
        gives a list of them.

    Raises
    ------
    SelectionError
        For bad input, or a failed job.

    Examples
    --------
    >>> import selection
    >>> result = selection.run(["data=iris", "families=[logistic]", "tracking.enabled=false"])
    >>> result["best"]["family"], result["data"]["rows"]
    ('logistic', 150)
    """
    if isinstance(overrides, str):
        raise SelectionError(f"run takes a list of overrides, such as run({overrides.split()!r}).")
    with environment_restored():
        arguments = Arguments.read(list(overrides))
        if arguments.question:
            raise SelectionError(f"{arguments.question} is for the command line. Here, dry_run=true runs nothing.")
        if data is None:
            return launch(arguments, show=None)
        if "data.path" in map(key_of, arguments.overrides):
            raise SelectionError("data.path and the argument data both give the table. Remove one of them.")
        with _saved(data) as file:
            return launch(Arguments.read([*overrides, f"data.path={quoted(as_text(str(file)))}"]), show=None)


@contextmanager
def _saved(frame: "pd.DataFrame") -> Iterator[Path]:
    """Save the frame to a temporary file: in the working folder if possible, where jobs on other machines see it."""
    from selection.data.frames import save_frame

    folder = new_folder(Path(f".selection-data-{launch_id()}").absolute())
    try:
        yield save_frame(frame, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def launch(arguments: Arguments, show: Callable[[str], None] | None) -> Any:
    """Compose the config, run it once or as a sweep, and return the results. `show` gets the text to print."""
    with explaining_errors():
        path, overrides = arguments.search_path(), arguments.overrides
    with path.in_use(), root_logger_restored(), explaining_errors():
        loader = Loader(path)
        swept = [override for override in overrides if parse(override).is_sweep_override()]
        mode = RunMode.MULTIRUN if swept or "--multirun" in arguments.flags else RunMode.RUN
        composed = compose(loader, overrides, mode)
        if wanted := logging_wanted(composed.config, overrides):
            composed = compose(loader, [*overrides, *wanted], mode)
        hydra = composed.config.hydra
        declared = hydra.mode == RunMode.MULTIRUN or (hydra.mode is None and hydra.sweeper.get("params"))
        is_sweep = "--multirun" in arguments.flags or bool(declared and "--run" not in arguments.flags)
        if swept and not is_sweep:
            raise SelectionError(
                f"{swept[0]} gives several values. For one run of each, add -m. {_hint_on_commas(swept[0])}".strip()
            )
        hydra.mode = RunMode.MULTIRUN if is_sweep else RunMode.RUN
        notice_unhonoured(composed.config, is_sweep)
        if is_sweep:
            return _sweep(loader, composed.config, overrides, show)
        from selection.jobs.single import single

        return single(loader, composed, run_name(overrides), show)


def _sweep(loader: Loader, master: DictConfig, overrides: list[str], show: Callable[[str], None] | None) -> Any:
    no_workers = why_no_workers(loader, master, overrides)
    if not no_workers:  # their imports take seconds, so they start before ours
        quieten_mlflow()
        is_tracked = OmegaConf.select(master, "tracking.enabled", throw_on_resolution_failure=False) is not False
        warm_up(["selection.jobs.sweep", *(_TO_STORE if is_tracked else ())])
    from selection.jobs.sweep import sweep

    return sweep(loader.path, master, overrides, no_workers, show or (lambda text: None))


def _hint_on_commas(override: str) -> str:
    """Return how to write the override if its commas were meant as a list or as text, and not as a sweep."""
    key, _, value = override.partition("=")
    if ".grid." in key or key in ("families", "features.k", *LIST_KEYS):
        return FORMS if "(" in value else f"For a list, write '{key}=[{value}]'."
    if key.startswith("data.") or key == "name":
        return f'For text, write "{quoted_form(override)}"'
    return ""


@contextmanager
def environment_restored() -> Iterator[None]:
    """On leaving, restore the environment variables, the import path and the levels of MLflow's loggers."""
    variables, path = dict(os.environ), list(sys.path)
    levels = {name: logging.getLogger(name).level for name in LOGGERS}
    had_mlflow = "mlflow" in sys.modules
    try:
        yield
    finally:
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        sys.path[:] = path
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        if not had_mlflow and "mlflow" in sys.modules:  # as the caller's own import would have left it
            logging.getLogger("mlflow").setLevel((variables.get("MLFLOW_LOGGING_LEVEL") or "INFO").upper())


@contextmanager
def root_logger_restored() -> Iterator[None]:
    """On leaving, restore the root logger's level and handlers, which Hydra's logging configs replace."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        for handler in set(root.handlers) - set(handlers):
            handler.close()
        root.setLevel(level)
        root.handlers[:] = handlers
