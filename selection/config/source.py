"""Read one config file, as people write it."""

import os
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from selection.base.errors import SelectionError
from selection.base.secrets import withhold
from selection.config.folders import SHIPPED, file_of, roots
from selection.config.shorthand import Content, expand_shorthand

_OWN_PACKAGES = (None, "_group_", "families")  # `# @package` headers that do not name the family
_FAMILY_KEYS = {"estimator", "grid", "_target_"}


def read_config(file: Path, group: str, package: str | None) -> Content:
    """`package` is what the file's `# @package` header says, if it has one."""
    content = _read_yaml(file)
    if group == "experiments":
        expand_shorthand(content)
    if group == "families" and package in _OWN_PACKAGES:
        content = _under_its_name(content, file.stem)
    tracking = content.get("tracking")
    if isinstance(tracking, dict) and isinstance(tracking.get("uri"), str):
        tracking["uri"] = withhold(tracking["uri"])
    return content


def family_file(name: str, shipped: bool = False) -> dict[str, Any]:
    """A family's settings as `families=[name]` would give them; or as `shipped`, whatever the user's own file says."""
    files = (file_of(root, f"families/{name}") for root in ([SHIPPED] if shipped else roots()))
    content = _under_its_name(_read_yaml(next(filter(None, files))), name)
    return dict(content.get(name, content))


def _under_its_name(content: Content, name: str) -> Content:
    """A family's file may leave out its name, and the keys that have defaults."""
    if content.keys() & _FAMILY_KEYS:
        return {name: {"grid": {}, "scale": False, "impute": "auto", "encode": "auto"} | content}
    return content


def _read_yaml(file: Path) -> Content:
    shown = os.path.relpath(file)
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
