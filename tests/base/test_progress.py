"""The time left, on a clock that the test moves; and when workers are used."""

import time

import pytest
from helpers import untracked
from pytest import approx

from selection.base.progress import Meter, PausableClock
from selection.search import procedure


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def metered(*families, repeats=0):
    """A meter on a run whose families are counted at so many seconds."""
    return Meter(families, repeats, lambda: "Use cv=holdout.", Clock())


@pytest.fixture
def meter():
    return metered(1)


@pytest.mark.parametrize(("counted", "right_from"), [(48, 0), (1, 2), (1000, 2)])
def test_the_time_left_follows_the_items_sizes_and_the_clock_corrects_the_count(counted, right_from):
    sizes, meter = [1, 1, 2, 4, 8], metered(counted)
    for place, size in enumerate(meter.follow(sizes, "", sizes, 1)):
        if place >= right_from:
            assert meter.left() == approx(3 * sum(sizes[place:]))
        meter.clock.now += 3 * size


def test_a_slow_first_item_does_not_set_the_pace(meter):
    for place in meter.follow(range(5), "", [1] * 5, 1):
        if place > 1:
            assert meter.left() == approx(5 - place)
        meter.clock.now += 1 if place else 30  # it imports a library


def test_an_inner_loop_is_a_share_of_the_outer_one(meter):
    for step in meter.follow(range(2), "", [1, 1], 1):
        for fold in meter.follow(range(5), "", [1] * 5, 1):
            if (done := 5 * step + fold) > 1:
                assert meter.left() == approx(2 * (10 - done))
            meter.clock.now += 2


def test_repeats_of_the_search_take_its_measured_time_and_a_later_pass_does_not_count_them_again():
    meter = metered(1, repeats=3)
    for fold in meter.follow(range(4), "folds", [1] * 4, 1):
        if fold > 1:
            assert meter.left() == approx(2 * (4 - fold) + 3 * 8)
        meter.clock.now += 2
    meter.end_family()
    for fold in meter.follow(range(3), "outer folds", [1] * 3, 1):
        assert meter.left() == approx(8 * (3 - fold))
        meter.clock.now += 8
    assert [meter.left() for _ in meter.follow([0], "metrics", [1], 1)] == [0]


def test_repeats_take_the_time_of_all_of_a_searchs_passes():
    meter = metered(1, repeats=3)
    for label, seconds in ("ranking", 5), ("sizes", 2):
        for _ in meter.follow(range(4), label, [1] * 4, 1):
            meter.clock.now += seconds
    meter.end_family()
    assert meter.left() == approx(3 * (4 * 5 + 4 * 2))


def test_the_clock_skips_pauses_that_overlap():
    clock = PausableClock(wall := Clock())
    readings = []
    for step in clock.pause, clock.pause, clock.resume, clock.resume:
        wall.now += 1
        step()
        readings.append(clock())
    wall.now += 2
    assert [*readings, clock()] == [1, 1, 1, 1, 3]


def test_the_meter_stands_still_while_a_loop_compiles():
    from numba.core.compiler_lock import global_compiler_lock

    import selection.core.compiled  # noqa: F401

    meter = Meter([1], 0, str)
    with global_compiler_lock:
        paused = meter.clock()
        time.sleep(0.05)
        assert meter.clock() == paused
    time.sleep(0.05)
    assert meter.clock() > paused


def test_a_running_family_is_measured_and_later_ones_are_forecast():
    meter = metered(5, 40)
    for fold in meter.follow(range(10), "a", [1] * 10, 1):
        assert meter.left() == approx(40 + (2 * (10 - fold) if fold > 1 else 5 - 0.5 * fold))
        meter.clock.now += 2
    meter.end_family()
    assert meter.left() == 40


@pytest.mark.parametrize(
    ("items", "expected"), [(50, []), (600, [(5, "This will take about 10 minutes. Use cv=holdout.")])]
)
def test_only_work_past_a_minute_is_announced_and_within_seconds(meter, items, expected):
    said = []
    for second in meter.follow(range(items), "", [1] * items, 1):
        if warning := meter.warning():
            said.append((second, warning))
        meter.clock.now += 1
    assert said == expected


def announced(meter, rounds, start, each):
    """What is said, and when, while four workers start and then finish their items in rounds."""
    said = []
    for place in meter.follow(range(4 * rounds), "", [1] * 4 * rounds, 4):
        for _ in range(0 if place % 4 else each if place else start + each):
            meter.clock.now += 1
            if warning := meter.warning():
                said.append((meter.clock.now, warning))
    return said


@pytest.mark.parametrize("start", [3, 6, 9])
def test_the_start_of_workers_is_not_taken_for_the_pace(meter, start):
    assert announced(meter, rounds=30, start=start, each=1) == []


def test_long_work_on_workers_is_announced_before_any_of_it_ends(meter):
    [(when, _)] = announced(meter, rounds=30, start=3, each=100)
    assert when < 15


@pytest.fixture
def workers(monkeypatch):
    """The workers that each family is given."""
    given, evaluator = [], procedure.Evaluator
    monkeypatch.setattr(procedure, "Evaluator", lambda *parts: given.append(parts[0].n_jobs) or evaluator(*parts))
    return given


@pytest.mark.slow
def test_the_command_gives_long_work_all_cores_with_the_same_result(cli, workers, monkeypatch):
    keys = ["data=diabetes", "families=[boosting]", "families.boosting.grid.max_iter=[2,5]", "cv.folds=3"]
    short = cli.json(*keys, "tracking.enabled=false")
    monkeypatch.setattr(procedure, "_WORTH_WORKERS", 0)
    long = cli.json(*keys, "tracking.enabled=false")
    cli(*keys, "tracking.enabled=false", "n_jobs=1")
    untracked(*keys)
    assert workers == [1, -1, 1, 1]
    assert (long["candidates"], long["estimate"]) == (short["candidates"], short["estimate"])
