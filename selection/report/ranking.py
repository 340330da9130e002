"""Several runs in one ranked table."""

import math

from selection.core.result import Result
from selection.report.metrics import loss_text
from selection.report.text import for_terminal, model_text, number, shortened, table


def comparable_error(result: Result, nested: bool = True) -> float:
    """Never the test error: choosing by it would spend the test set."""
    error = result["nested"]["error"] if nested and result["nested"] else result["best"]["cv_error"]
    return math.inf if error is None else float(error)


def rank(results: list[Result]) -> tuple[list[int], str]:
    """Positions from best to worst within each loss, and the error that ranks them."""
    nested = all(result["nested"] for result in results)
    order = sorted(range(len(results)), key=lambda i: (loss_text(results[i]), comparable_error(results[i], nested)))
    return order, "nested_error" if nested else "cv_error"


def bound_value(result: Result, name: str) -> float | None:
    return next((bound["value"] for bound in result["bounds"] if bound["name"] == name), None)


def ranked_lines(named: list[tuple[str, Result]]) -> list[str]:
    """`named` is in ranked order."""
    losses_differ = len({loss_text(result) for _, result in named}) > 1
    header = ["run", "loss", "winner", "features", "training", "cv_error", "se", "nested", "baseline", "cv_normal"]
    rows = []
    for name, result in named:
        best, nested = result["best"], result["nested"]
        rows.append(
            [
                shortened(name, 70),
                loss_text(result) if losses_differ else "",
                shortened(model_text(best), 40),
                str(len(best["used_features"])),
                number(best["training_error"]),
                number(best["cv_error"]),
                number(best["se"]),
                number(nested["error"] if nested else None),
                number(result["baseline"]["cv_error"]),
                number(bound_value(result, "cv_normal")),
                result["run_id"] or "",
            ]
        )
    return table([*header, "run id"], rows)


def caveat(results: list[Result], by: str) -> str:
    losses = {loss_text(result) for result in results}
    within = f" ({next(iter(losses))})" if len(losses) == 1 else ", within each loss"
    return f"Ranked by {by}{within}. Picking the best of several runs is a selection too, so its error is optimistic."


def sweep_table(named: list[tuple[str, Result]]) -> str:
    results = [result for _, result in named]
    order, by = rank(results)
    return for_terminal("\n".join([*ranked_lines([named[i] for i in order]), caveat(results, by)]))
