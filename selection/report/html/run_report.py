"""One run's report: its sections, and what each holds."""

import shlex
from collections.abc import Mapping

from selection.base.errors import counted
from selection.core.result import Bound, Result, training_data
from selection.report.html import run_tables
from selection.report.html.document import Block, Command, Document, Facts, Folded, LeftOut, Picture
from selection.report.html.methods import Protocol, methods
from selection.report.stored_tables import StoredTables
from selection.report.text import joined, sentence
from selection.report.wording import bounds
from selection.report.wording.finding import Finding, chance_lines, data_lines, failures, notes
from selection.report.wording.importance import correlation_warning, what_matters
from selection.report.wording.models import feature_words

# The plots that it shows, with what it calls one that is left out.
_OF_THE_MODEL = {
    "residuals": "the residuals",
    "forecast": "the forecast",
    "roc": "the ROC curve",
    "precision_recall": "the precision-recall curve",
    "calibration": "calibration",
    "decision_curve": "the decision curve",
    "confusion": "the confusion matrix",
    "importance": "permutation importance",
    "effects": "the effect curves",
}
PLOTS = _OF_THE_MODEL | {
    "fit": "the winner's curve",
    "permutation": "the permutation test",
    "grid": "the grids",
    "path": "the search path",
    "ranking": "the ranking",
    "stability": "stability",
    "coefficient_path": "the coefficient path",
}
_MOST_FEATURES = 40


def plots_of(result: Result) -> list[str]:
    return list(_OF_THE_MODEL if result["evaluates"] else PLOTS)


def run_report(
    result: Result, protocol: Protocol, tables: StoredTables, pictures: Mapping[str, Picture | LeftOut]
) -> Document:
    """Return a run's report, section by section. If no plot was drawn, `pictures["plots"]` says why."""

    def plots(*names: str) -> list[Block | None]:
        return [pictures.get(name) for name in names]

    data, effects, warning = result["data"], run_tables.effects(tables), correlation_warning(result)
    sections: dict[str, list[Block | None]] = {
        "Finding": [finding_facts(result), *plots("plots")],
        "Methods": [methods(result, protocol, has_importance=isinstance(pictures.get("importance"), Picture))],
        "On held-out rows": [
            run_tables.metrics(result),
            *plots("roc", "precision_recall", "calibration", "decision_curve", "confusion"),
            *plots("residuals", "forecast", "permutation"),
            run_tables.thresholds(result, tables),
        ],
        "What the winner uses": [
            *plots("fit", "importance"),
            Facts([("Caution", [warning])]) if warning else None,
            run_tables.importance(result),
            *plots("effects"),
            Folded("The curves' points", effects) if effects else None,
            *plots("path", "ranking", "stability"),
            run_tables.coefficients(result),
            *plots("coefficient_path"),
        ],
        "Candidates": [] if result["evaluates"] else [*plots("grid"), run_tables.candidates(result)],
        "Bounds": _bounds(result),
        "Reproduce": [*_reproduction(result, protocol)],
    }
    title = f"Predicting {data['target']} in {data['source']}"
    if result["evaluates"]:
        title += f", with a model of {training_data(result)['source']}"
    shown = [(heading, _with_reasons_merged(blocks)) for heading, blocks in sections.items()]
    return Document(title, f"Run {result['run_id']} of {result['name']}", shown, [result["run_id"]])


def finding_facts(result: Result) -> Facts:
    """Return the labelled lines that open the report: the winner, the number to report, and the cautions."""
    finding = Finding.of(result)
    entries = [
        ("Winner", [finding.winner]),
        ("Report", [finding.report, finding.beside]),
        ("Also", [finding.also]),
        ("Chance", chance_lines(result)),
        ("Caution", finding.cautions),
        ("Matters", [what_matters(result)]),
        ("Features", feature_words(result, _MOST_FEATURES)),
        ("Failed", [failures(result)]),
        ("Data", data_lines(result)),
        ("Notes", notes(result)),
    ]
    return Facts([(label, list(filter(None, lines))) for label, lines in entries])


def _with_reasons_merged(blocks: list[Block | None]) -> list[Block]:
    """Return the blocks that were made, and then one note for all that are left out for the same reason."""
    absent: dict[str, list[str]] = {}
    for each in blocks:
        if isinstance(each, LeftOut):
            absent.setdefault(each.reason, []).append(PLOTS.get(each.name, each.name))
    made = [each for each in blocks if each and not isinstance(each, LeftOut)]
    return [*made, *(LeftOut(joined(names), reason) for reason, names in absent.items())]


def _bounds(result: Result) -> list[Block | None]:
    def in_sentences(some: list[Bound]) -> Facts:
        return Facts([(bounds.TITLES[bound["name"]], [sentence(bounds.in_full(result, bound))]) for bound in some])

    ordered = sorted(result["bounds"], key=lambda bound: not bounds.says_something(bound))
    applying = [bound for bound in ordered if bound["value"] is not None]
    others = [bound for bound in ordered if bound["value"] is None]
    each = "Each is an upper limit that holds by itself. The least of several does not hold with the same confidence."
    summary = f"{counted(len(others), 'bound')} that {'do' if others[1:] else 'does'} not apply here"
    return [
        *([each, in_sentences(applying)] if applying else ["None applies here."]),
        Folded(summary, in_sentences(others)) if others else None,
    ]


def _reproduction(result: Result, protocol: Protocol) -> list[Block]:
    environment = result["environment"]
    commit = environment["git_commit"]
    again = "scores the same file again" if result["evaluates"] else "runs it again from its stored config and folds"
    facts = [
        ("Data's hash", [result["data"]["hashes"]["path"]]),
        ("Versions", [", ".join(f"{name} {version}" for name, version in environment["versions"].items())]),
        ("Git commit", [commit + (", with changes" if environment["git_dirty"] else "")] if commit else []),
    ]
    return [
        f"Beside the store, this {again}, and fails unless the numbers match. "
        "Elsewhere, give the run's exported file in place of its id.",
        Command(reproducing_command(result, protocol)),
        Facts(facts),
    ]


def reproducing_command(result: Result, protocol: Protocol) -> str:
    flags = [part for module in protocol.allowed for part in ("--allow", module)]
    return shlex.join(["selection", "reproduce", str(result["run_id"]), *flags])
