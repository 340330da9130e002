"""A paper's methods section, from which a reader can repeat the run. Each helper gives the sentences on one topic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from selection.base.errors import counted, listing
from selection.base.numbers import confidence
from selection.compat.stored_runs import has_outdated_estimates
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import DataFacts, Model, Result, is_a_choice, training_data
from selection.report.html.document import Prose
from selection.report.html.families import FamilyWords, preparation_words
from selection.report.html.references import cited_in
from selection.report.text import joined, sentence
from selection.report.wording.finding import least_p_remark, p_text, shuffle_words
from selection.report.wording.importance import importance_rows_text
from selection.report.wording.measure import Measure, loss_words
from selection.report.wording.models import blend_members, settings_words, subset_words

_MOST_NAMED = 15  # features
_LIMITS = {  # the cautions that a paper must own up to
    "leak": "some features all but determine the target, and may have been made from it",
    "subjects": "rows of one subject seem to lie on both sides of the splits",
    "shift": "the test rows differ from the training rows by more than chance",
}


@dataclass(frozen=True)
class Protocol:
    """A run's config, with its CV strategies and its feature method described in words."""

    config: Mapping[str, Any]
    cv: str
    outer: str | None
    features: str | None
    time_ordered: bool
    allowed: list[str]  # the modules that `selection reproduce` needs `--allow` for


def methods(result: Result, protocol: Protocol, name: str = "methods", has_importance: bool = False) -> Prose:
    developed: Result = {**result, "data": training_data(result)}
    paragraphs = [
        (developed, [_data, _test_set]),
        (developed, [_candidates]),
        (developed, [_scoring, _choice]),
        (result, [_later_rows, _estimate, _interval, _metrics, _stability, _permutation, _limits]),
        (result, [_importance, _software] if has_importance or result["importance"] else [_software]),
    ]
    text = "\n\n".join(" ".join(each for part in parts for each in part(of, protocol)) for of, parts in paragraphs)
    return Prose(name, text, cited_in(text))


def _data(result: Result, protocol: Protocol) -> list[str]:
    data, keys = result["data"], protocol.config["data"]
    target = f"the {data['transform']} of {data['target']}" if data["transform"] else data["target"]
    if data["classes"]:
        positive = "" if data["positive"] is None else f", with {data['positive']} as the positive one"
        target += f" ({len(data['classes'])} classes{positive})"
    features = counted(len(data["features"]), "feature")
    if len(data["features"]) <= _MOST_NAMED:
        features += f" ({joined(data['features'])})"
    rows = f"{counted(data['rows'], 'row')} {'taken from' if keys['rows'] else 'of'} {data['source']}"
    sentences = [f"We predicted {target} from {features}, in {rows}{_after_dropping(data)}."]
    if left_out := list(data["left_out"]):
        sentences.append(f"We did not use {listing(left_out)}.")
    if data["weight"]:
        sentences.append(f"Rows were weighted by {data['weight']}, in the final estimator's fit and in scoring.")
    if keys["group"]:
        sentences.append(f"Rows with the same {keys['group']} were kept on one side of every split.")
    if protocol.config["cv"].get("keep_repeats_together"):
        sentences.append("Rows that repeat each other formed groups, which were kept on one side of every split.")
    if protocol.time_ordered:
        time = keys["time"] if isinstance(keys["time"], list) else [keys["time"] or "their place in the file"]
        sentences.append(f"Rows were ordered in time by {joined(time)}.")
    return sentences


def _after_dropping(data: DataFacts) -> str:
    reasons = [f"{count:,} for {why}" for why, count in data["dropped"].items()]
    return f", after dropping {joined(reasons)}" if reasons else ""


def _test_set(result: Result, protocol: Protocol) -> list[str]:
    data = result["data"]
    if result["evaluates"]:  # its own test rows are other rows
        others = data["rows"] - data["selection_rows"]
        return [f"Of these rows, {others:,} were set aside as a first test set."] if others else []
    if not result["test"]:
        return []
    rows, keys = counted(result["test"]["rows"], "row"), protocol.config["test"]
    if protocol.config["data"]["test_path"]:
        which = f"A further {rows}, in a separate file,"
    elif keys.get("column"):
        which = f"The {rows} flagged by {keys['column']}"
    elif result["data"]["group"] or result["data"]["groups"]:
        which = f"The groups that ended last, with {rows}," if protocol.time_ordered else f"Random groups with {rows}"
    else:
        which = f"The latest {rows}" if protocol.time_ordered else f"A random {rows}"
    return [f"{which} were set aside as a test set, and had no part in choosing or fitting this model."]


def _candidates(result: Result, protocol: Protocol) -> list[str]:
    families = [FamilyWords.of(result, name, spec) for name, spec in protocol.config["families"].items()]
    settings = len(result["candidates"]) - bool(result["blend"])
    scored = sum(each["cells"] for each in result["engines"][: len(families)]) // result["cv"]["folds"]
    kinds = joined([family.title(in_full=True) for family in families])
    sentences = [f"We compared {scored:,} candidate models of {kinds}." if scored > 1 else f"The model was {kinds}."]
    if scored > settings:
        which = "It was" if settings == 1 else f"Each of {settings:,} settings was"
        again = ", and a subset counts each time that it was met" if protocol.config["features"].get("floating") else ""
        sentences.append(f"{which} paired with every subset of the features that was tried{again}.")
    for family in families:
        clauses = [f"{verb} {what}" for verb, what in (("tuned", family.tuned()), ("fixed", family.fixed())) if what]
        subject = f"For {family.title()}, we" if families[1:] else "We"
        sentences += [f"{subject} {'; we '.join(clauses)}."] if clauses else []
    sentences.append("All other settings had their defaults.")
    if result["blend"]:
        sentences.append(
            "One more candidate was a blend: a weighted average of each family's best, whose weights were chosen in "
            "up to 20 greedy steps on the held-out predictions (Caruana et al. 2004). To score it, each fold was given "
            "the members and weights that the other folds chose."
        )
    if protocol.features:
        sentences.append(f"Features were chosen by {protocol.features}{_feature_limits(protocol.config['features'])}.")
    return sentences


def _scoring(result: Result, protocol: Protocol) -> list[str]:
    subject = "All candidates were scored on the same splits" if is_a_choice(result) else "It was scored"
    sentences = [f"{subject} by {_loss(result)}, using {protocol.cv}."]
    if preparation := preparation_words(result, protocol.config["families"]):
        sentences.append(f"In each split, from its training rows alone, {preparation}.")
    if failed := sum(bool(each["failure"]) for each in result["candidates"]):
        sentences.append(f"Of the settings, {failed:,} could not be fitted.")
    return sentences


def _loss(result: Result) -> str:
    words = loss_words(result)
    if result["loss"] not in LOSSES:
        return f"the loss {words}"
    return words if words[0].isdigit() else f"the {words}"  # "1 − AUC" takes no article


def _feature_limits(keys: Mapping[str, Any]) -> str:
    limits = [f"at most {keys['max_features']} of them"] if keys.get("max_features") else []
    if keys.get("keep"):
        limits.append(f"always with {joined(keys['keep'])}")
    return "".join(f", {limit}" for limit in limits)


def _choice(result: Result, protocol: Protocol) -> list[str]:
    rows = counted(result["data"]["selection_rows"], "row")

    def in_words(model: Model) -> str:
        spec = protocol.config["families"][model["family"]]
        settings = f" ({settings_words(model['params'], spec['scale'])})" if model["params"] else ""
        return FamilyWords.of(result, model["family"], spec).title() + settings

    if blend_members(result):
        members = [f"{in_words(each)} with the weight {each['weight']:.3g}" for each in result["blend"] or ()]
        winner = f"the blend of {joined(members)}, on {subset_words(result)}"
    else:
        winner = f"{in_words(result['best'])}, on {subset_words(result)}"
    if window := protocol.config["cv"].get("window"):
        rows = f"the latest {counted(min(window, result['data']['selection_rows']), 'row')}"
    if not is_a_choice(result):
        return [f"It was then refitted on {rows}."]
    rule = "The candidate with the least error"
    if result["rule"] == "one_se":
        rule = "The simplest within one standard error of the best (Breiman et al. 1984)"
    used = result["best"]["used_features"]
    if 0 < len(used) <= _MOST_NAMED and len(used) < len(result["data"]["features"]):
        winner += f" ({joined(used)})"
    return [f"{rule} was {winner}.", f"It was refitted on {rows}, as the final model."]


def _later_rows(result: Result, protocol: Protocol) -> list[str]:
    data, sentences = result["data"], []
    if result["evaluates"]:
        rows = f"{counted(data['rows'], 'row')} of {data['source']}{_after_dropping(data)}"
        sentences.append(f"We validated the final model, unchanged, on a test set of {rows}.")
        if missing := data["missing_values"]:
            sentences.append(f"Its {counted(missing, 'missing value')} were treated as in training.")
    if cut := result["threshold"]:
        how = ", a threshold that was tuned on the training rows" if cut["tuned"] else ""
        sentences.append(
            f"Rows were classed as {cut['class']} if their {cut['of']} was at least {cut['value']:.3g}{how}."
        )
    return sentences


def _estimate(result: Result, protocol: Protocol) -> list[str]:
    estimate, measure = result["estimate"], Measure.of(result)
    if estimate is None:
        allowing = " that allows for this selection" if is_a_choice(result) else ""
        return [f"No estimate of its error on new rows was made{allowing}."]
    if estimate["error"] is None:
        return [f"Its {measure.name} is undefined on the {'test set' if result['test'] else 'held-out rows'}."]
    low, high = estimate["low"], estimate["high"]
    value = measure.text(estimate["error"], measure.width(low, high))
    if low is not None and high is not None:
        value += f" ({confidence(result['delta'])} interval {measure.span(low, high)})"
    if estimate["kind"] == "test":
        earlier_runs = result["test"] and result["test"]["earlier_runs"]
        earlier = [f"That set had been scored by {counted(earlier_runs, 'earlier run')}."] if earlier_runs else []
        return [f"On the test set, its {measure.name} was {value}.", *earlier]
    if estimate["kind"] == "nested":
        how = f"Repeating this whole procedure inside {protocol.outer} (nested cross-validation; Varma and Simon 2006)"
    elif not is_a_choice(result):
        how = "The held-out rows"
    else:
        how = (
            "Correcting its score for having been the best, by a bootstrap of the held-out predictions "
            "(after Tsamardinos et al. 2018),"
        )
    return [f"{how} put its {measure.name} on new rows at {value}."]


def _interval(result: Result, protocol: Protocol) -> list[str]:
    estimate, data, loss = result["estimate"], result["data"], LOSSES.get(result["loss"])
    if estimate is None or estimate["high"] is None:
        return []
    if has_outdated_estimates(result):
        return ["The interval is approximate, and by a method that has been corrected since."]
    if any(caution["name"] in ("test_rows_seen", "repeated_rows") for caution in result["cautions"]):
        return ["Some held-out rows equal training rows, so the estimate and its interval may be optimistic."]
    is_test = estimate["kind"] == "test"
    are_plain_rows = not (data["groups"] or data["weight"] or protocol.time_ordered)
    if loss and loss.is_share and issubclass(loss, RowLoss) and is_test and are_plain_rows:
        return ["The interval is exact (Clopper and Pearson 1934)."]
    text = "The interval is approximate"
    if loss and loss.is_share:
        text += ": a binomial one (Clopper and Pearson 1934) on the effective number of rows (Korn and Graubard 1998)"
    elif loss:
        text += f": it takes the {loss.words} to follow a scaled chi-squared distribution"
    folds = result["nested"]["cv"] if result["nested"] else result["cv"]
    if not is_test and not folds["validation_rows"]:
        text += ", with the variance raised for the variation between training sets (after Nadeau and Bengio 2003)"
    return [f"{text}."]


def _metrics(result: Result, protocol: Protocol) -> list[str]:
    metrics, source = result["metrics"], result["metrics_source"]
    if not metrics or not source or not result["metric_intervals"]:
        return []
    auc = " (for the AUC, that of DeLong et al. 1988)" if "auc" in metrics else ""
    shares = ", and for a share are binomial on the effective number of rows" if source["class_counts"] else ""
    rows = "on the folds that chose the winner, and so are optimistic" if source["optimistic"] else "on the same rows"
    sentences = [
        f"Other metrics were computed {rows}.",
        f"Their intervals use the delta method's variance{auc}{shares}.",
    ]
    if "calibration_slope" in metrics:
        sentences.append(
            "Calibration was measured by the slope of a logistic regression of the outcome on the predicted log odds "
            "(Cox 1958), by its intercept with the slope held at 1, and by the ratio of observed to expected events."
        )
        if len(result["data"]["classes"] or ()) == 2:
            sentences.append("The use of each threshold was judged by its net benefit (Vickers and Elkin 2006).")
    return sentences


def _limits(result: Result, protocol: Protocol) -> list[str]:
    found = [_LIMITS[each["name"]] for each in result["cautions"] if each["name"] in _LIMITS]
    return [sentence(f"as a limitation, {', and '.join(found)}")] if found else []


def _importance(result: Result, protocol: Protocol) -> list[str]:
    first = "A feature's importance was measured as the rise in the error when it was permuted (Breiman 2001)"
    if not result["importance"]:  # an earlier format has only the figure
        return [f"{first}."]
    curves = "Effects were described by the final model's partial dependence (Friedman 2001)."
    return [f"{first}, with a jackknife interval.", importance_rows_text(result), curves]


def _stability(result: Result, protocol: Protocol) -> list[str]:
    nested = result["nested"]
    if not nested or nested["stability"] is None or not result["path"]:
        return []
    return [
        f"Across outer folds, the chosen features had a stability of {nested['stability']:.2f} (Nogueira et al. 2018)."
    ]


def _permutation(result: Result, protocol: Protocol) -> list[str]:
    if not (test := result["permutation"]):
        return []
    return [
        f"Repeating the whole selection {counted(test['count'], 'time')} with {shuffle_words(test)} gave "
        f"{p_text(test)} for the winner's cross-validated error (Ojala and Garriga 2010){least_p_remark(test)}."
    ]


def _software(result: Result, protocol: Protocol) -> list[str]:
    versions = result["environment"]["versions"]
    return [
        f"We used selection {versions['selection']} with scikit-learn {versions['scikit-learn']} "
        f"(Pedregosa et al. 2011), and the random seed {result['seed']}."
    ]
