"""An experiment's file may be written as the command line is. This turns it into what Hydra expects.

cv: loo                      defaults:
data.path: d.csv       →       - _self_
                               - override /cv: loo
                             data:
                               path: d.csv
"""

from typing import Any

from selection.base.errors import SelectionError
from selection.config.folders import options
from selection.config.keys import GROUPS, check_single

Content = dict[Any, Any]
Choices = dict[str, Any]  # the option of each group, or a list of families


def expand_shorthand(experiment: Content) -> None:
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
    """Entries for our groups, with or without Hydra's `override` and slash."""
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
    """`cv: loo`, and also `cv: {name: loo}`, which as a mere value would outrank the command line's choice."""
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
