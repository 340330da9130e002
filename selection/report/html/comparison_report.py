"""The report that compares several runs. They come in rankings: one for each data set and loss, best run first."""

from collections.abc import Mapping

from selection.base.errors import counted
from selection.report.compare.comparison import Compared
from selection.report.compare.ranking import Ranking
from selection.report.html.document import Block, Command, Document, Facts, Picture, Prose
from selection.report.html.methods import Protocol, methods
from selection.report.html.references import cited_in
from selection.report.html.run_report import reproducing_command
from selection.report.wording.finding import Finding


def comparison_report(compared: Compared, protocols: Mapping[str | None, Protocol], picture: Picture) -> Document:
    """Return the report. `protocols` holds each run's config for the methods paragraph, by run id."""
    rankings, runs = compared.leaderboard.rankings, compared.leaderboard.runs
    data_sets = compared.leaderboard.data_sets
    leaders = [ranking.runs[0].result for ranking in rankings]
    described: list[Block] = [_method(compared)]
    for number, (ranking, leader) in enumerate(zip(rankings, leaders, strict=True), start=1):
        described += [
            f"The first-ranked run on {ranking.label}:",
            methods(leader, protocols[leader["run_id"]], f"methods_{number}"),
        ]
    commands = [reproducing_command(each.result, protocols[each.result["run_id"]]) for each in runs]
    paired, mean_ranks = compared.paired_tests(), compared.mean_ranks()
    sections: list[tuple[str, list[Block]]] = [
        ("Finding", [*_best_procedure(compared), *map(_leader, rankings), compared.caveat()]),
        ("Procedures", [mean_ranks] if mean_ranks else []),
        ("Runs", [picture, *map(compared.ranking_table, rankings)]),
        ("Differences", [*([paired] if paired else []), *compared.remarks()]),
        ("Cautions", _cautions(compared)),
        ("Methods", described),
        ("Reproduce", [Command("\n".join(commands))]),
    ]
    where = data_sets[0] if len(data_sets) == 1 else counted(len(data_sets), "data set")
    experiments = ", ".join(dict.fromkeys(each.result["name"] for each in runs))
    return Document(f"{counted(len(runs), 'run')} on {where}", f"Of {experiments}", sections)


def _best_procedure(compared: Compared) -> list[Block]:
    if compared.procedures is None or compared.procedures.ranks.empty:
        return []
    means, count = compared.procedures.mean_ranks, compared.procedures.data_sets
    best = "; ".join(means.index[means == means.min()])
    return [f"The best mean rank over {counted(count, 'data set')}, {means.min():.2f}, goes to: {best}."]


def _leader(ranking: Ranking) -> Facts:
    leader = ranking.runs[0]
    finding = Finding.of(leader.result)
    return Facts(
        [
            ("Best run", [f"{leader.name}, of {len(ranking.runs)} on {ranking.label}"]),
            ("Winner", [finding.winner]),
            ("Report", [finding.report, finding.beside]),
            ("Caution", finding.cautions),
        ]
    )


def _cautions(compared: Compared) -> list[Block]:
    entries = [
        (f"#{rank} on {ranking.label}", cautions)
        for ranking in compared.leaderboard.rankings
        for rank, run in enumerate(ranking.runs, start=1)
        if (cautions := Finding.of(run.result).cautions)
    ]
    return [Facts(entries)] if entries else []


def _method(compared: Compared) -> Prose:
    kind = ", or else ".join(sorted({ranking.error_kind for ranking in compared.leaderboard.rankings}, reverse=True))
    text = f"Runs on the same data and loss were ranked by their {kind} error, and never by a test set's."
    if compared.differences:
        text += (
            " Each was compared with the best one that held out the same rows, by a paired t test on the rows' losses. "
            "Its variance was raised for the training rows that splits share (Nadeau and Bengio 2003), and the "
            "p-values were adjusted for the number of pairs (Holm 1979)."
        )
    if compared.procedures:
        text += " Across data sets, procedures were compared by their mean ranks (Demšar 2006)."
    return Prose("methods", text, cited_in(text))
