"""The Markdown that MLflow's UI shows as a run's or an experiment's description. It folds all but four lines.

Links start with "#", so that they hold on whichever address the UI is served.
"""

import re
import shlex
from collections.abc import Iterable
from itertools import accumulate

from selection.base.secrets import redact
from selection.report.compare.comparison import Compared
from selection.report.compare.finding import overall_finding
from selection.report.compare.tables import mean_ranks_table
from selection.report.text import for_markdown, on_one_line, shortened
from selection.tracking.location import Location, page_of

_BREAK = "  \n"
_LONGEST_CAUSE = 250  # characters, which leave room above the fold for the next step
_NEXT_STEPS = {
    "FAILED": "Correct the cause, and run the same command again. A sweep then skips the jobs that have finished.",
    "KILLED": "Run the same command again. A sweep then skips the jobs that have finished.",
}
_RENEWAL = "`selection ui` renews these tables. After Back or a reload, choose one again under Views."
_MEAN_RANKS = re.compile(r"\*\*Sweep \S+:\*\* .*\n\n(?:\|.*\n)*\n.*`\n\n")
_LONGEST, _LONGEST_TABLE = 5_000, 2_000  # characters: MLflow's limit for an experiment's description, and ours


def _line(label: str, text: str) -> str:
    return f"**{label}:** {for_markdown(on_one_line(redact(text)))}"


def unfinished(status: str, why: str, next_step: str | None = None) -> str:
    """Return the description of a run that failed or was killed."""
    lines = [_line(status.title(), shortened(why, _LONGEST_CAUSE)), _line("Next", next_step or _NEXT_STEPS[status])]
    return _BREAK.join([*lines, _line("In full", why)] if len(why) > _LONGEST_CAUSE else lines)


def finished(summary: str, location: Location, experiment: str, run_id: str) -> str:
    """Return the description of a run, and of its model: its summary, and where to go from there."""
    report = page_of(experiment, f"{run_id}/artifacts/report.html")
    store = location.web() if location.is_server else str(location.file or location)
    command = shlex.join(["selection", "reproduce", run_id, f"tracking.uri={store}"])
    return _BREAK.join([summary.rstrip(), f"**In full:** [the run's report]({report})", _line("Reproduce", command)])


def replayed(description: str, verdict: str, details: Iterable[str]) -> str:
    """Return a replay's description. The verdict starts the first line, as one of its own would push out another."""
    return _BREAK.join([f"{_line('Replay', verdict)}. {description}", *(_line("Replay", text) for text in details)])


def mean_ranks(sweep: str, compared: Compared) -> str:
    """Return a sweep's finding over several data sets, with as much of its table as fits; or "" if it has none."""
    if not (table := mean_ranks_table(compared)):
        return ""
    lines = table.markdown(for_markdown).splitlines(keepends=True)
    fitting = [line for line, end in zip(lines, accumulate(map(len, lines)), strict=True) if end <= _LONGEST_TABLE]
    opening = f"(Unfold this for the table of mean ranks.) {overall_finding(compared)}"
    caption = f"{table.caption} In full: `selection report sweep={sweep}`"
    return f"{_line(f'Sweep {sweep}', opening)}\n\n{''.join(fitting)}\n{caption}\n\n"


def is_ours(description: str) -> bool:
    """Whether an experiment's description is empty, or only what `experiment` wrote."""
    *links, last = _MEAN_RANKS.sub("", description).split(_BREAK)
    return last in ("", _RENEWAL) and all(re.fullmatch(r"\[[^]]*\]\(#\S+\)", link) for link in links)


def experiment(experiment_id: str, views: dict[str, str], earlier: str) -> str:
    """Return an experiment's description: the first `mean_ranks` in `earlier` that fit, and links to saved views.

    `views` has the views' titles by their keys.
    """
    links = [f"[{for_markdown(title)}]({page_of(experiment_id, view=key)})" for key, title in views.items()]
    last, distinct = _BREAK.join([*links, _RENEWAL]), dict[str, str]()
    for table in _MEAN_RANKS.findall(earlier):
        distinct.setdefault(table.split("\n\n")[1], table)  # a sweep that is run again has the same rows
    tables = list(distinct.values())
    ends = accumulate(map(len, tables))
    return "".join(table for table, end in zip(tables, ends, strict=True) if end + len(last) <= _LONGEST) + last
