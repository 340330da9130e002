"""A run's candidates, metrics and coefficients, as tables for a paper."""

from selection.base.errors import counted
from selection.core.result import Result, fitted_target, ranked_places, winner_place
from selection.report.document import LeftOut
from selection.report.errors import Measure
from selection.report.exhibit import Cell, Exhibit, Number
from selection.report.metrics import (
    OF_A_CLASS,
    are_by_class,
    coefficients_title,
    listed_coefficients,
    metric_name,
    metric_text,
    metrics_source_text,
    no_p_values,
    odds_ratio_text,
    term_name,
)
from selection.report.models import settings_words
from selection.report.tables import FORMAT_1_LACKS_IT
from selection.report.text import rounded, sentence

_LONGEST_TERM = 200


def candidates(result: Result) -> Exhibit:
    measure, winner = Measure.of(result), winner_place(result)
    ranked = ranked_places(result)
    order = [*ranked, *sorted(set(range(len(result["candidates"]))) - set(ranked))]
    width, rows = measure.ranking_width(result), list[list[Cell]]()
    for place in order:
        entry = result["candidates"][place]
        error, se, size = entry["cv_error"], entry["se"], len(entry["features"])
        standing = "winner" if place == winner else "about as good" if entry["tied_with_best"] else ""
        rows.append(
            [
                entry["family"],
                settings_words(entry["params"]),
                Number(size, f"{size:,}"),
                measure.cell(error, width),
                measure.se_cell(error, se),
                f"failed: {entry['failure']}" if entry["failure"] else standing,
            ]
        )
    caption = (
        f"Every candidate's cross-validated {measure.name}, best first. These scores chose the winner, so its own is "
        "optimistic. A paired test cannot tell those that are about as good from it."
    )
    header = ["family", "settings", "features offered", measure.name, "standard error", "standing"]
    return Exhibit("candidates", caption, header, rows, order.index(winner))


def metrics(result: Result) -> Exhibit | LeftOut:
    values, source, data = result["metrics"], result["metrics_source"], result["data"]
    if values is None or source is None:
        return LeftOut("the table of metrics", FORMAT_1_LACKS_IT)
    whose = "mean over the classes" if data["positive"] is None else f"{data['target']} = {data['positive']}"
    rows: list[list[Cell]] = [
        [
            f"{metric_name(key)} ({whose})" if key in OF_A_CLASS else metric_name(key),
            Number(value, metric_text(key, value)),
        ]
        for key, value in values.items()
    ]
    caption = f"Metrics of {counted(source['rows'], 'prediction')} {metrics_source_text(source)}."
    if data["transform"]:
        caption += f" They are of {fitted_target(data)}."
    if data["weight"]:
        caption += f" Rows are weighted by {data['weight']}."
    if source["uneven_folds"]:
        caption += " The folds' classes differ, so the AUC may be too low."
    return Exhibit("metrics", caption, ["metric", "value"], rows)


def coefficients(result: Result) -> Exhibit | LeftOut:
    entries = listed_coefficients(result)
    if not entries:
        reason = FORMAT_1_LACKS_IT if result["format"] == 1 else "the winner is not linear in its features"
        return LeftOut("the table of coefficients", reason)
    by_class, has_odds = are_by_class(entries), entries[0]["link"] == "logit"
    columns: dict[str, list[Cell]] = {
        "class": [str(each["class"]) for each in entries if by_class],
        "term": [term_name(each, _LONGEST_TERM) for each in entries],
        "coefficient": [Number(each["value"], rounded(each["value"])) for each in entries],
        "odds ratio": [Number(each["odds_ratio"], odds_ratio_text(each)) for each in entries if has_odds],
    }
    columns = {name: cells for name, cells in columns.items() if cells}
    title = "coefficients of each class's score" if by_class else coefficients_title(result)
    caption = sentence(f"{title}, in the file's order, per unit of each feature") + f" There are {no_p_values(result)}."
    if any(each["level"] is not None for each in entries):
        caption += " Compare a category's levels with each other; one without a coefficient counts as 0."
    if "date_format" in result["data"]["guessed"]:
        caption += " A date's unit is a day."
    if zeros := len(result["coefficients"] or ()) - len(entries):
        caption += f" Not listed: {counted(zeros, 'term')} with the coefficient 0."
    return Exhibit("coefficients", caption, list(columns), list(zip(*columns.values(), strict=True)))
