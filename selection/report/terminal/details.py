"""The long forms for the terminal: what `verbose=true` adds to a summary, and what `dry_run=true` prints."""

from typing import Any

from selection.base.errors import counted, listing
from selection.base.numbers import confidence, number
from selection.base.progress import in_words
from selection.core.estimates import EstimateKind, estimates_in
from selection.core.result import (
    Baseline,
    Bound,
    DryRun,
    EngineUse,
    FoldFacts,
    Result,
    TestEstimate,
    ranked_places,
    winner_place,
)
from selection.report.text import aligned, labelled
from selection.report.wording.bounds import covered
from selection.report.wording.measure import loss_text
from selection.report.wording.metrics import metrics_lines
from selection.report.wording.models import filter_scores, model_text, settings_text

_LEADERS = 20  # the features whose filter scores are listed


def details(result: Result) -> list[tuple[str, list[str]]]:
    """Return the verbose sections of a summary, each as a label and its lines."""
    best, baseline = result["best"], result["baseline"]
    score = f"cv_error {number(best['cv_error'])} ± {number(best['se'])} ({folds_text(result['cv'])}): "
    tied = [model_text(each) for each in result["candidates"] if each["tied_with_best"]]
    score_name, _, scores = filter_scores(result)
    top = zip(result["ranking"], scores[:_LEADERS], strict=False)
    leaders = [f"{each['feature']} {value:.6f}" for each, value in top]
    return [
        ("Estimates", _estimates(result)),
        ("Score", [f"{score}a selection score, so optimistic{_weighting(result, result['cv'])}"]),
        ("Baseline", [f"cv_error {number(baseline['cv_error'])} for the best constant{_last_value(baseline)}"]),
        ("Metrics", metrics_lines(result)),
        ("Tied", [f"a paired test cannot tell these from the winner: {', '.join(tied)}"] if tied else []),
        (score_name, [", ".join(leaders)] if leaders else []),
        ("Ranking", _ranking(result)),
        ("Bounds", _bounds(result)),
        ("Engines", list(map(engine_text, result["engines"]))),
    ]


def engine_text(engine: EngineUse) -> str:
    """Return which engine computed a family's fits, and how many it left to plain refitting, and why."""
    text = f"{engine['family']}: {engine['engine']}"
    if engine["refitted"] == engine["cells"]:  # the result's name for the number of fits
        return f"{text} ({engine['reason']})"
    if engine["refitted"]:
        return f"{text}; {engine['refitted']:,} of {engine['cells']:,} fits went to refit ({engine['reason']})"
    return text


def folds_text(cv: FoldFacts) -> str:
    if cv["validation_rows"]:
        return f"a validation file of {counted(cv['validation_rows'], 'row')}"
    return f"{cv['strategy']}, {counted(cv['folds'], 'stratified fold' if cv['stratified'] else 'fold')}"


def _estimates(result: Result) -> list[str]:
    lines = [_estimate(result, kind, part) for kind, part in estimates_in(result).items()]
    return lines or [f"none for {loss_text(result)} that allows for the selection"]


def _estimate(result: Result, kind: EstimateKind, part: Any) -> str:
    error, interval = f"{loss_text(result)} {number(part['error'])}", ""
    if part["low"] is not None:
        interval = f"; about {confidence(result['delta'])}: {number(part['low'])} to {number(part['high'])}"
    if kind == "test":
        baseline = f"baseline {number(part['baseline_error'])}{_last_value(part)}"
        return f"{error} on {counted(part['rows'], 'test row')} ({baseline}){interval}{_weighting(result, None)}"
    if kind == "nested":
        stable = "" if part["stability"] is None else f"; feature stability {part['stability']:.2f}"
        how = f"by nested CV ({folds_text(part['cv'])})"
        return f"{error} ± {number(part['se'])} {how}{interval}{_weighting(result, part['cv'])}{stable}"
    return f"{error} after the bootstrap bias correction{interval}{_weighting(result, result['cv'])}"


def _last_value(part: Baseline | TestEstimate) -> str:
    return "" if part["last_value_error"] is None else f"; {number(part['last_value_error'])} for the last value seen"


def _weighting(result: Result, folds: FoldFacts | None) -> str:
    """Return whether an error is a mean over rows or over groups, where there are groups."""
    if not result["data"]["groups"]:
        return ""
    if folds is None or folds["folds"] == 1:
        return "; per row"
    return "; per group" if folds["per"] == "group" else "; per row, each fold counting the same"


def _ranking(result: Result) -> list[str]:
    ranked, winner = ranked_places(result), winner_place(result)
    if len(ranked) < 2:
        return []
    is_searched = len({len(entry["features"]) for entry in result["candidates"]}) > 1
    is_searched |= len(result["best"]["features"]) < len(result["data"]["features"])
    rows = []
    for index in ranked:
        entry = result["candidates"][index]
        name = f"{model_text(entry)} ←" if index == winner else model_text(entry)
        size = str(len(entry["features"])) if is_searched else ""  # a lasso may use fewer than it is given
        rows.append([name, size, number(entry["cv_error"]), number(entry["se"])])
    return aligned(["candidate", "features", "cv_error", "se"], rows)


def _claim(bound: Bound) -> str:
    return f"{bound['of']} ≤ {number(bound['value'])}"


def _remark(bound: Bound) -> str:
    remarks = []
    if bound["vacuous"]:
        baseline = bound["baseline"]
        remarks.append("vacuous" if baseline is None else f"vacuous: a constant gets {number(baseline)}")
    if bound["rows_needed"]:
        remarks.append(f"useful from about {bound['rows_needed']:,} rows")
    if bound.get("trails_best_by"):
        remarks.append(f"trails the best by at most {number(bound['trails_best_by'])}")
    if "support_fraction" in bound:
        remarks.append(f"{bound['support_fraction']:.0%} of rows are support vectors")
    return f" ({'; '.join(remarks)})" if remarks else ""


def _bounds(result: Result) -> list[str]:
    rows = [
        [bound["name"], bound["kind"], _claim(bound), covered(bound) + _remark(bound)]
        for bound in result["bounds"]
        if bound["value"] is not None
    ]
    lines = aligned([f"δ={result['delta']}", "kind", "each by itself", "covers"], rows) if rows else []
    lines += [bound["warning"] for bound in result["bounds"] if "warning" in bound]
    return lines + [f"{bound['name']}: {bound['reason']}" for bound in result["bounds"] if bound["value"] is None]


def plan_text(plan: DryRun) -> str:
    """Return what a dry run prints: the data, grids, folds and engines, and the work that they would take."""
    candidates = counted(sum(len(family["grid"]) for family in plan["families"]), "candidate")
    grids, engines = [f"{candidates}, by {plan['loss']}"], []
    for family in plan["families"]:
        grids.append(f"{family['family']}: {listing(map(settings_text, family['grid']), 10) or 'no grid'}")
        reason = f" ({family['reason']})" if family["reason"] else ""
        some = 0 < family["refitted"] < family["fits"]
        refitted = f"; about {family['refitted']:,} of {family['fits']:,} fits go to refit" if some else ""
        engines.append(f"{family['family']}: {family['engine']}{refitted}{reason}")
    folds = folds_text(plan["cv"])
    if plan["outer"]:
        folds += f", inside {folds_text(plan['outer'])}"
    if plan["test_rows"]:
        folds += f"; {counted(plan['test_rows'], 'test row')}"
    refits = plan["fits"] - sum(family["fits"] - family["refitted"] for family in plan["families"])
    fits = f"{plan['fits']:,} over {counted(plan['subsets'], 'subset')}, of which {refits:,} will be refitted"
    return labelled(
        [
            ("Data", [plan["data"]["summary"]]),
            ("Features", [listing(plan["data"]["features"], 20)]),
            ("Grid", grids),
            ("Folds", [folds]),
            ("Engines", engines),
            ("Fits", [fits]),
            (
                "Memory",
                [f"about {plan['memory'] / 1e9:.1f} GB for this one run, with the workers that its folds would get"],
            ),
            ("Time", [f"about {in_words(plan['seconds'])} on one core. Nothing was scored or stored."]),
        ]
    )
