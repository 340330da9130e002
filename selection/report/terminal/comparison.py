"""A comparison as text: a sweep's last lines, and what `selection compare` prints."""

import textwrap

from selection.report.compare.comparison import Compared
from selection.report.compare.finding import finding, overall_finding, remarks
from selection.report.compare.tables import mean_ranks_table, ranking_table, unranked_table
from selection.report.table import Table
from selection.report.text import for_terminal, on_one_line


def comparison_text(compared: Compared, width: int | None = None) -> str:
    """Return each finding, with the tables that bear it out. Sentences are wrapped to `width`, if there is one."""

    def prose(*texts: str) -> list[str]:
        lines = map(on_one_line, texts)
        return [part for line in lines for part in (textwrap.wrap(line, width) if width else [line])]

    def tables(*given: Table | None) -> list[list[str]]:
        return [[*table.lines(), *prose(table.caption)] for table in given if table]

    rankings, paragraphs = compared.leaderboard.rankings, []
    if overall := overall_finding(compared):
        paragraphs += [prose(overall), *tables(mean_ranks_table(compared))]
    for ranking in rankings:
        where = f"On {ranking.label}: " if len(rankings) > 1 else ""
        paragraphs.append(prose(where + finding(compared, ranking)))
        paragraphs += tables(ranking_table(compared, ranking, True), unranked_table(compared, ranking, True))
    notes = remarks(compared)
    if cautioned := sum(bool(run.result["cautions"]) for run in compared.leaderboard.runs):
        notes.append(f"{cautioned} of the runs came with a caution, which their pages and reports give.")
    return for_terminal("\n\n".join("\n".join(lines) for lines in (*paragraphs, prose(*notes)) if lines))
