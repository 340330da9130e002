"""A run's result in a few labelled lines: as text for the terminal, and as Markdown for its page in MLflow."""

import sys
from collections.abc import Sequence

from selection.base.errors import counted
from selection.core.result import Result, ranked_places, winner_place
from selection.report.terminal.details import details
from selection.report.text import SHORT_ID, aligned, for_markdown, labelled, on_one_line, shortened
from selection.report.wording import bounds
from selection.report.wording.finding import Finding, chance_lines, data_lines, failures, notes
from selection.report.wording.importance import what_matters
from selection.report.wording.measure import Measure
from selection.report.wording.metrics import coefficient_words
from selection.report.wording.models import FEATURES_SHOWN, feature_words, model_words, rank_remark

_FEWEST_RANKED, _MOST_RANKED = 3, 5  # candidates in the short ranking
_LONGEST_CANDIDATE = 70  # characters
_LONGEST_LINE = 76  # characters, of the features at the top of a run's page
_ALL = sys.maxsize


def terminal_summary(result: Result, link: str | None = None, verbose: bool = False, width: int | None = None) -> str:
    return f"{answer_text(result, verbose, width)}\n{run_text(result, link, verbose, width)}".rstrip("\n")


def answer_text(result: Result, verbose: bool, width: int | None) -> str:
    """Return the summary's lines on what was found, which need no store."""
    finding, best = Finding.of(result), result["best"]
    features_were_chosen = result["path"] or len(best["used_features"]) < len(result["data"]["features"])
    features = []
    if verbose or features_were_chosen:
        features = feature_words(result, _ALL) if verbose else feature_words(result)
    sections = [
        ("Winner", [finding.winner]),
        ("Features", features),
        ("Report", [finding.report, finding.beside]),
        ("Also", [finding.also]),
        ("Chance", chance_lines(result)),
        ("Caution", finding.cautions),
        ("Matters", [what_matters(result)]),
        ("Effects", [coefficient_words(result, _ALL) if verbose else coefficient_words(result)]),
        ("Failed", [failures(result)]),
        ("Data", data_lines(result)),
        *(details(result) if verbose else [("Ranking", _ranking(result)), ("Bounds", [bounds.leading_claim(result)])]),
    ]
    return _labelled(sections, width)


def run_text(result: Result, link: str | None, verbose: bool, width: int | None) -> str:
    """Return the summary's last lines, on where to find more."""
    pointers = [f"selection report {result['run_id'][:SHORT_ID]} writes the report"] if result["run_id"] else []
    more = "; ".join(pointers if verbose else [*pointers, "verbose=true shows every bound, tie and engine"])
    return _labelled([("Run", [result["run_id"], link]), ("More", [more])], width)


def _labelled(sections: Sequence[tuple[str, Sequence[str | None]]], width: int | None) -> str:
    return labelled([(label, list(filter(None, lines))) for label, lines in sections], width)


def _ranking(result: Result) -> list[str]:
    """Return the lines that rank the best of each family, and the runners-up if the families are few."""
    ranked, winner, candidates = ranked_places(result), winner_place(result), result["candidates"]
    if len(ranked) < 2 or result["evaluates"]:
        return []
    leaders = {candidates[index]["family"]: index for index in reversed(ranked)}
    shown = list(dict.fromkeys([winner, *sorted(leaders.values(), key=ranked.index)]))[:_MOST_RANKED]
    shown += [index for index in ranked if index not in shown][: max(0, _FEWEST_RANKED - len(shown))]
    measure = Measure.of(result)
    width, rows = measure.ranking_width(result), []
    for index in sorted(shown, key=ranked.index):
        entry = candidates[index]
        size = counted(len(entry["features"]), "feature") if result["path"] else ""
        name = shortened(model_words(entry), _LONGEST_CANDIDATE)
        rows.append([measure.text(entry["cv_error"], width), name, size, rank_remark(entry, index == winner)])
    title = f"{len(shown)} of {counted(len(ranked), 'candidate')}, by the {measure.name} that chose among them"
    return [title, *aligned([""] * 4, rows)[1:]]


def markdown_summary(result: Result) -> str:
    """Return the run's description in MLflow. That folds all but four lines, so the first three are kept short."""
    finding, features = Finding.of(result), feature_words(result)
    gravest, others = finding.cautions[:1], finding.cautions[1:]
    shorter = (feature_words(result, most)[0] for most in range(FEATURES_SHOWN, 0, -1))
    in_one_line = next((line for line in shorter if len(line) <= _LONGEST_LINE), shortened(features[0], _LONGEST_LINE))
    sections = [
        ("Report", [finding.report]),
        ("Winner", [finding.winner]),
        ("Features", [in_one_line]),
        (f"Caution (1 of {len(finding.cautions)})" if others else "Caution", gravest),
        ("Caution", others),
        ("Features", [line for line in features if line != in_one_line]),
        ("Baseline", [finding.beside]),
        ("Also", [finding.also]),
        ("Matters", [what_matters(result)]),
        ("Chance", chance_lines(result)[:1]),
        ("Failed", [failures(result)]),
        ("Note", notes(result)),
        ("Data", data_lines(result)),
        ("Bound", bounds.short_lines(result)),
    ]
    lines = [f"**{label}:** {for_markdown(on_one_line(text))}" for label, texts in sections for text in texts if text]
    if result["estimate"] and not (measure := Measure.of(result)).is_the_loss:
        lines.append(
            f"**Metrics below:** the errors are {for_markdown(result['loss'])}, and not {measure.reading.name}"
        )
    return "  \n".join(lines) + "\n"
