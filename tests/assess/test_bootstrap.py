"""The bootstrap estimate, against one with other random numbers and many more resamples."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
import reference as ref
from pytest import approx
from samples import Sample, classes, grid, numbers, ridges, run_on

DELTA = 0.2
TOLERANCE = 3.5  # Monte-Carlo standard deviations
NEIGHBOURS = 25, 15, 9, 5, 3, 1


@dataclass
class Case:
    sample: Sample
    settings: str
    models: list
    loss: str = "squared_error"
    rule: str = "best"

    @property
    def result(self):
        method = f"loss={self.loss} rule={self.rule} bounds.delta={DELTA}"
        return run_on(self.sample, self.settings, method, "cv.folds=4 cv.stratify=false")

    @property
    def resamples(self):
        """How many the product draws, which sets its Monte-Carlo error."""
        return 250 if self.loss in ref.POOLED else 1000

    @cached_property
    def scored(self):
        return [ref.cross_validate(model, self.sample, ref.k_fold(self.sample, 4), self.loss) for model in self.models]

    @cached_property
    def scores(self):
        return left_out_errors(self.scored, self.rule)

    @property
    def mean(self):
        return approx(self.scores.mean(), abs=TOLERANCE * self.scores.std() / np.sqrt(self.resamples))


def left_out_errors(scored, rule="best"):
    """For each resample: the winner's error, plus what a choice on the rows drawn loses to it on the others."""
    drawn = scored[0].resamples()
    seen = np.column_stack([each.weighted_errors(drawn) for each in scored])
    unseen = np.column_stack([each.weighted_errors(drawn == 0) for each in scored])
    allowances = np.array([each.se if rule == "one_se" else 0 for each in scored])
    limits = seen.min(axis=1) * (1 + 1e-9) + allowances[seen.argmin(axis=1)]
    chosen = (seen <= limits[:, None]).argmax(axis=1)
    best = scored[ref.first_best(scored)]
    winner = next(i for i, each in enumerate(scored) if each.error <= best.error + (best.se if rule == "one_se" else 0))
    scores = scored[winner].error + unseen[np.arange(len(drawn)), chosen] - unseen[:, winner]
    return scores[np.isfinite(scores)]


def neighbours(sample, model, loss):
    return Case(sample, grid("knn", "n_neighbors", NEIGHBOURS), [model(count) for count in NEIGHBOURS], loss)


ALPHAS = 30, 20, 10, 0.1
CASES = {
    "rows": neighbours(classes(weights=(0, 0)), ref.knn_classifier, "zero_one"),
    "pooled": neighbours(classes(weights=(0, 0)), ref.knn_classifier, "balanced_error"),
    "groups": neighbours(numbers(120, weights=(0.5, 0), groups=20), ref.knn, "absolute_error"),
    "one_se": Case(numbers(), ridges(*ALPHAS), [ref.ridge(alpha) for alpha in ALPHAS], rule="one_se"),
}
every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@every_case
def test_the_estimate_adds_what_each_resamples_choice_loses_on_the_rows_that_it_left_out(case):
    estimate = case.result["estimate"]
    assert estimate["error"] == case.mean
    assert estimate == {"kind": "bootstrap", "per": "row", **case.result["bootstrap"]}
    assert estimate["low"] < estimate["error"] < estimate["high"]
    assert min(each.error for each in case.scored) != case.mean


def test_the_interval_has_the_winners_relative_spread():
    case = CASES["one_se"]
    part, winner = case.result["bootstrap"], case.scored[ALPHAS.index(case.result["best"]["params"]["alpha"])]
    assert (part["low"], part["high"]) == approx(winner.interval(part["error"], DELTA))


def test_hopeless_candidates_move_neither_the_estimate_nor_the_ties():
    random = np.random.default_rng(1)
    x = random.lognormal(size=(120, 1))
    sample = Sample(x.round(6), (np.sqrt(x[:, 0]) + random.normal(0, 0.3, 120)).round(6))
    tame, wild = (run_on(sample, grid("polynomial", "degree", degrees)) for degrees in ([1, 2], [1, 2, 7, 8, 9, 10]))
    hopeless = wild["candidates"][2:]
    assert min(each["cv_error"] for each in hopeless) > 10 * wild["best"]["cv_error"]
    assert wild["estimate"] == approx(tame["estimate"]) and not any(each["tied_with_best"] for each in hopeless)


def test_the_tolerance_tells_one_rule_from_the_other():
    case = CASES["one_se"]
    assert left_out_errors(case.scored, "best").mean() != case.mean


def test_one_se_ships_the_first_candidate_within_the_best_ones_standard_error():
    case = CASES["one_se"]
    least = case.scored[ref.first_best(case.scored)]
    place = next(place for place, each in enumerate(case.scored) if each.error <= least.error + least.se)
    assert case.scored[place] is not least
    assert case.result["best"]["params"] == {"alpha": ALPHAS[place]}
    assert case.result["best"]["cv_error"] == approx(case.scored[place].error)


@pytest.mark.slow
def test_every_size_of_the_filter_competes_in_each_resample():
    sample, model = numbers(weights=(0.5, 0.3, 0, 0)), ref.ridge(1)
    case = Case(sample, f"{ridges(1)} features=mutual_info features.k=[1,2,4]", [])
    case.scored = [
        ref.cross_validate_choice(lambda rows, k=k: (model, ref.top_features(rows, k)), sample, ref.k_fold(sample, 4))
        for k in (1, 2, 4)
    ]
    assert case.result["bootstrap"]["error"] == case.mean
    assert left_out_errors([case.scored[ref.first_best(case.scored)]]).mean() != case.mean
