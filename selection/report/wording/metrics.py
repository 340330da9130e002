"""The metrics beside the loss, and a linear winner's coefficients, in words."""

import math

from selection.base.errors import counted, listing
from selection.base.numbers import confidence, percent, rounded
from selection.core.estimates import BY_KIND
from selection.core.result import Coefficient, Contrast, MetricsSource, Result, fitted_target, is_a_choice
from selection.report.text import shortened
from selection.report.wording.measure import Measure

_NAMES = {"auc": "AUC", "f1": "F1", "brier": "Brier score", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
_NAMES["observed_expected"] = "observed / expected"
CALIBRATION = ("calibration_slope", "calibration_intercept", "observed_expected")
OF_A_CLASS = ("average_precision", "sensitivity", "specificity", "precision", "f1")  # metrics of the positive class
_FEW_COEFFICIENTS = 5


def metric_name(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def metrics_source_text(source: MetricsSource) -> str:
    if source["optimistic"]:
        return "on the folds that chose the winner, so optimistic"
    return f"on {BY_KIND[source['kind']].words}"


def other_metrics(result: Result) -> str:
    """Return one line of the few metrics that readers ask for first, without the one that the run leads with."""
    metrics, source, leading = result["metrics"], result["metrics_source"], Measure.of(result).reading.metric
    if not metrics or not source:
        return ""
    known = {key: value for key, value in metrics.items() if value is not None and key != leading}
    shown, parts = ["auc", "r2"], []
    if source["kind"] == "test" and result["data"]["positive"] is not None:  # on a later cohort, the risks may be off
        shown += ["calibration_slope", "observed_expected"]
    for key in (key for key in shown if key in known):
        ends = (result["metric_intervals"] or {}).get(key)
        interval = f" ({confidence(result['delta'])}: {metric_span(key, ends, 2)})" if ends else ""
        if key == "observed_expected" and ends and not ends[0] <= 1 <= ends[1]:
            interval += f", so the risks are too {'low' if known[key] > 1 else 'high'}"
        parts.append(f"{metric_name(key)} {metric_text(key, known[key], 2)}{interval}")
    parts += [f"{metric_name(key)} {rounded(known[key])}" for key in ("rmse", "mae") if key in known]
    if "accuracy" in known:
        parts.append(f"accuracy {percent(known['accuracy'])}")
    if found := _recall_words(result, source):
        parts.append(found)
    if result["threshold"] and "specificity" in known:
        parts.append(f"specificity {percent(known['specificity'])}")
    remarks = ["on the log scale"] if result["data"]["transform"] else []
    if source["optimistic"]:
        remarks.append("optimistic, as these rows chose the winner")
    if source["uneven_folds"]:
        remarks.append("the folds' classes differ, so the AUC may be too low")
    return "; ".join(parts) + (f" ({'; '.join(remarks)})" if parts and remarks else "")


def metric_text(key: str, value: float | None, decimals: int = 3) -> str:
    """Return a metric, rounded. A score whose best is 1 gets enough digits to show that it falls short."""
    if value is None or key in ("rmse", "mae", "brier"):
        return rounded(value)
    needed = math.ceil(-math.log10(1 - value)) if 0 < value < 1 and key not in CALIBRATION else 0
    return f"{value:z.{min(max(decimals, needed), 6)}f}"


def metric_span(key: str, ends: list[float], decimals: int = 3) -> str:
    return " to ".join(metric_text(key, end, decimals) for end in ends)


def _recall_words(result: Result, source: MetricsSource) -> str:
    """Return the recall of the positive class in words; or else that of the class with the lowest."""
    counts, data = [each for each in source["class_counts"] if each["rows"]], result["data"]
    chosen = [each for each in counts if data["positive"] in (None, each["class"])]
    if not chosen:
        return ""
    count = min(chosen, key=lambda each: each["correct"] / each["rows"])
    if len(chosen) > 1 and count["correct"] == count["rows"]:
        return "finds all of every class"
    found, share = percent(count["correct"] / count["rows"]), percent(count["rows"] / source["rows"])
    remarks = [f"{share} of rows", *(["the hardest class"] if len(chosen) > 1 else [])]
    if data["weight"]:
        remarks.append("unweighted")
    return f"finds {found} of {data['target']} = {count['class']} ({', '.join(remarks)})"


def metrics_lines(result: Result) -> list[str]:
    """Return the lines that give all metrics, for the verbose summary."""
    metrics, source, data = result["metrics"], result["metrics_source"], result["data"]
    if not metrics or not source:
        return []

    def listed(names: list[str]) -> str:
        intervals = result["metric_intervals"] or {}
        spans = {name: f" ({' to '.join(map(_four_digits, ends))})" for name, ends in intervals.items() if ends}
        return ", ".join(f"{metric_name(name)} {_four_digits(metrics[name])}{spans.get(name, '')}" for name in names)

    scale = f" of {fitted_target(data)}" if data["transform"] else ""
    lines = [f"{listed([name for name in metrics if name not in OF_A_CLASS])}{scale}, {metrics_source_text(source)}"]
    if counts := source["class_counts"]:
        whose = "mean over the classes" if data["positive"] is None else f"for {data['positive']}"
        lines.append(f"{whose}: {listed([name for name in metrics if name in OF_A_CLASS])}")
        found = (f"{each['correct']:,} of {each['rows']:,} {each['class']}" for each in counts)
        lines.append(f"right on {listing(found, 6)}")
    if source["uneven_folds"]:
        lines.append("the folds' classes differ, so the pooled AUC may be too low; loss=auc_error allows for that")
    return lines


def listed_coefficients(result: Result) -> list[Coefficient]:
    """Return the intercepts, and the terms whose effect is not 0, as that of a reference level is."""
    return [each for each in result["coefficients"] or () if each["feature"] is None or effect_of(each)["value"]]


def effect_of(entry: Coefficient) -> Coefficient | Contrast:
    """Return what a reader is shown: for a level, its contrast with the reference."""
    return entry["contrast"] or entry


def are_by_class(entries: list[Coefficient]) -> bool:
    return len({repr(each["class"]) for each in entries}) > 1


def coefficient_words(result: Result, most: int = _FEW_COEFFICIENTS) -> str:
    """Return the coefficients in a line. More than `most` are only counted, as the first need not matter most."""
    entries = listed_coefficients(result)
    if not any(each["feature"] for each in entries):
        return ""
    first = entries[0]
    if are_by_class(entries):
        return f"{counted(len(entries), 'coefficient')}, by class, are in the report; {no_p_values(result)}"
    if first["link"] == "logit":
        terms = [f"{term_name(each)} {odds_ratio_text(each)}{_against(each)}" for each in entries[1:]]
    else:
        terms = [f"{term_name(each)} {rounded(effect_of(each)['value'])}{_against(each)}" for each in entries]
    if len(terms) > most:
        return f"{len(terms):,} {coefficients_title(result)} are in the report; {no_p_values(result)}"
    return f"{coefficients_title(result)}, per unit: {', '.join(terms)}; {no_p_values(result)}"


def _against(entry: Coefficient) -> str:
    reference = entry["contrast"]["reference"] if entry["contrast"] else None
    return "" if reference is None else f" (against {shortened(reference, 30) or 'missing'})"


def no_p_values(result: Result) -> str:
    return "no p-values, as the same rows chose the model" if is_a_choice(result) else "no p-values"


def coefficients_title(result: Result) -> str:
    assert result["coefficients"]
    first = result["coefficients"][0]
    if first["link"] == "logit":
        return f"odds ratios for {result['data']['target']} = {first['class']}"
    return f"coefficients of {_predicted(result, first)}"


def odds_ratio_text(entry: Coefficient) -> str:
    """Return an odds ratio, rounded. Near 1, its distance from 1 sets the digits."""
    ratio = effect_of(entry)["odds_ratio"]
    return rounded(ratio, abs(ratio - 1) if ratio and abs(ratio - 1) < 0.1 else None)


def _predicted(result: Result, entry: Coefficient) -> str:
    target = result["data"]["target"]
    if entry["class"] is not None:
        return f"the score for {entry['class']}"
    return f"log({target})" if entry["link"] == "log" or result["data"]["transform"] else target


def term_name(entry: Coefficient, most: int = 60) -> str:
    if entry["feature"] is None:
        return "intercept"
    level = "" if entry["level"] is None else f"={entry['level'] or '(missing)'}"
    return shortened(entry["feature"] + level, most)


def _four_digits(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
