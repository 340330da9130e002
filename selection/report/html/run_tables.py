"""The tables of one run's report. One that the run cannot give is `LeftOut`, with the reason."""

import math

import numpy as np

from selection.base.errors import counted
from selection.base.numbers import Number, confidence, percent, rounded
from selection.compat.stored_runs import NOT_KEPT, lacks_predictions
from selection.core.result import Result, fitted_target, ranked_places, training_data, winner_place
from selection.report.held_out import HeldOut
from selection.report.html.document import LeftOut
from selection.report.stored_tables import NotStored, StoredTables
from selection.report.table import Entry, Table
from selection.report.text import sentence
from selection.report.wording.importance import importance_rows_text
from selection.report.wording.measure import Measure, loss_words
from selection.report.wording.metrics import (
    CALIBRATION,
    OF_A_CLASS,
    are_by_class,
    coefficients_title,
    effect_of,
    listed_coefficients,
    metric_name,
    metric_span,
    metric_text,
    metrics_source_text,
    no_p_values,
    odds_ratio_text,
    term_name,
)
from selection.report.wording.models import rank_remark, settings_words

_LONGEST_TERM = 200
_THRESHOLDS = [0.01, 0.02, *(step / 20 for step in range(1, 20))]


def candidates(result: Result) -> Table:
    """Return the table of all candidates: each family's best, then the others by their rank, and failures last."""
    measure, winner, entries = Measure.of(result), winner_place(result), result["candidates"]
    ranked = ranked_places(result)
    ranks = {place: rank for rank, place in enumerate(ranked, start=1)}
    leaders = {entries[place]["family"]: place for place in reversed(ranked)}
    order = list(dict.fromkeys([*sorted(leaders.values(), key=ranks.__getitem__), *ranked, *range(len(entries))]))
    width = measure.ranking_width(result)
    rows: list[list[Entry]] = []
    for place in order:
        entry = entries[place]
        error, se, size = entry["cv_error"], entry["se"], len(entry["features"])
        remark = rank_remark(entry, place == winner)
        rank = f"{ranks.get(place)} ({remark})" if remark else str(ranks.get(place))
        rows.append(
            [
                entry["family"],
                settings_words(entry["params"]),
                Number(size, f"{size:,}"),
                measure.entry(error, width),
                measure.se_entry(error, se),
                f"failed: {entry['failure']}" if entry["failure"] else rank,
            ]
        )
    first = "each family's best first, and then the others by rank" if len(leaders) > 1 else "best first"
    caption = (
        f"Every candidate's cross-validated {measure.name} on the {result['data']['selection_rows']:,} rows that "
        f"chose the winner, {first}. The winner's tends to be optimistic, as it was picked for being the best"
    )
    if result["test"]:
        caption += "; the test rows are other rows, and may come out better or worse"
    caption += ". A paired test cannot tell those that are about as good from it."
    header = ["family", "settings", "features offered", measure.name, "standard error", "rank"]
    return Table("candidates", caption, header, rows, order.index(winner))


def metrics(result: Result) -> Table | LeftOut:
    values, source, data = result["metrics"], result["metrics_source"], result["data"]
    if values is None or source is None:
        return LeftOut("the table of metrics", NOT_KEPT)
    whose = dict.fromkeys(OF_A_CLASS, "mean over the classes") | dict.fromkeys(CALIBRATION, "the likeliest class")
    if data["positive"] is not None:
        whose = dict.fromkeys(whose, f"{data['target']} = {data['positive']}")
    rows: list[list[Entry]] = []
    for key, value in values.items():
        name, text = f"{metric_name(key)} ({whose[key]})" if key in whose else metric_name(key), metric_text(key, value)
        ends = (result["metric_intervals"] or {}).get(key)
        entry = Number(value, f"{text} ({metric_span(key, ends)})", (ends[0], ends[1])) if ends else Number(value, text)
        rows.append([name, entry])
    intervals = f", with approximate {confidence(result['delta'])} intervals" if result["metric_intervals"] else ""
    caption = f"Metrics of {counted(source['rows'], 'prediction')} {metrics_source_text(source)}{intervals}."
    if events := next((each["rows"] for each in source["class_counts"] if each["class"] == data["positive"]), 0):
        caption += f" Of those rows, {events:,} have {data['target']} = {data['positive']}."
    if (
        (estimate := result["estimate"])
        and source["kind"] != "cv"
        and (measure := Measure.of(result)).reading.metric not in values
    ):
        caption += (
            f" The {measure.name} is {measure.with_interval(estimate['error'], estimate['low'], estimate['high'])}."
        )
    if "calibration_slope" in values:
        caption += " True probabilities have a slope of 1, an intercept of 0, and as many events observed as expected."
    if cut := result["threshold"]:
        caption += f" Rows with a {cut['of']} of at least {cut['value']:.3g} are classed as {cut['class']}."
    if data["transform"]:
        caption += f" They are of {fitted_target(data)}."
    if data["weight"]:
        caption += f" Rows are weighted by {data['weight']}."
    if source["uneven_folds"]:
        caption += " The folds' classes differ, so the AUC may be too low."
    return Table("metrics", caption, ["metric", "value"], rows)


def thresholds(result: Result, tables: StoredTables) -> Table | LeftOut | None:
    """Return, for two classes, what each threshold would flag. One that is in use is marked."""
    data, cut = result["data"], result["threshold"]
    if len(data["classes"] or ()) != 2:
        return None
    in_use = cut["value"] if cut and (cut["class"], cut["of"]) == (data["positive"], "probability") else None
    tried = sorted({*_THRESHOLDS, *filter(None, [in_use])})
    try:
        held_out = HeldOut.of(result, tables)
        found = held_out.by_threshold(np.array(tried))
    except NotStored as reason:
        return LeftOut("the table of thresholds", str(reason))

    def entry(name: str, value: float) -> Number:
        if not math.isfinite(value):
            return Number(None, "–")
        return Number(value, f"{value:z.3f}" if "benefit" in name else percent(round(value, 12)))

    rows = [[Number(at, f"{at:.3g}"), *map(entry, found.columns, found.loc[at])] for at in tried]
    caption = (
        f"Flagging the rows whose probability of {data['target']} = {data['positive']} is at least the threshold, "
        f"{held_out.where}. The net benefit is the share of rows that are rightly flagged, less the share wrongly "
        "flagged times the threshold's odds. A threshold that is picked here must be tested on other rows."
    )
    return Table("thresholds", caption, ["threshold", *found.columns], rows, tried.index(in_use) if in_use else None)


def importance(result: Result) -> Table | None:
    used = set(result["best"]["used_features"])
    rows: list[list[Entry]] = []
    for each in (each for each in result["importance"] or () if each["feature"] in used):
        rise, low, high = each["increase"], each["low"], each["high"]
        width = None if low is None or high is None else high - low
        text = rounded(rise, width) + (f" ({rounded(low, width)} to {rounded(high, width)})" if width else "")
        rows.append([each["feature"], Number(rise, text, (low, high)), each["direction"] or "–"])
    if not rows:
        return None
    caption = (
        f"Permutation importance: the rise in the {loss_words(result)} when a feature is shuffled, with its "
        f"{confidence(result['delta'])} interval, and which way its effect curve goes. {importance_rows_text(result)}"
    )
    return Table("importance", caption, ["feature", "increase", "direction"], rows)


def effects(tables: StoredTables) -> Table | None:
    if (curves := tables.read("effects")) is None:
        return None
    columns: dict[str, list[Entry]] = {
        "feature": curves["feature"].tolist(),
        "value": [
            (level or "(missing)") if math.isnan(x) else Number(x, f"{x:.6g}")
            for x, level in zip(curves["x"], curves["level"], strict=True)
        ],
        "class": curves["class"].dropna().tolist(),
        "mean prediction": [Number(effect, f"{effect:.4g}") for effect in curves["effect"]],
    }
    caption = "The points of the effect curves: the mean prediction when every row is given that value of the feature."
    return _of_columns("effects", caption, columns)


def coefficients(result: Result) -> Table | LeftOut:
    entries = listed_coefficients(result)
    if not entries:
        reason = NOT_KEPT if lacks_predictions(result) else "the winner is not linear in its features"
        return LeftOut("the table of coefficients", reason)
    by_class, has_odds = are_by_class(entries), entries[0]["link"] == "logit"
    references = [each["contrast"]["reference"] if each["contrast"] else None for each in entries]
    columns: dict[str, list[Entry]] = {
        "class": [str(each["class"]) for each in entries if by_class],
        "term": [term_name(each, _LONGEST_TERM) for each in entries],
        "against": ["" if level is None else level or "(missing)" for level in references],
        "coefficient": [Number(effect_of(each)["value"], rounded(effect_of(each)["value"])) for each in entries],
        "odds ratio": [Number(effect_of(each)["odds_ratio"], odds_ratio_text(each)) for each in entries if has_odds],
    }
    title = "coefficients of each class's score" if by_class else coefficients_title(result)
    caption = sentence(f"{title}, in the file's order, per unit of each feature") + f" There are {no_p_values(result)}."
    if any(columns["against"]):
        caption += " A level is set against its category's reference level, and the intercept is at those."
    elif any(each["level"] is not None for each in entries):  # format 2 named no reference
        caption += " Compare a category's levels with each other; one without a coefficient counts as 0."
    if "date_format" in training_data(result)["guessed"]:
        caption += " A date's unit is a day."
    if len(entries) < len(result["coefficients"] or ()):
        caption += " Terms that are not listed have the coefficient 0."
    return _of_columns("coefficients", caption, columns)


def _of_columns(name: str, caption: str, columns: dict[str, list[Entry]]) -> Table:
    """Return the table of those columns that hold anything."""
    filled = {header: column for header, column in columns.items() if any(column)}
    return Table(name, caption, list(filled), list(zip(*filled.values(), strict=True)))
