"""The permutation test, in words."""

from selection.base.errors import counted
from selection.core.result import Permutation, Result
from selection.report.errors import Measure

_HOW = {
    "rows": "the target shuffled",
    "groups": "the target shuffled between whole groups",
    "within_groups": "the target shuffled within each group",
}


def p_text(test: Permutation) -> str:
    return f"p = {test['p']:.2g}" if test["p"] < 0.01 else f"p = {test['p']:.3g}"


def shuffle_words(test: Permutation) -> str:
    return _HOW[test["shuffled"]]


def chance_lines(result: Result) -> list[str]:
    if not (test := result["permutation"]):
        return []
    measure, as_good = Measure.of(result), round(test["p"] * (test["count"] + 1)) - 1
    repeats = counted(test["count"], "repeat")
    width = measure.ranking_width(result)
    typical, own = (measure.text(error, width) for error in (test["median_error"], result["best"]["cv_error"]))
    return [
        f"{p_text(test)}: {as_good or 'none'} of {repeats} of the selection did as well with {shuffle_words(test)}",
        f"their median cross-validated {measure.name} was {typical}, and the winner's is {own}",
    ]
