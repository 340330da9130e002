"""One run's report."""

import shlex
from collections.abc import Mapping

from selection.core.result import Result
from selection.report import bounds, run_tables
from selection.report.chance import chance_lines
from selection.report.document import Block, Command, Document, Facts, LeftOut, Picture
from selection.report.finding import Finding, failures, notes
from selection.report.methods import Protocol, methods
from selection.report.models import feature_words
from selection.report.text import joined, sentence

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


def run_report(result: Result, protocol: Protocol, pictures: Mapping[str, Picture | LeftOut]) -> Document:
    """`pictures` may also hold one `LeftOut` for them all, as "plots"."""

    def plots(*names: str) -> list[Block]:
        return _with_reasons_merged([pictures[name] for name in names if name in pictures])

    data = result["data"]
    sections: list[tuple[str, list[Block]]] = [
        ("Finding", [finding_facts(result), *plots("plots")]),
        ("Methods", [methods(result, protocol, has_importance=isinstance(pictures.get("importance"), Picture))]),
        (
            "On held-out rows",
            [
                run_tables.metrics(result),
                *plots("roc", "precision_recall", "calibration", "confusion", "residuals", "forecast", "permutation"),
            ],
        ),
        (
            "What the winner uses",
            [
                *plots("fit", "importance", "path", "ranking", "stability"),
                run_tables.coefficients(result),
                *plots("coefficient_path"),
            ],
        ),
        ("Candidates", [*plots("grid"), run_tables.candidates(result)]),
        ("Bounds", _bounds(result)),
        ("Reproduce", _reproduction(result, protocol)),
    ]
    return Document(
        f"Predicting {data['target']} in {data['source']}", f"Run {result['run_id']} of {result['name']}", sections
    )


def finding_facts(result: Result) -> Facts:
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
        "Beside the store, this runs it again from its stored config and folds, and fails unless the numbers match.",
        Command(reproducing_command(result, protocol)),
        Facts(facts),
    ]


def reproducing_command(result: Result, protocol: Protocol) -> str:
    flags = [part for module in protocol.allowed for part in ("--allow", module)]
    return shlex.join(["selection", "reproduce", str(result["run_id"]), *flags])
