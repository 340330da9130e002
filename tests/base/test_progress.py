"""The time left, on a clock that the test moves; and when workers are used."""

import time

import pytest
from helpers import untracked
from pytest import approx

from selection.base.progress import Meter, Pace, PausableClock
from selection.search import procedure


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def meter():
    return Meter(lambda: "Use cv=holdout.", Clock())


def test_the_time_left_follows_the_items_sizes(meter):
    sizes = [1, 1, 2, 4, 8]
    for place, size in enumerate(meter.follow(sizes, "", Pace(sizes, is_steady=True), 1)):
        if place:
            assert meter.left() == approx(3 * sum(sizes[place:]))
        meter.clock.now += 3 * size


def test_a_slow_first_item_does_not_set_the_pace(meter):
    for place in meter.follow(range(5), "", Pace([1] * 5), 1):
        if place > 1:
            assert meter.left() == approx(5 - place)
        meter.clock.now += 1 if place else 30  # it compiles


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

    meter = Meter(str)
    with global_compiler_lock:
        paused = meter.clock()
        time.sleep(0.05)
        assert meter.clock() == paused
    time.sleep(0.05)
    assert meter.clock() > paused


def test_a_running_family_is_measured_and_later_ones_are_forecast(meter):
    next(families := meter.follow("ab", "", Pace([5, 40], are_seconds=True), 1))
    for fold in meter.follow(range(10), "a", Pace([1] * 10, is_steady=True), 1):
        assert meter.left() == approx(2 * (10 - fold) + 40 if fold else 45)
        meter.clock.now += 2
    families.close()


@pytest.mark.parametrize(
    ("items", "expected"), [(50, []), (600, [(5, "This will take about 10 minutes. Use cv=holdout.")])]
)
def test_only_work_past_a_minute_is_announced_and_within_seconds(meter, items, expected):
    said = []
    for second in meter.follow(range(items), "", Pace([1] * items), 1):
        if warning := meter.warning():
            said.append((second, warning))
        meter.clock.now += 1
    assert said == expected


def announced(meter, rounds, start, each):
    """What is said, and when, while four workers start and then finish their items in rounds."""
    said = []
    for place in meter.follow(range(4 * rounds), "", Pace([1] * 4 * rounds, is_steady=True), 4):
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
