"""`selection bounds`: a calculator for sample sizes and error bounds, which calls `selection.theory`."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from selection.base.errors import SelectionError, did_you_mean
from selection.cli.parser import Parser

# name: what it answers, the keys that it needs, and those that it may take
_QUESTIONS = {
    "rows": ("rows needed for accuracy gamma", ["gamma"], ["k", "parameters", "vc", "delta"]),
    "gamma": ("the accuracy that some rows give", ["rows"], ["k", "parameters", "vc", "delta"]),
    "lower": ("rows that any learner needs in the worst case", ["epsilon", "vc"], ["delta"]),
    "finite_class": ("what to add to the hold-out error of the best of k candidates", ["rows"], ["k", "delta"]),
    "binomial": ("an upper limit on an error rate", ["errors", "rows"], ["k", "delta"]),
    "kfold": ("the k-fold bound; rows of the smallest fold", ["cv_error", "rows"], ["k", "delta"]),
    "vc": ("what to add to the training error", ["rows", "vc"], ["subsets", "delta"]),
    "float64": ("the same, by counting bits", ["rows", "parameters"], ["k", "delta"]),
    "cv_normal": ("an approximate upper limit on CV error", ["cv_error", "sd", "rows"], ["k", "delta"]),
    "betting": ("an upper limit on a clipped loss, as a run gives it", ["losses"], ["cap", "delta"]),
    "test_set": ("the same, by the empirical Bernstein bound", ["losses"], ["cap", "delta"]),
    "conformal": ("the rank of the residual that covers new rows", ["rows"], ["coverage", "delta"]),
    "margin": ("the VC dimension of classifiers with a margin", ["diameter", "margin"], ["inputs"]),
    "shatter": ("whether classifiers give points every labelling", ["points"], ["degree"]),
}
_WHOLE = ("rows", "k", "parameters", "vc", "errors", "subsets", "inputs", "degree")
_EXAMPLES = """\
examples:
  selection bounds rows gamma=0.05 k=10
  selection bounds gamma rows=1000 vc=3
  selection bounds binomial errors=4 rows=171
  selection bounds shatter 'points=[[0,0],[1,0],[0,1]]'

rows and gamma take one of k (hypotheses), parameters (64-bit) and vc (dimension).
"""


# The types of the arguments. argparse shows their names in its errors.
def whole(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if not finite(text).is_integer():
        raise ValueError(text)
    return int(float(text))


def finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def number_list(text: str) -> Any:
    return json.loads(text)


def main(arguments: list[str]) -> int:
    questions = "".join(f"  {name:<14}{what} ({', '.join(needs)})\n" for name, (what, needs, _) in _QUESTIONS.items())
    parser = Parser("bounds", f"questions:\n{questions}\n{_EXAMPLES}", store=False, formats=True)
    parser.add_argument("question", nargs="?")
    keys = list(dict.fromkeys(key for _, needs, may in _QUESTIONS.values() for key in needs + may))
    types = dict.fromkeys(_WHOLE, whole) | dict.fromkeys(("points", "losses"), number_list)
    for key in keys:
        parser.add_argument(f"--{key}", type=types.get(key, finite))
    options = parser.read(arguments)
    given = {key: getattr(options, key) for key in keys if getattr(options, key) is not None}
    question = options.question or _implied_question(given)
    if question is None:
        parser.print_help()
        return 0
    if question not in _QUESTIONS:
        parser.error(f"{question!r} is not a question.{did_you_mean(question, _QUESTIONS)}".rstrip("."))
    _, needs, may = _QUESTIONS[question]
    if set(needs) - set(given) or set(given) - {*needs, *may}:
        parser.error(f"{question} needs {', '.join(needs)}, and may take {', '.join(may)}")
    answer = _answerers()[question](**given)
    text = "\n".join(
        f"{key}: {f'{value:.7g}' if isinstance(value, float) else json.dumps(value)}" for key, value in answer.items()
    )
    print(json.dumps({"question": question, **given, **answer}) if options.format == "json" else text)
    return 0


def _implied_question(given: dict[str, Any]) -> str | None:
    if "gamma" in given:
        return "rows"
    return "gamma" if "rows" in given else None


def _answerers() -> dict[str, Callable[..., dict[str, Any]]]:
    from selection import theory

    def shatter(**given: Any) -> dict[str, Any]:
        found = theory.shatter(**given)
        return {
            "shattered": found.shattered,
            "realised": found.realised,
            "labellings": found.labellings,
            "witness": found.witness,
        }

    def on_losses(bound: Callable[..., float], losses: Any, **rest: Any) -> dict[str, Any]:
        if not isinstance(losses, list) or not all(isinstance(loss, int | float) for loss in losses):
            raise SelectionError("losses must be a list of numbers, like 'losses=[0,0.1,0.05]'.")
        return {"bound": bound(losses, **rest)}

    return {
        "rows": lambda **given: {"rows": theory.rows_needed(**given)},
        "gamma": lambda **given: {"gamma": theory.accuracy_from_rows(**given)},
        "lower": lambda **given: {"rows": theory.worst_case_rows(**given)},
        "finite_class": lambda **given: {"gap": theory.finite_class_gap(**given)},
        "binomial": lambda **given: {"bound": theory.binomial_bound(**given)},
        "kfold": lambda **given: {"bound": theory.kfold_bound(**given)},
        "vc": lambda vc, **rest: {"gap": theory.vc_gap(dimension=vc, **rest)},
        "float64": lambda **given: {"gap": theory.float64_gap(**given)},
        "cv_normal": lambda cv_error, **rest: {"bound": theory.normal_bound(cv_error, **rest)},
        "betting": partial(on_losses, theory.betting_bound),
        "test_set": partial(on_losses, theory.empirical_bernstein_bound),
        "conformal": lambda **given: {"rank": theory.conformal_rank(**given)},
        "margin": lambda **given: {"vc": theory.margin_dimension(**given)},
        "shatter": shatter,
    }
