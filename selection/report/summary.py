"""A result in words, for the terminal and for the run's page."""

from selection.base.errors import counted, listing
from selection.core.result import (
    Baseline,
    Bootstrap,
    Bound,
    EngineUse,
    FoldFacts,
    Nested,
    Result,
    SealedTest,
    ranked_places,
    winner_place,
)
from selection.report.metrics import coefficient_lines, loss_text, metrics_lines
from selection.report.text import for_markdown, for_terminal, model_text, number, table

_RANKED = 5


def terminal_summary(result: Result, link: str | None = None) -> str:
    sections = [*_facts(result), ("Ranking", "\n".join(_ranking(result))), ("Bounds", "\n".join(_bounds(result)))]
    sections.append(("Engines", "\n".join(map(engine_text, result["engines"]))))
    if result["run_id"]:
        sections.append(("Run", result["run_id"] + (f"\n{link}" if link else "")))
    return labelled(sections)


def labelled(sections: list[tuple[str, str]]) -> str:
    lines = (f"{label:<10}" + text.replace("\n", "\n" + " " * 10) for label, text in sections if text)
    return for_terminal("\n".join(lines))


def markdown_summary(result: Result) -> str:
    facts = {label: for_markdown(text).split("\n") for label, text in _facts(result)}
    # The page folds all but the first few lines.
    first, *further = facts.pop("Estimate")
    top = {
        "Estimate": [first],
        "Caution": facts.get("Caution", []),
        "Winner": facts["Winner"],
        "Reproduce": [f"`selection reproduce {result['run_id']}`"],
    }
    ordered = top | {"Features": facts["Features"], "Also": further} | facts
    lines = [f"**{label}:** " + "  \n".join(texts) + "  " for label, texts in ordered.items() if texts]
    lines += ["", f"**Bounds** (each by itself, at δ = {result['delta']}):", ""]
    lines += [
        f"- {bound['name']}, {bound['kind']}: {for_markdown(_claim(bound))}, for {bound['covers']}{_remark(bound)}"
        for bound in result["bounds"]
        if bound["value"] is not None
    ] or ["- none applies"]
    return "\n".join(lines) + "\n"


def engine_text(engine: EngineUse) -> str:
    text = f"{engine['family']}: {engine['engine']}"
    if engine["refitted"] == engine["cells"]:
        return f"{text} ({engine['reason']})"
    if engine["refitted"]:
        return f"{text}; {engine['refitted']:,} of {engine['cells']:,} fits went to refit ({engine['reason']})"
    return text


def folds_text(cv: FoldFacts) -> str:
    if cv["validation_rows"]:
        return f"a validation file of {counted(cv['validation_rows'], 'row')}"
    return f"{cv['strategy']}, {counted(cv['folds'], 'stratified fold' if cv['stratified'] else 'fold')}"


def _facts(result: Result) -> list[tuple[str, str]]:
    best, baseline, features = result["best"], result["baseline"]["cv_error"], result["data"]["features"]
    score = f"cv_error {number(best['cv_error'])} ± {number(best['se'])} ({folds_text(result['cv'])}): "
    score += "a selection score, so optimistic" + _weighting(result, result["cv"])
    if best["rmse"] is not None and not result["metrics"]:
        score += f"\npooled RMSE {number(best['rmse'])}, R² {number(best['r2'])}"
    verdict = "" if best["cv_error"] < baseline * (1 - 1e-9) else ", which the winner does not beat"
    used = best["used_features"]
    subset = f"all {len(features):,}" if len(used) == len(features) else f"{len(used):,} of {len(features):,}"
    if len(used) < len(best["features"]):
        subset += ", as the fitted model ignores the others"
    tied = [model_text(each) for each in result["candidates"] if each["tied_with_best"]]
    failed = [each for each in result["candidates"] if each["failure"]]
    leaders = [f"{each['feature']} {each['bits']:.6f}" for each in result["ranking"][:_RANKED]]
    winner = model_text(best)
    if result["rule"] == "one_se":
        winner += " (the simplest within one se of the best)"
    facts = [
        ("Estimate", "\n".join(_estimates(result))),
        ("Caution", "\n".join(caution["text"] for caution in result["cautions"])),
        ("Winner", winner),
        ("Features", f"{subset}: {listing(used, 12)}" if used else "none, as every coefficient is zero"),
        ("Metrics", "\n".join(metrics_lines(result))),
        ("Effects", "\n".join(coefficient_lines(result))),
        ("Score", score),
        ("Baseline", f"cv_error {number(baseline)} for the best constant{verdict}{_last_value(result['baseline'])}"),
        ("Tied", f"a paired test cannot tell these from the winner: {listing(tied, 6)}" if tied else ""),
        ("Failed", f"{listing(map(model_text, failed), 4)}; {failed[0]['failure']}" if failed else ""),
        ("Bits", ", ".join(leaders)),
        ("Data", result["data"]["summary"]),
    ]
    return [(label, text) for label, text in facts if text]


def _estimates(result: Result) -> list[str]:
    """The most honest first."""
    loss, test, nested, bootstrap = loss_text(result), result["test"], result["nested"], result["bootstrap"]

    def interval(section: SealedTest | Nested | Bootstrap) -> str:
        level = f"{100 * (1 - result['delta']):g}%"
        return (
            "" if section["low"] is None else f"; about {level}: {number(section['low'])} to {number(section['high'])}"
        )

    lines = []
    if test:
        lines.append(
            f"{loss} {number(test['error'])} on {counted(test['rows'], 'sealed test row')} "
            f"(baseline {number(test['baseline_error'])}{_last_value(test)}){interval(test)}{_weighting(result, None)}"
        )
        if test["earlier_runs"]:
            lines.append(
                f"Warning: {counted(test['earlier_runs'], 'earlier run')} already scored these test rows. "
                "Choosing among runs by this error makes it optimistic."
            )
    if nested:
        stable = "" if nested["stability"] is None else f"; feature stability {nested['stability']:.2f}"
        lines.append(
            f"{loss} {number(nested['error'])} ± {number(nested['se'])} by nested CV "
            f"({folds_text(nested['cv'])}){interval(nested)}{_weighting(result, nested['cv'])}{stable}"
        )
    if bootstrap:
        corrected = f"{loss} {number(bootstrap['error'])} after the bootstrap bias correction"
        lines.append(corrected + interval(bootstrap) + _weighting(result, result["cv"]))
    return lines or [f"none for {loss} that allows for the selection"]


def _last_value(part: Baseline | SealedTest) -> str:
    return "" if part["last_value_error"] is None else f"; {number(part['last_value_error'])} for the last value seen"


def _weighting(result: Result, folds: FoldFacts | None) -> str:
    """With groups, a mean over rows is another number than a mean over groups."""
    if not result["data"]["groups"]:
        return ""
    if folds is None or folds["folds"] == 1:
        return "; per row"
    return "; per group" if folds["per"] == "group" else "; per row, each fold counting the same"


def _ranking(result: Result) -> list[str]:
    ranked, winner = ranked_places(result), winner_place(result)
    if len(ranked) < 2:
        return []
    rows, is_searched = [], len({len(entry["features"]) for entry in result["candidates"]}) > 1
    is_searched |= len(result["best"]["features"]) < len(result["data"]["features"])
    for rank, place in enumerate(ranked):
        if rank < _RANKED or place == winner:
            entry = result["candidates"][place]
            name = f"{model_text(entry)} ←" if place == winner else model_text(entry)
            size = str(len(entry["features"])) if is_searched else ""  # a lasso may use fewer than it is given
            rows.append([name, size, number(entry["cv_error"]), number(entry["se"])])
    more = [f"and {len(ranked) - len(rows)} more"] if len(ranked) > len(rows) else []
    return table(["candidate", "features", "cv_error", "se"], rows) + more


def _claim(bound: Bound) -> str:
    return f"{bound['of']} ≤ {number(bound['value'])}"


def _remark(bound: Bound) -> str:
    remarks = []
    if bound["vacuous"]:
        remarks.append(
            "vacuous" if bound["baseline"] is None else f"vacuous: a constant gets {number(bound['baseline'])}"
        )
    if bound["rows_needed"]:
        remarks.append(f"useful from about {bound['rows_needed']:,} rows")
    if bound.get("trails_best_by"):
        remarks.append(f"trails the best by at most {number(bound['trails_best_by'])}")
    if "support_fraction" in bound:
        remarks.append(f"{bound['support_fraction']:.0%} of rows are support vectors")
    return f" ({'; '.join(remarks)})" if remarks else ""


def _bounds(result: Result) -> list[str]:
    rows = [
        [bound["name"], bound["kind"], _claim(bound), bound["covers"] + _remark(bound)]
        for bound in result["bounds"]
        if bound["value"] is not None
    ]
    if not rows:
        return ["none applies; format=json gives each one's reason"]
    return table([f"δ={result['delta']}", "kind", "each by itself", "covers"], rows)
