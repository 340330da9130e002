"""A comparison of runs as text."""

from pathlib import Path

from selection.base.errors import listing
from selection.core.result import ComparedRun, Comparison, Result
from selection.report.ranking import caveat, ranked_lines
from selection.report.text import for_terminal, number, settings_text


def run_label(entry: ComparedRun) -> str:
    short = {
        key: Path(value).name if key.endswith("path") and value else value for key, value in entry["settings"].items()
    }
    return settings_text(short).replace("'", "") or str(entry["name"])


def comparison_text(compared: Comparison, results: list[Result]) -> str:
    entries = compared["runs"]
    places = {entry["run_id"]: f"#{place}" for place, entry in enumerate(entries, start=1)}
    lines = ranked_lines(
        [
            (f"{places[entry['run_id']]} {run_label(entry)}", result)
            for entry, result in zip(entries, results, strict=True)
        ]
    )
    lines.append(caveat(results, compared["ranked_by"]))
    if pairs := [(entry, entry["paired"]) for entry in entries if entry["paired"]]:
        lines += [
            "",
            f"Paired differences, with approximate {100 * (1 - compared['delta']):g}% intervals and Holm's p:",
        ]
        lines += [
            f"  {places[entry['run_id']]} − {places[pair['with']]}: {number(pair['difference'])} "
            f"({number(pair['low'])} to {number(pair['high'])}) on the {pair['folds']} folds, "
            f"p = {pair['p_holm']:.2g}: {'they differ' if pair['differs'] else 'they cannot be told apart'}"
            for entry, pair in pairs
        ]
        if any(pair["folds"] == "cv" for _, pair in pairs):
            lines.append(
                "On the cv folds, the run with more candidates is flattered, and the test allows for that. "
                "cv@outer=kfold gives a sharper test."
            )
    reasons: dict[str, list[str]] = {}
    for entry in entries:
        if entry["unpaired"]:
            reasons.setdefault(entry["unpaired"], []).append(places[entry["run_id"]])
    lines += [f"{listing(runs, 20)} cannot be paired with #1: {reason}." for reason, runs in reasons.items()]
    return for_terminal("\n".join(lines))
