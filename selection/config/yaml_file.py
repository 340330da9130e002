"""A YAML file → plain data, within limits."""

from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from selection.base import paths
from selection.base.errors import SelectionError


def read_yaml(file: Path) -> dict[Any, Any]:
    shown = paths.shown(file)
    try:
        with file.open("rb") as stream:  # bytes, so that YAML itself sees a byte-order mark
            content = OmegaConf.to_container(OmegaConf.load(stream))
    except yaml.MarkedYAMLError as error:
        raise SelectionError(f"{shown}, {_located(error)}.") from None
    except yaml.YAMLError as error:
        raise SelectionError(f"{shown} is not YAML ({str(error).splitlines()[0]}). Save it as UTF-8.") from None
    except (OSError, OmegaConfBaseException) as error:
        raise SelectionError(f"{shown} cannot be read: {str(error).splitlines()[0]}") from None
    if not isinstance(content, dict):
        raise SelectionError(f"{shown} must hold `key: value` lines, not a list.")
    return content


def _located(error: yaml.MarkedYAMLError) -> str:
    """The problem with its line, and where the construct that it breaks began."""
    line = error.problem_mark.line + 1 if error.problem_mark else "?"
    text = f"line {line}: {error.problem}"
    if error.context and error.context_mark:
        text += f" ({error.context} from line {error.context_mark.line + 1})"
    return text
