"""The report that compares several runs, as procedures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from selection.base.errors import counted
from selection.report.compare import tables
from selection.report.compare.comparison import Compared
from selection.report.compare.finding import estimate_words, finding, overall_finding, remarks
from selection.report.html.document import Block, Command, Document, Facts, Picture, Prose
from selection.report.html.methods import Protocol, methods
from selection.report.html.references import cited_in
from selection.report.html.run_report import reproducing_command
from selection.report.text import joined
from selection.report.wording.finding import Finding


def comparison_report(
    compared: Compared, protocols: Mapping[str | None, Protocol], pictures: Sequence[Picture]
) -> Document:
    """Return the report. `protocols` holds each run's config for the methods paragraph, by run id."""
    leaderboard = compared.leaderboard
    rankings, runs, data_sets = leaderboard.rankings, leaderboard.runs, leaderboard.data_sets
    described: list[Block] = [_method(compared)]
    for number, ranking in enumerate(rankings, start=1):
        procedure = ranking.procedures[0]
        result = procedure.first.result
        one_run = methods(result, protocols[result["run_id"]], f"methods_{number}")
        which = f"This describes one run on {ranking.label}, that of {procedure.name} with seed {result['seed']}."
        described.append(replace(one_run, text=f"{which} {one_run.text}"))
    by_data = [
        make(compared, ranking) for ranking in rankings for make in (tables.ranking_table, tables.unranked_table)
    ]
    commands = [reproducing_command(each.result, protocols[each.result["run_id"]]) for each in runs]
    sections: list[tuple[str, list[Block]]] = [
        ("Finding", [Prose("finding", _answer(compared), [])]),
        ("Procedures", _given([tables.mean_ranks_table(compared), *pictures, *by_data, *remarks(compared)])),
        ("Differences", _given([tables.differences_table(compared)])),
        ("Runs", [tables.runs_table(compared, ranking) for ranking in rankings]),
        ("Cautions", _cautions(compared)),
        ("Methods", described),
        ("Reproduce", [Command("\n".join(commands))]),
    ]
    count = len({procedure.name for ranking in rankings for procedure in ranking.procedures})
    where = data_sets[0] if len(data_sets) == 1 else counted(len(data_sets), "data set")
    experiments = ", ".join(dict.fromkeys(each.result["name"] for each in runs))
    subtitle = f"{counted(len(runs), 'run')} of {experiments}"
    return Document(
        f"{counted(count, 'procedure')} on {where}", subtitle, sections, [run.result["run_id"] for run in runs]
    )


def _given(blocks: Iterable[Block | None]) -> list[Block]:
    return [block for block in blocks if block]


def _answer(compared: Compared) -> str:
    """Return the finding over all data sets, and then that on each."""
    rankings, paragraphs = compared.leaderboard.rankings, [overall_finding(compared)]
    for ranking in rankings:
        where = f"On {ranking.label}: " if len(rankings) > 1 else ""
        first = [f" First is {each.name}: {estimate_words(each)}." for each in ranking.ranked[:1] if ranking.ranked[1:]]
        paragraphs.append(where + finding(compared, ranking) + "".join(first))
    return "\n\n".join(filter(None, paragraphs))


def _cautions(compared: Compared) -> list[Block]:
    entries = [
        (f"{procedure.name} on {ranking.label}", cautions)
        for ranking in compared.leaderboard.rankings
        for procedure in ranking.procedures
        if (cautions := list(dict.fromkeys(text for each in procedure.results for text in Finding.of(each).cautions)))
    ]
    return [Facts(entries)] if entries else []


def _method(compared: Compared) -> Prose:
    ranked = [procedure for ranking in compared.leaderboard.rankings for procedure in ranking.ranked]
    procedures = [procedure for ranking in compared.leaderboard.rankings for procedure in ranking.procedures]
    names, seeds = dict.fromkeys(each.name for each in procedures), sorted({len(each.repeats) for each in procedures})
    text = (
        f"We ran {counted(len(names), 'procedure')} ({'; '.join(names)}) on {joined(compared.leaderboard.data_sets)}."
    )
    if seeds != [1]:
        text += f" Each was repeated with {' or '.join(map(str, seeds))} seeds, and its estimates were averaged."
    if ranked:
        text += (
            f" Procedures on the same data and loss were ranked by {tables.estimate_kind(ranked)} of their error, "
            "and never by a test set's."
        )
    if compared.differences:
        text += (
            " Each was compared with the best one that had the same folds, by a paired t test over the seeds that they "
            "share. Its variance was the jackknife's over blocks of rows, raised for the rows that folds and seeds "
            "share (after Nadeau and Bengio 2003) and for any correction of bias. The p-values were adjusted for "
            "all pairs of procedures (Holm 1979)."
        )
    if compared.mean_ranks:
        how = f", with a {test.name}" if (test := compared.rank_test) else ""
        if test and test.critical_difference:
            how += " and Nemenyi's critical difference"
        text += f" Across data sets, procedures were compared by their mean ranks{how} (Demšar 2006)."
    return Prose("methods", text, cited_in(text))
