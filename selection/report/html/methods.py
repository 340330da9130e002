"""A paragraph for a paper's methods section, true to the run's config. Each helper gives its sentences on one topic."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from selection.base.errors import counted, listing
from selection.base.numbers import confidence
from selection.compat.stored_runs import has_outdated_estimates
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import Result, is_a_choice
from selection.report.html.document import Prose
from selection.report.html.families import family_words, preparation_words
from selection.report.html.references import cited_in
from selection.report.text import joined
from selection.report.wording.finding import p_text, shuffle_words
from selection.report.wording.measure import Measure, loss_words
from selection.report.wording.models import model_words, subset_words

_MOST_NAMED = 15  # features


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
    parts = (_data, _test_set, _candidates, _choice, _estimate, _interval, _stability, _permutation)
    sentences = [sentence for part in parts for sentence in part(result, protocol)]
    if has_importance:
        sentences.append("A feature's importance was measured by permuting it in the held-out rows (Breiman 2001).")
    text = " ".join([*sentences, *_software(result)])
    return Prose(name, text, cited_in(text))


def _data(result: Result, protocol: Protocol) -> list[str]:
    data, keys = result["data"], protocol.config["data"]
    target = f"the {data['transform']} of {data['target']}" if data["transform"] else data["target"]
    if data["classes"]:
        target += f" ({len(data['classes'])} classes)"
    rows = f"{counted(data['rows'], 'row')} {'taken from' if keys['rows'] else 'of'} {data['source']}"
    text = f"We predicted {target} from {counted(len(data['features']), 'feature')}, in {rows}"
    if data["dropped"]:
        text += f", after dropping {joined([f'{count:,} for {why}' for why, count in data['dropped'].items()])}"
    sentences = [f"{text}."]
    if left_out := list(data["left_out"]):
        sentences.append(f"Not used as features: {listing(left_out)}.")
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


def _test_set(result: Result, protocol: Protocol) -> list[str]:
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
    families, count = protocol.config["families"], len(result["candidates"])
    described = "; ".join(family_words(result, name, spec) for name, spec in families.items())
    if count == 1:
        sentences = [f"The model was {described}.", f"It was scored by {_loss(result)}, using {protocol.cv}."]
    else:
        sentences = [
            f"We compared {count:,} candidate models: {described}.",
            f"All were scored on the same splits by {_loss(result)}, using {protocol.cv}.",
        ]
    if preparation := preparation_words(result, families):
        sentences.append(f"In each split, from its training rows alone, {preparation}.")
    if protocol.features:
        sentences.append(f"Features were chosen by {protocol.features}{_limits(protocol.config['features'])}.")
    if failed := sum(bool(each["failure"]) for each in result["candidates"]):
        sentences.append(f"Of the candidates, {failed:,} could not be fitted.")
    return sentences


def _loss(result: Result) -> str:
    words = loss_words(result)
    if result["loss"] not in LOSSES:
        return f"the loss {words}"
    return words if words[0].isdigit() else f"the {words}"  # "1 − AUC" takes no article


def _limits(keys: Mapping[str, Any]) -> str:
    limits = [f"at most {keys['max_features']} of them"] if keys.get("max_features") else []
    if keys.get("keep"):
        limits.append(f"always with {joined(keys['keep'])}")
    return "".join(f", {limit}" for limit in limits)


def _choice(result: Result, protocol: Protocol) -> list[str]:
    rows = counted(result["data"]["selection_rows"], "row")
    winner = f"{model_words(result['best'])}, on {subset_words(result)}"
    if window := protocol.config["cv"].get("window"):
        rows = f"the latest {counted(min(window, result['data']['selection_rows']), 'row')}"
    if not is_a_choice(result):
        return [f"It was then refitted on {rows}."]
    rule = "The one with the least error"
    if result["rule"] == "one_se":
        rule = "The simplest within one standard error of the best (Breiman et al. 1984)"
    used = result["best"]["used_features"]
    if 0 < len(used) <= _MOST_NAMED and len(used) < len(result["data"]["features"]):
        winner += f" ({joined(used)})"
    return [f"{rule} was {winner}, and it was refitted on {rows}."]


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
        f"{p_text(test)} for the winner's cross-validated error (Ojala and Garriga 2010)."
    ]


def _software(result: Result) -> list[str]:
    versions = result["environment"]["versions"]
    return [
        f"We used selection {versions['selection']} with scikit-learn {versions['scikit-learn']} "
        f"(Pedregosa et al. 2011), and the random seed {result['seed']}."
    ]
