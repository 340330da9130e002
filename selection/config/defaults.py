"""Settle the families that run: those that the config names, or else the defaults that the budget buys.

Times are "counted seconds": a forecast from the sizes of the data, grids and folds. Neither a clock nor the target's
values are read, so every machine chooses alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from selection.base.errors import notice
from selection.base.numbers import rounded_up
from selection.config.families import for_task, problems_of
from selection.config.picker import ORDER, Option, Picker, overridden
from selection.config.schema import FamilySpec, Settings
from selection.core.losses.base import Loss
from selection.core.problem import Problem
from selection.data.dataset import Dataset
from selection.search.methods.base import FeatureMethod

# A user's own file of one of these names takes the shipped one's place. Other defaults always use the shipped file.
_REPLACEABLE = ("linear", "ridge", "logistic", "polynomial", "lwr", "svm")
_BUDGET = 13.0  # counted seconds on one core, for up to `_BUDGET_ROWS` rows; in proportion beyond
_BUDGET_ROWS = 40_000


@dataclass(frozen=True)
class _Purchase:
    option: Option
    budget: float  # the least that buys it


def resolve_families(
    settings: Settings, dataset: Dataset, problem: Callable[[], Problem], method: FeatureMethod, loss: Loss
) -> dict[str, FamilySpec]:
    """Return the families that run, named or default, each with one class and a listed grid."""
    chosen = named_families(settings)
    if not chosen:
        method.check(problem(), [])
        picker = Picker(problem(), method, method.space(len(dataset.features), dataset.features), dataset.task, loss)
        for option in _bought(picker, settings.budget):
            name, spec = option.name, option.spec(shipped=option.name not in _REPLACEABLE)
            spec = overridden(spec, settings.families.get(name, FamilySpec()))
            # A user's own file or settings for the SVM may be a classifier's.
            if (name, dataset.task) != ("svm", "regression") or not problems_of(name, spec, loss, None):
                chosen[name] = spec
    for name in settings.families:
        if name not in chosen:
            notice(f"The settings of families.{name} are ignored, as it is not selected ('families=[{name}]').")
    return {name: for_task(name, spec, dataset.task) for name, spec in chosen.items()}


def possible_families(settings: Settings) -> dict[str, FamilySpec]:
    """Return the families that are named; or else all that the data could lead to, as their files have them."""
    return named_families(settings) or {name: Option(name).spec(shipped=name not in _REPLACEABLE) for name in ORDER}


def named_families(settings: Settings) -> dict[str, FamilySpec]:
    return {name: spec for name, spec in settings.families.items() if "_target_" in spec.estimator}


def _bought(picker: Picker, given: float | None) -> list[Option]:
    """Return each family's fullest option that the budget buys. A notice names the families that it does not."""
    usual = _BUDGET * max(1, len(picker.problem.fit_y) / _BUDGET_ROWS)
    purchases, budget = _in_order(picker, usual), given or usual
    bought = {each.option.name: each.option for each in purchases if each.budget <= budget}
    left_out = {each.option.name: each for each in reversed(purchases) if each.option.name not in bought}
    if given or any(not each.option.beyond_usual for each in left_out.values()):
        by_price = sorted(left_out.values(), key=attrgetter("budget"))
        if prices := [f"{each.option.name} (budget={rounded_up(each.budget).replace(',', '')})" for each in by_price]:
            notice(f"Left out for time, each with the budget that brings it in: {', '.join(prices)}.")
    return sorted(bought.values(), key=lambda option: ORDER.index(option.name))


def _in_order(picker: Picker, usual: float) -> list[_Purchase]:
    """Return all options in the one order in which any budget buys them: the first, then by seconds for their worth.

    An option replaces its family's last. So each family has about a share of the time that follows its worth. A new
    family is worth twice as much as a fuller grid.
    """
    (first, *fuller), *others = picker.ladders()
    timed = [(option, picker.seconds(option)) for ladder in (fuller, *others) for option in ladder]
    timed.sort(key=lambda pair: pair[1] / pair[0].worth / (1 if pair[0].rung else 2) + pair[0].beyond_usual * usual)
    spent, rungs = {first.name: picker.seconds(first)}, {first.name: first.rung}
    purchases = [_Purchase(first, 0.0)]  # it runs whatever it takes, and must not crowd out the rest
    credit = max(spent[first.name] - usual / 5, 0)
    for option, seconds in timed:
        if seconds < float("inf") and option.rung > rungs.get(option.name, -1):
            spent[option.name], rungs[option.name] = seconds, option.rung
            least = max(sum(spent.values()) - credit, option.beyond_usual * usual, purchases[-1].budget)
            purchases.append(_Purchase(option, least))
    return purchases
