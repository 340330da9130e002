"""Each bound in one plain sentence."""

from selection.core.losses import LOSSES
from selection.core.result import Bound, Result
from selection.report.errors import Measure
from selection.report.text import confidence, rounded, rounded_up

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


def says_something(bound: Bound) -> bool:
    """Whether it limits an error to less than a constant guess would make, and can be relied on."""
    is_limit = bound["value"] is not None and bound["kind"] != "diagnostic"
    return is_limit and not bound["vacuous"] and "warning" not in bound


def short_lines(result: Result) -> list[str]:
    """Those that say something, and one line that counts the others."""
    useful = [bound for bound in result["bounds"] if says_something(bound)]
    lines = [f"{claim(result, bound)} ({TITLES[bound['name']]})" for bound in useful]
    others = len(result["bounds"]) - len(useful)
    if useful:  # no run meets the conditions of all but one
        lines.append(f"{others} other bounds say nothing here, or do not apply")
    return lines or [f"none of the {others} says anything here"]


def claim(result: Result, bound: Bound) -> str:
    """For a bound that has a value."""
    if bound["delta"] is None:
        return f"{_limit(result, bound)}, for {bound['covers']}"
    sureness = "guaranteed with" if bound["kind"] == "guarantee" else "with about"
    return f"{_limit(result, bound)}, for {bound['covers']}, {sureness} {confidence(bound['delta'])} confidence"


def in_full(result: Result, bound: Bound) -> str:
    """Its claim with all that qualifies it; or why it does not apply."""
    if bound["value"] is None:
        return f"does not apply ({bound['reason']})"
    parts = [claim(result, bound)]
    if "approximate_because" in bound:
        parts.append(f"it is no guarantee, as {bound['approximate_because']}")
    if bound["vacuous"]:
        parts.append(_why_vacuous(result, bound))
    if "warning" in bound:
        parts.append(f"warning: {bound['warning'].rstrip('.')}")
    return "; ".join(parts)


def _limit(result: Result, bound: Bound) -> str:
    value, (loss, _, cap) = bound["value"], str(bound["of"]).partition(" clipped at ")
    assert value is not None
    if loss not in LOSSES:  # a residual, or a dimension
        return (
            f"the {loss} is at most {value:,.0f}" if "margin" in bound else f"the {loss} is at most {rounded_up(value)}"
        )
    measure = Measure.of(result, loss)
    capped = f" if no row counts for more than {measure.text(float(cap))}" if cap else ""
    return f"the {measure.name} is at most {measure.at_most(value)}{capped}"


def _why_vacuous(result: Result, bound: Bound) -> str:
    loss, baseline = str(bound["of"]).partition(" ")[0], bound["baseline"]
    text = "that says nothing"
    if baseline is not None:
        constant = Measure.of(result, loss).text(baseline) if loss in LOSSES else rounded(baseline)
        text += f", as a constant guess gets {constant}"
    if bound["rows_needed"]:
        units = "groups" if result["data"]["groups"] else "rows"
        text += f", and it would need about {rounded(bound['rows_needed'], bound['rows_needed'])} {units}"
    return text
