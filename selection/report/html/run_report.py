"""One run's report: its sections, and its tables for a paper."""

import shlex
from collections.abc import Mapping

from selection.base.errors import counted
from selection.base.numbers import Number, rounded
from selection.compat.stored_runs import NOT_KEPT, lacks_predictions
from selection.core.result import Result, fitted_target, ranked_places, winner_place
from selection.report.html.document import Block, Command, Document, Facts, LeftOut, Picture
from selection.report.html.methods import Protocol, methods
from selection.report.table import Entry, Table
from selection.report.text import joined, sentence
from selection.report.wording import bounds
from selection.report.wording.finding import Finding, chance_lines, failures, notes
from selection.report.wording.measure import Measure
from selection.report.wording.metrics import (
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
from selection.report.wording.models import feature_words, rank_remark, settings_words

# The plots that it shows, with what it calls one that is left out.
PLOTS = {
    "fit": "the winner's curve",
    "residuals": "the residuals",
    "forecast": "the forecast",
    "roc": "the ROC curve",
    "precision_recall": "the precision-recall curve",
    "calibration": "calibration",
    "confusion": "the confusion matrix",
    "permutation": "the permutation test",
    "grid": "the grids",
    "path": "the search path",
    "ranking": "the ranking",
    "stability": "stability",
    "importance": "permutation importance",
    "coefficient_path": "the coefficient path",
}
_MOST_FEATURES = 40
_LONGEST_TERM = 200


def run_report(result: Result, protocol: Protocol, pictures: Mapping[str, Picture | LeftOut]) -> Document:
    """Return a run's report, section by section. If no plot was drawn, `pictures["plots"]` says why."""

    def plots(*names: str) -> list[Block]:
        return _with_reasons_merged([pictures[name] for name in names if name in pictures])

    data = result["data"]
    sections: list[tuple[str, list[Block]]] = [
        ("Finding", [finding_facts(result), *plots("plots")]),
        ("Methods", [methods(result, protocol, has_importance=isinstance(pictures.get("importance"), Picture))]),
        (
            "On held-out rows",
            [
                metrics(result),
                *plots("roc", "precision_recall", "calibration", "confusion", "residuals", "forecast", "permutation"),
            ],
        ),
        (
            "What the winner uses",
            [
                *plots("fit", "importance", "path", "ranking", "stability"),
                coefficients(result),
                *plots("coefficient_path"),
            ],
        ),
        ("Candidates", [*plots("grid"), candidates(result)]),
        ("Bounds", _bounds(result)),
        ("Reproduce", _reproduction(result, protocol)),
    ]
    title = f"Predicting {data['target']} in {data['source']}"
    return Document(title, f"Run {result['run_id']} of {result['name']}", sections, [result["run_id"]])


def finding_facts(result: Result) -> Facts:
    """Return the labelled lines that open the report: the winner, the number to report, and the cautions."""
    finding = Finding.of(result)
    entries = [
        ("Winner", [finding.winner]),
        ("Report", [finding.report, finding.beside]),
        ("Also", [finding.also]),
        ("Chance", chance_lines(result)),
        ("Caution", finding.cautions),
        ("Features", feature_words(result, _MOST_FEATURES)),
        ("Failed", [failures(result)]),
        ("Data", [result["data"]["summary"]]),
        ("Notes", notes(result)),
    ]
    return Facts([(label, list(filter(None, lines))) for label, lines in entries])


def _with_reasons_merged(pictures: list[Picture | LeftOut]) -> list[Block]:
    """Return the pictures that were drawn, and then one note for all that are left out for the same reason."""
    absent: dict[str, list[str]] = {}
    for each in pictures:
        if isinstance(each, LeftOut):
            absent.setdefault(each.reason, []).append(PLOTS.get(each.name, each.name))
    drawn = [each for each in pictures if isinstance(each, Picture)]
    return [*drawn, *(LeftOut(joined(names), reason) for reason, names in absent.items())]


def _bounds(result: Result) -> list[Block]:
    ordered = sorted(result["bounds"], key=lambda bound: (not bounds.says_something(bound), bound["value"] is None))
    return [
        "Each is an upper limit that holds by itself. The least of several does not hold with the same confidence.",
        Facts([(bounds.TITLES[bound["name"]], [sentence(bounds.in_full(result, bound))]) for bound in ordered]),
    ]


def _reproduction(result: Result, protocol: Protocol) -> list[Block]:
    environment = result["environment"]
    commit = environment["git_commit"]
    facts = [
        ("Data's hash", [result["data"]["hashes"]["path"]]),
        ("Versions", [", ".join(f"{name} {version}" for name, version in environment["versions"].items())]),
        ("Git commit", [commit + (", with changes" if environment["git_dirty"] else "")] if commit else []),
    ]
    return [
        "Beside the store, this runs it again from its stored config and folds, and fails unless the numbers match. "
        "Elsewhere, give the run's exported file in place of its id.",
        Command(reproducing_command(result, protocol)),
        Facts(facts),
    ]


def reproducing_command(result: Result, protocol: Protocol) -> str:
    flags = [part for module in protocol.allowed for part in ("--allow", module)]
    return shlex.join(["selection", "reproduce", str(result["run_id"]), *flags])


def candidates(result: Result) -> Table:
    """Return the table of all candidates, best first and failures last."""
    measure, winner = Measure.of(result), winner_place(result)
    ranked = ranked_places(result)
    order = [*ranked, *sorted(set(range(len(result["candidates"]))) - set(ranked))]
    width = measure.ranking_width(result)
    rows: list[list[Entry]] = []
    for position, place in enumerate(order, start=1):
        entry = result["candidates"][place]
        error, se, size = entry["cv_error"], entry["se"], len(entry["features"])
        remark = rank_remark(entry, place == winner)
        rank = f"{position} ({remark})" if remark else str(position)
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
    caption = (
        f"Every candidate's cross-validated {measure.name}, best first. These scores chose the winner, so its own is "
        "optimistic. A paired test cannot tell those that are about as good from it."
    )
    header = ["family", "settings", "features offered", measure.name, "standard error", "rank"]
    return Table("candidates", caption, header, rows, order.index(winner))


def metrics(result: Result) -> Table | LeftOut:
    values, source, data = result["metrics"], result["metrics_source"], result["data"]
    if values is None or source is None:
        return LeftOut("the table of metrics", NOT_KEPT)
    whose = "mean over the classes" if data["positive"] is None else f"{data['target']} = {data['positive']}"
    rows: list[list[Entry]] = [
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
    return Table("metrics", caption, ["metric", "value"], rows)


def coefficients(result: Result) -> Table | LeftOut:
    entries = listed_coefficients(result)
    if not entries:
        reason = NOT_KEPT if lacks_predictions(result) else "the winner is not linear in its features"
        return LeftOut("the table of coefficients", reason)
    by_class, has_odds = are_by_class(entries), entries[0]["link"] == "logit"
    columns: dict[str, list[Entry]] = {
        "class": [str(each["class"]) for each in entries if by_class],
        "term": [term_name(each, _LONGEST_TERM) for each in entries],
        "coefficient": [Number(each["value"], rounded(each["value"])) for each in entries],
        "odds ratio": [Number(each["odds_ratio"], odds_ratio_text(each)) for each in entries if has_odds],
    }
    columns = {name: column for name, column in columns.items() if column}
    title = "coefficients of each class's score" if by_class else coefficients_title(result)
    caption = sentence(f"{title}, in the file's order, per unit of each feature") + f" There are {no_p_values(result)}."
    if any(each["level"] is not None for each in entries):
        caption += " Compare a category's levels with each other; one without a coefficient counts as 0."
    if "date_format" in result["data"]["guessed"]:
        caption += " A date's unit is a day."
    if zeros := len(result["coefficients"] or ()) - len(entries):
        caption += f" Not listed: {counted(zeros, 'term')} with the coefficient 0."
    return Table("coefficients", caption, list(columns), list(zip(*columns.values(), strict=True)))
