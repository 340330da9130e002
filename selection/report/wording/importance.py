"""Which features matter to the winner, in words."""

from selection.base.errors import counted, listing
from selection.core.estimates import BY_KIND
from selection.core.result import Result
from selection.report.text import joined, told_apart

_ARROWS = {"up": " ↑", "down": " ↓", "mixed": " ↕", None: ""}
_MOST_NAMED, _LONGEST_NAME = 5, 40
_MOST_SETS = 3


def what_matters(result: Result) -> str:
    """Return one line of the most important features, down to the last whose interval lies above 0."""
    importance, source = result["importance"], result["importance_source"]
    if not importance or not source or not result["best"]["used_features"]:
        return ""
    is_clear = [(each["low"] or 0) > 0 for each in importance]
    count = max((at + 1 for at, clear in enumerate(is_clear) if clear), default=0)
    shown = importance[:count] or [each for each in importance[:3] if each["increase"] > 0]
    names = told_apart([each["feature"] for each in shown], _LONGEST_NAME)
    marks = [
        _ARROWS[each["direction"]] + (" (unsure)" if count and not is_clear[at] else "")
        for at, each in enumerate(shown)
    ]
    text = listing(map(str.__add__, names, marks), _MOST_NAMED)
    if not count:
        text = "no feature clearly, by itself" + (f"; the likeliest: {text}" if text else "")
    remarks = []
    if any(each["direction"] for each in shown[:_MOST_NAMED]) and (label := result["data"]["positive"]) is not None:
        remarks.append(f"↑ is towards {result['data']['target']} = {label}")
    if left_out := source["unmeasured"]:
        remarks.append(f"{counted(left_out, 'feature')} went unmeasured, for time")
    correlated = {name for members in source["correlated"] for name in members}
    if correlated.intersection(each["feature"] for each in shown[:_MOST_NAMED] or importance):
        remarks.append("correlated features share theirs")
    return f"{text} ({'; '.join(remarks)})" if remarks else text


def importance_rows_text(result: Result) -> str:
    """Return the sentences that say what the importances were measured on, and what was left out for time."""
    source, rows = result["importance_source"], result["metrics_source"]
    assert source and rows
    sample = f"{'all' if source['rows'] >= rows['rows'] else 'a sample of'} {source['rows']:,}"
    text = f"Each feature was shuffled {source['repeats']} times among {sample} of {BY_KIND[rows['kind']].words}"
    if rows["kind"] == "nested":
        text += ", each predicted by its fold's winner"
    elif rows["kind"] == "cv" and not result["cv"]["validation_rows"]:
        text += ", each predicted by the winner as refitted without it"
    text += ". These rows also chose the winner." if rows["optimistic"] else "."
    if source["unmeasured"]:
        text += f" To save time, {counted(source['unmeasured'], 'feature')} that seemed to tell least went unmeasured."
    return text


def correlation_warning(result: Result) -> str:
    sets = result["importance_source"]["correlated"] if result["importance_source"] else []
    if not sets:
        return ""
    named = listing([f"[{listing(members, _MOST_NAMED)}]" for members in sets], _MOST_SETS)
    return (
        f"These features are strongly correlated: {named if sets[1:] else _all_or_some(sets[0])}. They share their "
        "importance, so each may look less important than it is, and moving one alone makes rows that hardly occur."
    )


def _all_or_some(names: list[str]) -> str:
    return joined(names) if len(names) <= _MOST_NAMED else listing(names, _MOST_NAMED)
