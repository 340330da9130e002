"""The report on several runs."""

from collections.abc import Mapping

from selection.base.errors import counted
from selection.report.compare.comparison import Compared
from selection.report.compare.ranking import League
from selection.report.html.document import Block, Command, Document, Facts, Picture, Prose
from selection.report.html.methods import Protocol, methods
from selection.report.html.references import cited_in
from selection.report.html.run_report import reproducing_command
from selection.report.wording.finding import Finding


def comparison_report(compared: Compared, protocols: Mapping[str | None, Protocol], picture: Picture) -> Document:
    """`protocols` are by run id."""
    leagues, entrants = compared.standings.leagues, compared.standings.entrants
    data_sets = compared.standings.data_sets
    leaders = [league.entrants[0].result for league in leagues]
    described: list[Block] = [_method(compared)]
    for place, (league, leader) in enumerate(zip(leagues, leaders, strict=True), start=1):
        described += [
            f"The first-ranked run on {league.label}:",
            methods(leader, protocols[leader["run_id"]], f"methods_{place}"),
        ]
    commands = [reproducing_command(each.result, protocols[each.result["run_id"]]) for each in entrants]
    paired, mean_ranks = compared.paired_tests(), compared.mean_ranks()
    sections: list[tuple[str, list[Block]]] = [
        ("Finding", [*_best_procedure(compared), *map(_leader, leagues), compared.caveat()]),
        ("Procedures", [mean_ranks] if mean_ranks else []),
        ("Runs", [picture, *map(compared.ranking, leagues)]),
        ("Differences", [*([paired] if paired else []), *compared.remarks()]),
        ("Cautions", _cautions(compared)),
        ("Methods", described),
        ("Reproduce", [Command("\n".join(commands))]),
    ]
    where = data_sets[0] if len(data_sets) == 1 else counted(len(data_sets), "data set")
    experiments = ", ".join(dict.fromkeys(each.result["name"] for each in entrants))
    return Document(f"{counted(len(entrants), 'run')} on {where}", f"Of {experiments}", sections)


def _best_procedure(compared: Compared) -> list[Block]:
    if compared.procedures is None or compared.procedures.ranks.empty:
        return []
    means, count = compared.procedures.mean_ranks, compared.procedures.data_sets
    best = "; ".join(means.index[means == means.min()])
    return [f"The best mean rank over {counted(count, 'data set')}, {means.min():.2f}, goes to: {best}."]


def _leader(league: League) -> Facts:
    leader = league.entrants[0]
    finding = Finding.of(leader.result)
    return Facts(
        [
            ("Best run", [f"{leader.name}, of {len(league.entrants)} on {league.label}"]),
            ("Winner", [finding.winner]),
            ("Report", [finding.report, finding.beside]),
            ("Caution", finding.cautions),
        ]
    )


def _cautions(compared: Compared) -> list[Block]:
    entries = [
        (f"#{rank} on {league.label}", cautions)
        for league in compared.standings.leagues
        for rank, entrant in enumerate(league.entrants, start=1)
        if (cautions := Finding.of(entrant.result).cautions)
    ]
    return [Facts(entries)] if entries else []


def _method(compared: Compared) -> Prose:
    kind = ", or else ".join(sorted({league.error_kind for league in compared.standings.leagues}, reverse=True))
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
