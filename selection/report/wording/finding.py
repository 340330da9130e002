"""A run's three answers, in plain words: which model, how good it is, and how far that can be trusted."""

import math
from dataclasses import dataclass

from selection.base.errors import counted, listing
from selection.base.numbers import confidence, rounded
from selection.compat.stored_runs import has_outdated_estimates, outdated_caution
from selection.core.result import Estimate, Permutation, Result, baselines, is_a_choice
from selection.report.text import SHORT_ID
from selection.report.wording.measure import Measure
from selection.report.wording.metrics import other_metrics
from selection.report.wording.models import blend_members, model_text, model_words, subset_words

_SHUFFLE_WORDS = {
    "rows": "the target shuffled",
    "groups": "the target shuffled between whole groups",
    "within_groups": "the target shuffled within each group",
}


@dataclass(frozen=True)
class Finding:
    """The sentences that every summary and report of a run opens with."""

    winner: str
    report: str  # the number to publish
    beside: str  # the baselines that it is to be compared with
    also: str  # a few other metrics
    cautions: list[str]

    @classmethod
    def of(cls, result: Result) -> "Finding":
        return cls(_winner(result), _report(result), _beside(result), other_metrics(result), _cautions(result))


def _winner(result: Result) -> str:
    best, cut = result["best"], result["threshold"]
    parts = [f"{model_words(best, best['scaled'])}, on {subset_words(result)}"]
    if members := blend_members(result):
        parts[0] += f": {'; '.join(members)}"
    if result["rule"] == "one_se":
        parts.append("the simplest that is within one standard error of the best")
    if cut:
        which = f"{result['data']['target']} = {cut['class']} from a {cut['of']} of {cut['value']:.3g}"
        parts.append(f"{'its tuned' if cut['tuned'] else 'the'} threshold gives {which}")
    return "; ".join(parts)


def data_lines(result: Result) -> list[str]:
    """Return what was read; and for an evaluation, where its model is from."""
    lines = [result["data"]["summary"]]
    if origin := result["evaluates"]:
        lines.append(f"the model is that of run {origin['run_id'][:SHORT_ID]}, chosen on {origin['data']['source']}")
    return lines


def _report(result: Result) -> str:
    """Return the estimated error on new rows, with its interval and its source; or why there is none."""
    estimate, measure, best = result["estimate"], Measure.of(result), result["best"]
    if estimate is None:
        score = measure.text(best["cv_error"], measure.width_around(best["cv_error"], best["se"]))
        if not is_a_choice(result):
            return f"no estimate was made; the cross-validated {measure.name} is {score}"
        return f"no number yet: the {measure.name} that chose the winner, {score}, is optimistic"
    if estimate["error"] is None:
        return f"no number: the {measure.name} is undefined on the held-out rows"
    low, high, rows = estimate["low"], estimate["high"], _new_rows(result)
    value = measure.text(estimate["error"], measure.width(low, high))
    verdict = measure.reading.of_rows  # what happened to the rows, if the figure is a share of them
    claim = f"{value} of {rows} {verdict}" if verdict else f"{measure.name} {value} on {rows}"
    if low is not None and high is not None:
        claim += f" ({confidence(result['delta'])}: {measure.span(low, high)})"
    return ", ".join([claim, _source(result, estimate), *_weighting(result, estimate)])


def _new_rows(result: Result) -> str:
    return "rows from new groups" if result["data"]["group"] else "new rows"


def _source(result: Result, estimate: Estimate) -> str:
    if estimate["kind"] == "test" and (test := result["test"]):
        return f"measured on {counted(test['rows'], 'test row')}"
    if estimate["kind"] == "nested":
        return "by nested cross-validation"
    how = "on held-out rows" if result["cv"]["folds"] == 1 else "by cross-validation"
    return f"{how}, corrected for picking the best" if is_a_choice(result) else how


def _weighting(result: Result, estimate: Estimate) -> list[str]:
    """Return remarks on what the error is a mean over: weighted rows, rows or groups."""
    remarks = [f"weighted by {result['data']['weight']}"] if result["data"]["weight"] else []
    if estimate["per"] and result["data"]["group"]:
        remarks.append(f"per {estimate['per']}")
    elif estimate["per"] == "group":  # of rows that repeat each other
        remarks.append("counting repeated rows once")
    return remarks


def _beside(result: Result) -> str:
    """Return what a constant guess gets, and under time order what the last value seen gets."""
    estimate, measure = result["estimate"], Measure.of(result)
    error = estimate["error"] if estimate else result["best"]["cv_error"]
    baseline, last_value = baselines(result)
    figure = measure.text(baseline)
    gets = f"{figure} wrong" if measure.reading.of_rows else f"{measure.reading.name} {figure}"
    text = f"{_constant(result)} gets {gets}{' on the test rows' if result['test'] else ''}"
    if error is None or baseline is None:
        return text
    if error >= baseline - 1e-9 * abs(baseline):
        text += ", which the winner does not beat"
    if other := _better_guess(result):
        text += f"; {other}"
    if last_value is not None:
        text += f"; repeating the last value seen gets {measure.text(last_value)}"
    if measure.of_log and measure.reading.in_target_units and measure.value(error) < 100:
        text += f"; on the original scale, the winner's is a factor of {rounded(math.exp(measure.value(error)))}"
    return text


def _better_guess(result: Result) -> str:
    """Return the error rate of the test rows' own majority, if that is another class than the training rows'."""
    source, data = result["metrics_source"], result["data"]
    if not (source and source["kind"] == "test" and Measure.of(result).reading.of_rows) or data["weight"]:
        return ""
    most = max(source["class_counts"], key=lambda count: (count["rows"], count["class"] == result["baseline"]["guess"]))
    if most["class"] == result["baseline"]["guess"]:
        return ""
    return f"""always guessing "{most["class"]}" gets {Measure.of(result).text(1 - most["rows"] / source["rows"])}"""


def _constant(result: Result) -> str:
    """Return the baseline in words. On test rows another constant may be better, so it says whose it is."""
    guess = result["baseline"]["guess"]
    if guess is None or result["data"]["transform"]:
        return "the training rows' constant" if result["test"] else "the best constant guess"
    text = f'always guessing "{guess}"' if result["data"]["classes"] else f"always guessing {rounded(guess)}"
    return f"{text}, the training rows' constant," if result["test"] else text


def _cautions(result: Result) -> list[str]:
    texts = [caution["text"] for caution in result["cautions"]]
    if result["test"] and (looks := result["test"]["earlier_runs"]):
        texts.append(
            f"{counted(looks, 'earlier run')} already scored these test rows. "
            "Choosing among runs by this error makes it optimistic."
        )
    if has_outdated_estimates(result):
        texts.append(outdated_caution(str(result["run_id"])[:SHORT_ID]))
    return texts


def failures(result: Result) -> str:
    failed = [each for each in result["candidates"] if each["failure"] and not result["evaluates"]]
    return f"{listing(map(model_text, failed), 4)}; {failed[0]['failure']}" if failed else ""


def notes(result: Result) -> list[str]:
    """Return the run's notices, without those that are shown as cautions, or beside their bound."""
    elsewhere = {each["text"] for each in result["cautions"]} | {each.get("warning") for each in result["bounds"]}
    return [text for text in result["notices"] if text not in elsewhere]


def p_text(test: Permutation) -> str:
    return f"p = {test['p']:.2g}" if test["p"] < 0.01 else f"p = {test['p']:.3g}"


def least_p_remark(test: Permutation) -> str:
    is_least = round(test["p"] * (test["count"] + 1)) == 1
    return f"; that is the least p that {counted(test['count'], 'shuffle')} can give" if is_least else ""


def shuffle_words(test: Permutation) -> str:
    return _SHUFFLE_WORDS[test["shuffled"]]


def chance_lines(result: Result) -> list[str]:
    """Return the outcome of the permutation test, if there was one."""
    if not (test := result["permutation"]):
        return []
    measure = Measure.of(result)
    as_good = round(test["p"] * (test["count"] + 1)) - 1  # as p = (1 + as_good) / (1 + count)
    repeats = counted(test["count"], "repeat")
    width = measure.ranking_width(result)
    typical, observed = (measure.text(error, width) for error in (test["median_error"], result["best"]["cv_error"]))
    return [
        f"{p_text(test)}: {as_good or 'none'} of {repeats} of the selection did as well with {shuffle_words(test)}"
        + least_p_remark(test),
        f"their median cross-validated {measure.name} was {typical}, and the winner's is {observed}",
    ]
