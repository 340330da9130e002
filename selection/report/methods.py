"""A paragraph for a paper's methods section, true to the run's config."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from selection.base.errors import counted
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import Result
from selection.report.document import Prose
from selection.report.errors import Measure, loss_words
from selection.report.families import family_words, preparation_words
from selection.report.models import model_words, subset_words
from selection.report.references import cited_in
from selection.report.text import confidence, joined


@dataclass(frozen=True)
class Protocol:
    """A run's config, with what its strategies and its feature method say of themselves."""

    config: Mapping[str, Any]
    cv: str
    outer: str | None
    features: str | None
    time_ordered: bool
    allowed: list[str]  # the modules that a replay must be allowed


def methods(result: Result, protocol: Protocol, name: str = "methods") -> Prose:
    parts = (_data, _sealing, _candidates, _choice, _estimate, _interval, _stability, _software)
    text = " ".join(sentence for part in parts for sentence in part(result, protocol))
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
    if data["weight"]:
        sentences.append(f"Rows were weighted by {data['weight']}, in the final estimator's fit and in scoring.")
    if keys["group"]:
        sentences.append(f"Rows with the same {keys['group']} were kept on one side of every split.")
    if protocol.config["cv"].get("keep_repeats_together"):
        sentences.append("Rows that repeat each other were kept on one side of every split.")
    if protocol.time_ordered:
        time = keys["time"] if isinstance(keys["time"], list) else [keys["time"] or "their place in the file"]
        sentences.append(f"Rows were ordered in time by {joined(time)}.")
    return sentences


def _sealing(result: Result, protocol: Protocol) -> list[str]:
    if not result["test"]:
        return []
    rows, keys = counted(result["test"]["rows"], "row"), protocol.config["test"]
    if protocol.config["data"]["test_path"]:
        which = f"A further {rows}, in a separate file,"
    elif keys.get("column"):
        which = f"The {rows} flagged by {keys['column']}"
    else:
        which = f"The latest {rows}" if protocol.time_ordered else f"A random {rows}"
    return [f"{which} were set aside as a test set, and had no part in choosing or fitting this model."]


def _candidates(result: Result, protocol: Protocol) -> list[str]:
    families, count = protocol.config["families"], len(result["candidates"])
    described = "; ".join(family_words(result, name, spec) for name, spec in families.items())
    if count == 1:
        sentences = [f"The model was {described}.", f"It was scored by the {loss_words(result)}, using {protocol.cv}."]
    else:
        sentences = [
            f"We compared {count:,} candidate models: {described}.",
            f"All were scored on the same splits by the {loss_words(result)}, using {protocol.cv}.",
        ]
    if preparation := preparation_words(result, families):
        sentences.append(f"In each split, from its training rows alone, {preparation}.")
    if protocol.features:
        sentences.append(f"Features were chosen by {protocol.features}{_limits(protocol.config['features'])}.")
    if failed := sum(bool(each["failure"]) for each in result["candidates"]):
        sentences.append(f"Of the candidates, {failed:,} could not be fitted.")
    return sentences


def _limits(keys: Mapping[str, Any]) -> str:
    limits = [f"at most {keys['max_features']} of them"] if keys.get("max_features") else []
    if keys.get("keep"):
        limits.append(f"always with {joined(keys['keep'])}")
    return "".join(f", {limit}" for limit in limits)


def _choice(result: Result, protocol: Protocol) -> list[str]:
    rows, winner = (
        counted(result["data"]["selection_rows"], "row"),
        f"{model_words(result['best'])}, on {subset_words(result)}",
    )
    if window := protocol.config["cv"].get("window"):
        rows = f"the latest {counted(min(window, result['data']['selection_rows']), 'row')}"
    if len(result["candidates"]) == 1 and not result["path"]:
        return [f"It was then refitted on {rows}."]
    rule = "The one with the least error"
    if result["rule"] == "one_se":
        rule = "The simplest within one standard error of the best (Breiman et al. 1984)"
    return [f"{rule} was {winner}, and it was refitted on {rows}."]


def _estimate(result: Result, protocol: Protocol) -> list[str]:
    estimate, measure = result["estimate"], Measure.of(result)
    if estimate is None or estimate["error"] is None:
        return ["No estimate of its error on new rows was made that allows for this selection."]
    low, high = estimate["low"], estimate["high"]
    value = measure.text(estimate["error"], measure.width(low, high))
    if low is not None and high is not None:
        value += f" ({confidence(result['delta'])} interval {measure.span(low, high)})"
    if estimate["kind"] == "test":
        looks = result["test"] and result["test"]["earlier_runs"]
        earlier = [f"That set had been scored by {counted(looks, 'earlier run')}."] if looks else []
        return [f"On the test set, its {measure.name} was {value}.", *earlier]
    if estimate["kind"] == "nested":
        how = f"Repeating this whole procedure inside {protocol.outer} (nested cross-validation; Varma and Simon 2006)"
    elif len(result["candidates"]) == 1 and not result["path"]:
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
    if result["format"] == 1:
        return ["The interval is approximate, and by a method that has been corrected since."]
    is_test = estimate["kind"] == "test"
    are_plain = not (data["groups"] or data["weight"] or protocol.time_ordered)
    if loss and loss.is_share and issubclass(loss, RowLoss) and is_test and are_plain:
        return ["The interval is exact (Clopper and Pearson 1934)."]
    text = "The interval is approximate"
    if loss and loss.is_share:
        text += ": a binomial one (Clopper and Pearson 1934) on the effective number of rows (Korn and Graubard 1998)"
    elif loss:
        text += f": it takes the {loss.words} to follow a scaled chi-squared distribution"
    if not is_test and not (estimate["kind"] == "bootstrap" and result["cv"]["validation_rows"]):
        text += ", with the variance raised for the training rows that splits share (Nadeau and Bengio 2003)"
    return [f"{text}."]


def _stability(result: Result, protocol: Protocol) -> list[str]:
    nested = result["nested"]
    if not nested or nested["stability"] is None or not result["path"]:
        return []
    return [
        f"Across outer folds, the chosen features had a stability of {nested['stability']:.2f} (Nogueira et al. 2018)."
    ]


def _software(result: Result, protocol: Protocol) -> list[str]:
    versions = result["environment"]["versions"]
    return [
        f"We used selection {versions['selection']} with scikit-learn {versions['scikit-learn']} "
        f"(Pedregosa et al. 2011), and the random seed {result['seed']}."
    ]
