"""Read one config file, as people write it."""

from pathlib import Path
from typing import Any

from selection.base.secrets import withhold
from selection.config.folders import PRIMARY, SHIPPED, search_path, top_group, without_suffix
from selection.config.keys import GROUPS
from selection.config.shorthand import Content, expand_shorthand
from selection.config.yaml_file import read_yaml

_OWN_PACKAGES = (None, "_group_", "families")  # `# @package` headers that do not name the family
_FAMILY_KEYS = {"estimator", "grid", "_target_"}


def read_config(file: Path, config_path: str, package: str | None) -> Content:
    """`package` is what the file's `# @package` header says, if it has one."""
    content, group = read_yaml(file), top_group(config_path)
    if without_suffix(config_path) == search_path().primary != PRIMARY:
        _build_on_shipped(content)
    elif group == "experiments" or ("/" not in config_path and _changes_the_shipped(config_path, content)):
        expand_shorthand(content)
    if group == "families" and package in _OWN_PACKAGES:
        content = _under_its_name(content, file.stem)
    tracking = content.get("tracking")
    if isinstance(tracking, dict) and isinstance(tracking.get("uri"), str):
        tracking["uri"] = withhold(tracking["uri"])
    return content


def family_file(name: str, shipped: bool = False) -> dict[str, Any]:
    """A family's settings as `families=[name]` would give them; or as `shipped`, whatever the user's own file says."""
    file = (SHIPPED if shipped else search_path()).file_of(f"families/{name}")
    assert file
    content = _under_its_name(read_yaml(file), name)
    return dict(content.get(name, content))


def _build_on_shipped(primary: Content) -> None:
    """A primary config need hold only what it changes, unless it lists the groups itself."""
    if _lists_groups(primary):
        return
    if isinstance(defaults := primary.get("defaults") or [], list) and not _inherits_groups(primary):
        primary["defaults"] = [f"/{PRIMARY}", *defaults]
    expand_shorthand(primary)


def _changes_the_shipped(config_path: str, content: Content) -> bool:
    """For a config that a primary one inherits from."""
    return without_suffix(config_path) != PRIMARY and not _lists_groups(content)


def _defaults_of(content: Content) -> list[Any]:
    return defaults if isinstance(defaults := content.get("defaults"), list) else []


def _lists_groups(content: Content) -> bool:
    """Without `override`, and without inheriting them."""
    listed = {key for entry in _defaults_of(content) if isinstance(entry, dict) for key in entry}
    return bool(listed & set(GROUPS.values())) and not _inherits_groups(content)


def _inherits_groups(content: Content) -> bool:
    files = (search_path().file_of(entry.lstrip("/")) for entry in _defaults_of(content) if isinstance(entry, str))
    return any(_lists_groups(parent) or _inherits_groups(parent) for parent in map(read_yaml, filter(None, files)))


def _under_its_name(content: Content, name: str) -> Content:
    """A family's file may leave out its name, and the keys that have defaults."""
    if content.keys() & _FAMILY_KEYS:
        return {name: {"grid": {}, "scale": False, "impute": "auto", "encode": "auto", "sample": None} | content}
    return content
