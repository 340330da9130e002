"""What was measured, in words: the loss, the other metrics, and a linear winner's coefficients."""

from selection.base.errors import counted, listing
from selection.core.losses import LOSSES
from selection.core.result import Coefficient, MetricsSource, Result
from selection.report.text import shortened

_NAMES = {"auc": "AUC", "f1": "F1", "brier": "Brier score", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_SOURCES = {"test": "the sealed test rows", "nested": "the outer folds", "cv": "the folds that chose the winner"}
_OF_A_CLASS = ("average_precision", "sensitivity", "specificity", "precision", "f1")
_COEFFICIENTS_SHOWN = 8


def loss_text(result: Result) -> str:
    """The loss, with all that makes it another quantity."""
    text, data = result["loss"], result["data"]
    if data["transform"]:
        text += f" of {data['transform']}({data['target']})"
    if data["positive"] is not None and (result["loss"] not in LOSSES or LOSSES[result["loss"]].favours_a_class):
        text += f" for {data['positive']}"
    return f"{text} weighted by {data['weight']}" if data["weight"] else text


def metrics_source_text(source: MetricsSource) -> str:
    return f"on {_SOURCES[source['kind']]}" + (", so optimistic" if source["optimistic"] else "")


def metrics_lines(result: Result) -> list[str]:
    metrics, source, data = result["metrics"], result["metrics_source"], result["data"]
    if not metrics or not source:
        return []

    def listed(names: list[str]) -> str:
        return ", ".join(f"{_NAMES.get(name, name.replace('_', ' '))} {_rounded(metrics[name])}" for name in names)

    scale = f" of {data['transform']}({data['target']})" if data["transform"] else ""
    lines = [f"{listed([name for name in metrics if name not in _OF_A_CLASS])}{scale}, {metrics_source_text(source)}"]
    if counts := source["class_counts"]:
        whose = "mean over the classes" if data["positive"] is None else f"for {data['positive']}"
        lines.append(f"{whose}: {listed([name for name in metrics if name in _OF_A_CLASS])}")
        found = (f"{each['correct']:,} of {each['rows']:,} {each['class']}" for each in counts)
        lines.append(f"right on {listing(found, 6)}")
    if source["uneven_folds"]:
        lines.append("the folds' classes differ, so the pooled AUC may be too low; loss=auc_error allows for that")
    return lines


def coefficient_lines(result: Result) -> list[str]:
    entries = [each for each in result["coefficients"] or () if each["feature"] is None or each["value"]]
    if not entries:
        return []
    first, caveat = entries[0], "no p-values, as the same rows chose the model"
    if len({repr(each["class"]) for each in entries}) > 1:
        return [f"{counted(len(entries), 'coefficient')}, by class, are in format=json; {caveat}"]
    if first["link"] == "logit":
        terms = [f"{_term(each)} {_rounded(each['odds_ratio'])}" for each in entries[1:]]
        what = f"odds ratios for {first['class']}, per unit"
    else:
        terms = [f"{_term(each)} {_rounded(each['value'])}" for each in entries]
        what = f"coefficients of {_predicted(result, first)}, per unit"
    return [f"{what}: {listing(terms, _COEFFICIENTS_SHOWN)}", caveat] if terms else []


def _predicted(result: Result, entry: Coefficient) -> str:
    target = result["data"]["target"]
    if entry["class"] is not None:
        return f"the score for {entry['class']}"
    return f"log({target})" if entry["link"] == "log" or result["data"]["transform"] else target


def _term(entry: Coefficient) -> str:
    if entry["feature"] is None:
        return "intercept"
    level = "" if entry["level"] is None else f"={entry['level'] or '(missing)'}"
    return shortened(entry["feature"] + level, 40)


def _rounded(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
