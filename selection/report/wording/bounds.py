"""Each upper bound on a run's error in one plain sentence."""

import re

from selection.base.numbers import confidence, rounded, rounded_up
from selection.core.losses import LOSSES
from selection.core.result import Bound, Result
from selection.report.wording.measure import Measure

TITLES = {
    "test_set": "test-set bound",
    "conformal": "conformal prediction",
    "finite_class": "Hoeffding bound",
    "binomial": "binomial bound",
    "kfold": "k-fold bound",
    "vc": "VC bound",
    "float64": "parameter-counting bound",
    "cv_normal": "normal approximation",
    "margin": "margin bound",
}

_FINAL_MODEL = "the shipped model"
_MODELS = {  # plainer words for a bound's `covers`
    _FINAL_MODEL: "the final model",
    "a fold's model drawn at random": "a random one of the cross-validation's models",
    "the folds' models on average": "the cross-validation's models on average",
}


def says_something(bound: Bound) -> bool:
    """Whether a bound limits an error to less than a constant guess would make, and can be relied on."""
    is_limit = bound["value"] is not None and bound["kind"] != "diagnostic"
    return is_limit and not bound["vacuous"] and "warning" not in bound


def leading_claim(result: Result) -> str | None:
    """Return the claim of one bound that says something: a guarantee for the final model, if there is one.

    It is picked by its kind and never by its value, since the least of several would not hold.
    """
    useful = [bound for bound in result["bounds"] if says_something(bound)]
    cautions = {caution["name"] for caution in result["cautions"]}
    if cautions & {"leak", "subjects"}:  # it would vouch for the error that they question
        return None
    if "shift" in cautions:  # the others are about other rows
        useful = [bound for bound in useful if bound["name"] in ("test_set", "conformal")]
    useful.sort(key=lambda bound: (bound["covers"] != _FINAL_MODEL, bound["kind"] != "guarantee"))
    return claim(result, useful[0]) if useful else None


def short_lines(result: Result) -> list[str]:
    """Return a line for each bound that says something, and one that counts the others."""
    lines = [claim(result, bound) for bound in result["bounds"] if says_something(bound)]
    others = len(result["bounds"]) - len(lines)
    if not lines:
        return [f"none of the {others} says anything here"]
    return [*lines, f"{others} other bounds say nothing here, or do not apply"] if others > 1 else lines


def covered(bound: Bound) -> str:
    """Return the model that a bound is about, in plain words."""
    return _MODELS.get(bound["covers"], bound["covers"])


def claim(result: Result, bound: Bound) -> str:
    """Return what a bound with a value claims: its limit, the model that it covers, and its confidence."""
    text = f"{_limit(result, bound)}, for {covered(bound)}"
    if bound["delta"] is None:
        return text
    level = confidence(bound["delta"])
    return f"{text} (a one-sided {level} guarantee)" if bound["kind"] == "guarantee" else f"{text} (about {level} sure)"


def in_full(result: Result, bound: Bound) -> str:
    """Return a bound's claim with all that qualifies it; or why it does not apply."""
    if bound["value"] is None:
        reason = re.sub("^applies to ", "is only for ", str(bound["reason"]))
        return f"does not apply: {'it ' if reason.startswith(('needs ', 'is ')) else ''}{reason}"
    if bound["vacuous"]:
        return f"says nothing here: {_limit(result, bound)}{_why_vacuous(result, bound)}"
    if "warning" in bound:
        warning = bound["warning"]
        return f"not to be relied on: {_limit(result, bound)}, but {warning[0].lower()}{warning[1:-1]}"
    if "approximate_because" in bound:
        return f"{claim(result, bound)}; it is no guarantee, as {bound['approximate_because']}"
    return claim(result, bound)


def _limit(result: Result, bound: Bound) -> str:
    """Return a bound's limit in words, such as "the RMSE is at most 3.2"."""
    value = bound["value"]
    loss, _, cap = str(bound["of"]).partition(" clipped at ")
    assert value is not None
    if loss not in LOSSES:  # a residual, or a dimension
        limit = f"{value:,.0f}" if "margin" in bound else rounded_up(value)
        return f"the {loss} is at most {limit}"
    measure = Measure.of(result, loss)
    capped = f" if each row's is capped at {measure.text(float(cap))}" if cap else ""
    return f"the {measure.name} is at most {measure.at_most(value)}{capped}"


def _why_vacuous(result: Result, bound: Bound) -> str:
    loss, baseline = str(bound["of"]).partition(" ")[0], bound["baseline"]
    text = ""
    if baseline is not None:
        constant = Measure.of(result, loss).text(baseline) if loss in LOSSES else rounded(baseline)
        text += f", where a constant guess gets {constant} on the {_rows_of(bound)}"
    if bound["rows_needed"]:
        units = "groups" if result["data"]["groups"] else "rows"
        text += f"; it would need about {rounded(bound['rows_needed'], bound['rows_needed'])} {units}"
    return text


def _rows_of(bound: Bound) -> str:
    if bound["name"] in ("test_set", "conformal"):
        return "test rows"
    return "training rows" if bound["covers"] == _FINAL_MODEL else "rows that chose the winner"
