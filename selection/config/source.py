"""Read one config file, and rewrite the shorthand that we allow into what Hydra expects.

An experiment may choose options as the command line does (`cv: loo`), a user's primary config may hold only what it
changes, and a family's file may leave out its name. "Shipped" configs are those that come with the package.
"""

from pathlib import Path
from typing import Any

from selection.base.errors import SelectionError
from selection.base.secrets import withhold
from selection.config.folders import PRIMARY, SHIPPED, options, search_path, top_group, without_suffix
from selection.config.keys import GROUPS, check_single
from selection.config.yaml_file import read_yaml

_UNNAMED_PACKAGES = (None, "_group_", "families")  # `# @package` headers that do not name the family
_FAMILY_KEYS = {"estimator", "grid", "_target_"}
Content = dict[Any, Any]
Choices = dict[str, Any]  # the option of each group, or a list of families


def read_config(file: Path, config_path: str, package: str | None) -> Content:
    """Return the file's content for Hydra. `package` is what its `# @package` header says, if it has one."""
    content, group = read_yaml(file), top_group(config_path)
    if without_suffix(config_path) == search_path().primary != PRIMARY:
        _build_on_shipped(content)
    elif group == "experiments" or ("/" not in config_path and _changes_the_shipped(config_path, content)):
        expand_shorthand(content)
    if group == "families" and package in _UNNAMED_PACKAGES:
        content = _under_its_name(content, file.stem)
    tracking = content.get("tracking")
    if isinstance(tracking, dict) and isinstance(tracking.get("uri"), str):
        tracking["uri"] = withhold(tracking["uri"])
    return content


def family_file(name: str, shipped: bool = False) -> dict[str, Any]:
    """Return a family's settings as `families=[name]` would; with `shipped`, ignoring the user's file of that name."""
    file = (SHIPPED if shipped else search_path()).file_of(f"families/{name}")
    assert file
    content = _under_its_name(read_yaml(file), name)
    return dict(content.get(name, content))


def _build_on_shipped(primary: Content) -> None:
    """Make a user's primary config inherit from the shipped one, in place, unless it lists the groups itself."""
    if _lists_groups(primary):
        return
    if isinstance(defaults := primary.get("defaults") or [], list) and not _inherits_groups(primary):
        primary["defaults"] = [f"/{PRIMARY}", *defaults]
    expand_shorthand(primary)


def _changes_the_shipped(config_path: str, content: Content) -> bool:
    """Whether a top-level config, which a primary one inherits from, holds only changes to the shipped one."""
    return without_suffix(config_path) != PRIMARY and not _lists_groups(content)


def _defaults_of(content: Content) -> list[Any]:
    return defaults if isinstance(defaults := content.get("defaults"), list) else []


def _lists_groups(content: Content) -> bool:
    """Whether the config's `defaults` choose any of our groups, without `override` and without inheriting them."""
    listed = {key for entry in _defaults_of(content) if isinstance(entry, dict) for key in entry}
    return bool(listed & set(GROUPS.values())) and not _inherits_groups(content)


def _inherits_groups(content: Content) -> bool:
    files = (search_path().file_of(entry.lstrip("/")) for entry in _defaults_of(content) if isinstance(entry, str))
    return any(_lists_groups(parent) or _inherits_groups(parent) for parent in map(read_yaml, filter(None, files)))


def _under_its_name(content: Content, name: str) -> Content:
    """Return a family's settings under its name and with defaults filled in, if its file leaves the name out."""
    if content.keys() & _FAMILY_KEYS:
        return {name: {"grid": {}, "scale": False, "impute": "auto", "encode": "auto", "sample": None} | content}
    return content


def expand_shorthand(experiment: Content) -> None:
    """Turn an experiment that is written as the command line is into what Hydra expects, in place.

    cv: loo                      defaults:
    data.path: d.csv       →       - _self_
                                   - override /cv: loo
                                 data:
                                   path: d.csv
    """
    _nest_dotted_keys(experiment)
    defaults = experiment.pop("defaults", None) or []
    if not isinstance(defaults, list):
        raise SelectionError("An experiment's `defaults` must be a list, with lines like `- override /cv: loo`.")
    choices = _take_choices_from_defaults(defaults) | _take_choices_from_keys(experiment)
    for group, option in choices.items():
        check_single(group, option)
    if not defaults and not choices:
        return
    if "_self_" not in defaults:
        defaults.append("_self_")
    overrides = [{f"override /{group}": option} for group, option in choices.items() if option is not None]
    experiment["defaults"] = defaults + overrides  # Hydra wants overrides last


def _is_choice(value: Any) -> bool:
    """Whether a section's value names options, and does not hold settings."""
    return isinstance(value, str | list)


def _nest_dotted_keys(experiment: Content) -> None:
    for key in [key for key in experiment if isinstance(key, str) and "." in key]:
        *parents, last = key.split(".")
        top = parents[0]
        if top in GROUPS and _is_choice(experiment.get(top)):
            # `cv: kfold` beside `cv.folds: 5`: the choice makes way for the settings.
            experiment["defaults"] = [*(experiment.get("defaults") or ()), {GROUPS[top]: experiment.pop(top)}]
        section = experiment
        for name in parents:
            section = section.setdefault(name, {})
            if not isinstance(section, dict):
                raise SelectionError(f"{key} is set, but {name} is also given a plain value. Keep one.")
        section[last] = experiment.pop(key)


def _take_choices_from_defaults(defaults: list[Any]) -> Choices:
    """Remove and return the entries that choose for our groups, with or without Hydra's `override` and slash."""
    choices = {}
    for entry in list(defaults):
        if not isinstance(entry, dict) or len(entry) != 1:
            continue
        ((written, option),) = entry.items()
        group = str(written).removeprefix("override ").strip("/ ")
        if group in GROUPS.values():
            choices[group] = option
            defaults.remove(entry)
    return choices


def _take_choices_from_keys(experiment: Content) -> Choices:
    """Remove and return choices like `cv: loo`; also `cv: {name: loo}`, which would outrank the command line."""
    choices = {}
    for key, group in (GROUPS | {"cv@outer": "cv@outer"}).items():
        value = experiment.get(key)
        if _is_choice(value):
            choices[group] = experiment.pop(key)
        elif isinstance(value, dict) and key != "families":
            naming_key = "source" if key == "data" else "name"
            folder = group.partition("@")[0]
            if value.get(naming_key) in options(folder):
                choices[group] = value.pop(naming_key)
    return choices
