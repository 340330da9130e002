"""Compose one config from the YAML files and the overrides, and reword Hydra's errors so that they name the fix."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import InterpolationResolutionError, OmegaConfBaseException

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.config.folders import options
from selection.config.hydra_adapter import Loader
from selection.config.overrides import key_of

_EXTRAS = {  # the pip extra that installs each of Hydra's plugins
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "slurm",
    "hydra/launcher/submitit_slurm": "slurm",
    "hydra/sweeper/optuna": "optuna",
}


@dataclass(frozen=True)
class Composed:
    """A config that is composed, but not yet validated."""

    config: DictConfig
    overrides: list[str]  # as Hydra accepted them
    problems: list[str]  # for validation to report along with its own


def compose(loader: Loader, overrides: list[str], mode: RunMode = RunMode.RUN) -> Composed:
    """Compose the config. An unknown key is added for now, so that validation can report it with all other problems."""
    overrides, added = list(overrides), []
    while True:
        try:
            config = loader.load_configuration(loader.path.primary, overrides, mode)
            break
        except RecursionError:
            raise SelectionError("A config includes itself through `defaults`. Remove that entry.") from None
        except HydraException as error:
            unknown = re.match(r"Could not override '([^']+)'\.\nTo append to your config", str(error))
            refused = [each for each in overrides if unknown and each.partition("=")[0] == unknown[1]]
            if not refused or refused[0].startswith("hydra"):
                raise SelectionError(_explained(error)) from None
            added += refused
            overrides = [f"++{each}" if each in refused else each for each in overrides]
    problems = []
    keys = {key_of(override) for override in overrides}
    if (
        "data" in keys
        and "data.path" not in keys
        and all(OmegaConf.select(config, f"data.{key}") for key in ("source", "path"))
    ):
        problems.append("data=… is given, but the experiment's data.path would replace it. Add data.path=null.")
    for override in added:
        parts = key_of(override).split(".")  # such as families.svm.grid.C, which the schema cannot check
        selected = parts[0] == "families" and len(parts) > 3 and _has_estimator(config, parts[1])
        if selected and parts[2] in ("grid", "estimator") and parts[3] != "_target_":
            known = [key for key in config.families[parts[1]][parts[2]] if isinstance(key, str) and key != parts[3]]
            problems.append(
                f"{key_of(override)} is not in the family's file.{did_you_mean(parts[3], known)} "
                f"To add it, write '+{override}'"
            )
    return Composed(config, overrides, problems)


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's errors into a `SelectionError`. Hydra reads its own settings only as it goes."""
    try:
        yield
    except HydraException as error:
        raise SelectionError(_explained(error)) from None
    except OmegaConfBaseException as error:
        raise SelectionError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None


def plain(config: DictConfig) -> dict[str, Any]:
    """Return the config as plain dicts and lists, with interpolations resolved and without its `hydra` section."""
    try:
        sections = ((str(key), config[key]) for key in config if key != "hydra")
        return {
            key: OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
            for key, value in sections
        }
    except OmegaConfBaseException as error:
        escape = " To keep ${…} as text, write \\${…}." if isinstance(error, InterpolationResolutionError) else ""
        raise SelectionError(f"{error.full_key}: {str(error).splitlines()[0]}.{escape}") from None


def _has_estimator(config: DictConfig, family: str) -> bool:
    return OmegaConf.select(config, f"families.{family}.estimator._target_") is not None


def _explained(error: HydraException) -> str:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        if extra := _EXTRAS.get(error.missing_cfg_file):
            return f"{group}={option} needs an extra: in the project's folder, pip install '.[{extra}]'"
        known = error.options or options(group)
        file = " For your own file, use data.path=…" if group == "data" else ""
        return f"{group} has no option {option!r}.{did_you_mean(option, known)} It has: {listing(known, 30)}.{file}"
    lines = [str(each).strip() for each in (error, error.__cause__ or error.__context__ or "")]
    detail = lines[1].splitlines()[0] if lines[1] else ""
    if "DictConfig" in detail and "ListConfig" in detail:
        detail = "A mapping cannot replace a list. Write a range as text, like 1..10 or log:0.01..100:5."
    return " ".join(f"{lines[0]} {detail}".split())
