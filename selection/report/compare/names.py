"""Which settings make a procedure, and a name for it that a paper can print, such as "logistic" or "rows = 200"."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from selection.report.compare.runs import NamedResult, differing_settings
from selection.report.wording.models import exact_text


def incidental_keys(runs: Sequence[NamedResult]) -> set[str]:
    """Return the keys that are no part of a procedure. One such as `random_state: ${seed}` goes with the seed."""
    seeds = {key for run in runs for key in run.settings if "seed" in key or "random_state" in key}
    fixed = {key for run in runs for key in seeds if key in run.settings and value_of(run, key) != run.result["seed"]}
    return (seeds - fixed) | {"seed", "name", "data.path"}


def value_of(run: NamedResult, key: str) -> Any:
    """Return a setting, or None. A grid of one point counts as that point."""
    value = run.settings.get(key)
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def distinguishing_keys(rankings: Sequence[Sequence[NamedResult]], incidental: set[str]) -> list[str]:
    """Return just enough settings to tell the procedures of each ranking apart.

    One that follows from the others is left out, since it may follow otherwise on other data: the default
    families depend on the feature method, and on the task too.
    """
    runs = [run for ranking in rankings for run in ranking]

    def distinct(among: Sequence[NamedResult], keys: list[str]) -> int:
        return len({repr([run.settings.get(key) for key in keys]) for run in among})

    def distinct_by_ranking(keys: list[str]) -> list[int]:
        return [distinct(ranking, keys) for ranking in rankings]

    def likely_to_follow(key: str) -> tuple[bool, int, bool, int]:
        return not key.startswith("data."), key.count("."), key == "families", distinct(runs, [key])

    def pruned(keys: list[str], beside: list[str]) -> list[str]:
        needed = distinct_by_ranking(beside + keys)
        for key in sorted(keys, key=likely_to_follow, reverse=True):
            if distinct_by_ranking(beside + (others := [other for other in keys if other != key])) == needed:
                keys = others
        return beside + keys

    known = dict.fromkeys(key for run in runs for key in run.settings if key not in incidental)
    varying = [key for key in known if max(distinct_by_ranking([key])) > 1]
    # The folds come last, so that they never stand in for what was fitted.
    keys = pruned([key for key in varying if not is_of_the_folds(key)], [])
    keys = pruned([key for key in varying if is_of_the_folds(key)], keys)
    # A family's or a strategy's setting means nothing without its name, which comes first.
    sections = {key.partition(".")[0] for key in keys}
    kept = [key for key in varying if key in keys or key in sections]
    return sorted(kept, key=lambda key: (key != "families", "." in key))


def unnamed_keys(runs: Sequence[NamedResult], named: set[str]) -> list[str]:
    """Return the settings in which the runs differ, other than the `named` and those that only come with them."""
    differing = dict.fromkeys(key for settings in differing_settings(runs) for key in settings)
    comes_with = "features." if "features" in differing else ()
    return [key for key in differing if key not in named and not key.startswith(comes_with) and "._target_" not in key]


def is_of_the_folds(key: str) -> bool:
    return key.partition(".")[0] in ("cv", "outer")


def procedure_name(run: NamedResult, keys: Sequence[str]) -> str:
    """Return the run's values of the keys in words; or its families, if it has none of them."""
    leaves = [key.rpartition(".")[2] for key in keys]
    words = [
        _setting_words(key, leaf if leaves.count(leaf) == 1 else key, run.settings)
        for key, leaf in zip(keys, leaves, strict=True)
        if key in run.settings
    ]
    return ", ".join(words) or " + ".join(dict.fromkeys(each["family"] for each in run.result["candidates"]))


def _setting_words(key: str, label: str, settings: Mapping[str, Any]) -> str:
    value = settings[key]
    if key == "families":
        return " + ".join(value)
    if key in ("features", "cv"):
        return "all features" if value == "all" else str(value)
    items = value if isinstance(value, list) else [value]
    texts = [Path(item).name if key.endswith("_path") else exact_text(item) for item in items]
    return f"{label} = {texts[0] if len(texts) == 1 else '[' + ', '.join(texts) + ']'}"
