"""A candidate and its features, as `…_text` in the config's terms (degree=3), or as `…_words` in prose (degree 3)."""

from collections.abc import Mapping
from typing import Any

from selection.base.errors import counted, listing
from selection.base.numbers import percent
from selection.core.result import CandidateEntry, Model, PathStep, Result
from selection.report.text import told_apart

_COUNTS = {"n_neighbors": "neighbour", "n_components": "component", "n_knots": "knot", "n_estimators": "tree"}
_PHRASES = {"degree": "degree {}", "tau": "bandwidth {}", "strength": "penalty strength {}"}
FEATURES_SHOWN = 12
_LONGEST_NAME = 60


def settings_text(params: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={exact_text(value)}" for key, value in params.items())


def exact_text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def model_text(entry: Model) -> str:
    return f"{entry['family']} {settings_text(entry['params'])}".strip()


def model_words(entry: Model, scaled: bool = False) -> str:
    return ", ".join(filter(None, [entry["family"], settings_words(entry["params"], scaled)]))


def settings_words(params: dict[str, Any], scaled: bool = False) -> str:
    """Return the settings in words. `scaled` says that the columns, and so a bandwidth, are in standard deviations."""
    others, phrases = dict(params), []
    if all(type(params.get(key)) is int for key in ("max_iter", "max_leaf_nodes")):  # as only boosting has both
        phrases.append(f"{counted(others.pop('max_iter'), 'tree')} of {others.pop('max_leaf_nodes')} leaves")
    if scaled and "tau" in params:
        phrases.append(f"{_setting_words('tau', others.pop('tau'))} standard deviations")
    return ", ".join(phrases + [_setting_words(key, value) for key, value in others.items()])


def _setting_words(key: str, value: Any) -> str:
    if key in _COUNTS and type(value) is int:
        return counted(value, _COUNTS[key])
    return _PHRASES[key].format(value_text(value)) if key in _PHRASES else f"{key} = {value_text(value)}"


def value_text(value: Any) -> str:
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def blend_members(result: Result) -> list[str]:
    """Return the members of a blend that has won, with their weights."""
    has_won = result["blend"] and result["best"]["family"] == result["candidates"][-1]["family"]
    return [f"{percent(each['weight'])} {model_words(each)}" for each in result["blend"] or () if has_won]


def rank_remark(candidate: CandidateEntry, is_winner: bool) -> str:
    """Return what is said beside a candidate's rank, if anything."""
    if is_winner:
        return "winner"
    return "about as good" if candidate["tied_with_best"] else ""


def subset_words(result: Result) -> str:
    """Return how many of the features the fitted winner depends on."""
    used, offered = len(result["best"]["used_features"]), len(result["data"]["features"])
    if used == offered:
        return {1: "its one feature", 2: "both features"}.get(used, f"all {used:,} features")
    return f"{used or 'none'} of {counted(offered, 'feature')}"


def feature_words(result: Result, most: int = FEATURES_SHOWN) -> list[str]:
    """Return lines with the winner's features; and after a search, the order in which they entered or left."""
    best = result["best"]
    if not best["used_features"]:
        return ["none, as every coefficient is zero"]

    def listed(names: list[str]) -> str:
        return listing(told_apart(names, _LONGEST_NAME), most)

    moves, used = _moves(result), set(best["used_features"])
    entered = [name for name in moves if name in best["features"]]
    left = [name for name in moves if name not in used]
    if entered:
        kept = [name for name in best["features"] if name not in entered]
        order = f"in the order that they entered: {listed(entered)}"
        lines = [f"{listed(kept)}, as asked; then {order}" if kept else order]
        ignored = [name for name in best["features"] if name not in used]
        return [*lines, f"the fitted model ignores {listed(ignored)}"] if ignored else lines
    if result["ranking"]:
        ranked = [each["feature"] for each in result["ranking"] if each["feature"] in used]
        return [f"the most informative first: {listed(ranked)}"]
    lines = [listed(best["used_features"])]
    return [*lines, f"removed, in this order: {listed(left)}"] if left else lines


def filter_scores(result: Result) -> tuple[str, str, list[float]]:
    """Return what the feature filter's scores are called, in short and in full; and the scores, highest first."""
    ranking = result["ranking"]
    if ranking and "f" in ranking[0]:
        return "F", "F statistic", [each["f"] for each in ranking]
    return "Bits", "mutual information, in bits", [each["bits"] for each in ranking]


def winners_path(result: Result) -> list[PathStep]:
    return [step for step in result["path"] if step["family"] == result["best"]["family"]]


def _moves(result: Result) -> list[str]:
    """Return the features that the search added or removed on its way to the winner."""
    path = winners_path(result)
    end = next((at for at, step in enumerate(path) if step["features"] == result["best"]["features"]), -1)
    return [step["changed"] for step in path[: end + 1] if step["changed"]]
