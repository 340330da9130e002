"""Check the config's `hydra` section: turn on the logging that it needs, and report settings that cannot work here."""

import multiprocessing
from functools import cache
from importlib import metadata, resources
from typing import Any, cast

import yaml
from omegaconf import DictConfig, OmegaConf

from selection.base.errors import SelectionError, notice
from selection.config.hydra_adapter import Loader, hydra_overrides, names_launcher
from selection.config.overrides import key_of

_LOGS = {"hydra/hydra_logging": "default", "hydra/job_logging": "stdout"}


def logging_wanted(config: DictConfig, overrides: list[str]) -> list[str]:
    """Return overrides that turn Hydra's logging on, if callbacks or `hydra.verbose` need it. It is off by default."""
    hydra, chosen = config.hydra, {key_of(override) for override in overrides}
    if not (hydra.callbacks or hydra.verbose):
        return []
    are_off = [group for group in _LOGS if hydra.runtime.choices.get(group) == "none" and group not in chosen]
    return [f"{group}={_LOGS[group]}" for group in are_off]


def notice_unhonoured(config: DictConfig, is_sweep: bool) -> None:
    """Give a notice for each of Hydra's settings that is ignored here, or is likely a mistake."""
    hydra = config.hydra
    given = [key_of(override) for override in hydra_overrides(config)]

    def first_given(*prefixes: str) -> str | None:
        return next((key for key in given if key.replace("/", ".").startswith(prefixes)), None)

    if hydra.job.chdir:
        notice(
            "hydra.job.chdir is not honoured: data, configs and the store are found from the working folder. "
            "A job's own folder is ${hydra:runtime.output_dir}."
        )
    if key := first_given("hydra.help") or _changed_help(hydra.help):
        notice(f"{key} is not honoured: selection --help has its own text.")
    if is_sweep and (key := first_given("hydra.run.")):
        notice(f"{key} applies only to a single run. A sweep's folder is hydra.sweep.dir.")
    if is_sweep and "maximize" in str(OmegaConf.select(config, "hydra.sweeper.direction")):
        notice("hydra.sweeper.direction is maximize, but each job returns an error, of which less is better.")
    plugins = [group for group in ("hydra/launcher", "hydra/sweeper") if hydra.runtime.choices.get(group) != "basic"]
    if not is_sweep and (key := first_given("hydra.launcher", "hydra.sweep") or next(iter(plugins), None)):
        notice(f"{key} applies only to a sweep, so this run does without it. Add -m to use it.")


def _changed_help(section: DictConfig) -> str | None:
    written = cast(dict[str, Any], OmegaConf.to_container(section))
    return next((f"hydra.help.{key}" for key, text in _hydras_help().items() if written.get(key) != text), None)


@cache
def _hydras_help() -> dict[str, Any]:
    return dict(yaml.safe_load(resources.files("hydra.conf").joinpath("hydra/help/default.yaml").read_bytes()))


def why_no_workers(loader: Loader, config: DictConfig, overrides: list[str]) -> str | None:
    """Return why a sweep's jobs are left to Hydra's launcher; or None if they go to workers of our own.

    Those also stand in for joblib's, which are the same but for all ending when one of them dies.
    """
    target = config.hydra.launcher._target_
    if is_queued(config):
        return "submitit runs the jobs. Its own limit is hydra.launcher.timeout_min"
    if config.hydra.callbacks:
        return "the sweep has callbacks, which only Hydra's launchers call"
    if "joblib" not in target and (not target.endswith("BasicLauncher") or names_launcher(loader, overrides)):
        return "the sweep names a launcher"
    if multiprocessing.parent_process():
        return "this process is itself a worker"
    return None


def is_queued(config: DictConfig) -> bool:
    return "submitit" in config.hydra.launcher._target_


def check_sweeper(config: DictConfig, arguments: list[str]) -> None:
    """Refuse what the Optuna sweeper cannot do."""
    sweeper = config.hydra.sweeper
    globs = [each for each in arguments if each.partition("=")[2].startswith("glob(")]
    if "optuna" in sweeper._target_ and globs:
        raise SelectionError(f"{globs[0]}: the Optuna sweeper cannot expand it. List the options, as in choice(a,b).")
    if "optuna" in sweeper._target_ and sweeper.get("storage") and metadata.version("optuna").startswith("2."):
        raise SelectionError(
            "hydra.sweeper.storage: the Optuna that its plugin pins cannot use MLflow's version of SQLAlchemy. "
            "Leave it out. With hydra.sweeper.sampler.seed set, the same command resumes from the finished runs."
        )
