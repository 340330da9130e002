"""Carry out a plan: search, refit the winner, and assess it. Also give the advice that a long run prints."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import joblib
import numpy as np

from selection.assess import ASSESSMENTS
from selection.assess.study import Study
from selection.base.errors import SelectionError, one_line
from selection.base.progress import Meter, metering
from selection.base.section import config_keys
from selection.base.workers import single_threaded
from selection.config.plan import Plan
from selection.core.result import Result
from selection.jobs.run.describe import describe_run

_MANY_FOLDS = 20
_DOMINANT_SHARE = 0.6  # of the time: the advice is to drop a family that takes more
_MOST_SUGGESTIONS = 3
_FEW_PERMUTATIONS = 99  # enough for a p-value of 0.01


def run_study(plan: Plan, notices: list[str]) -> tuple[Study, Result]:
    """Return the finished study and its result. `notices` is the caller's list, which fills while this runs."""
    with single_threaded(), _cluster(plan.settings.dask), metering(_meter(plan)):
        selection = plan.search.run()
        study = Study.of(plan.data, plan.search, selection, plan.options)
        for name, kind in ASSESSMENTS.items():
            assessment = kind()
            study.parts[name] = assessment.assess(study) if assessment.applies(study) else None
        if plan.settings.tracking.enabled:
            study.outputs_on("cv")  # for the stored predictions, while the workers are here
        return study, describe_run(plan, study, notices)


def _meter(plan: Plan) -> Meter:
    return Meter(plan.search.seconds_on_workers, plan.further_searches, partial(how_to_shorten, plan))


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise SelectionError("dask=… needs an extra: in the project's folder, pip install '.[dask]'") from None
    try:
        client = Client(address, timeout=10)
        client.wait_for_workers(1, timeout=60)
    except (OSError, ValueError) as error:
        raise SelectionError(
            f"dask={address}: no scheduler with a worker answers there ({one_line(error)}). Start them, or unset dask."
        ) from None
    with client, joblib.parallel_config(backend="dask"):
        yield


def how_to_shorten(plan: Plan) -> str:
    settings, search = plan.settings, plan.search
    procedure = search.procedure
    rows, folds = len(plan.data.used), len(search.problem.folds)
    slowest = procedure.grids[int(np.argmax(search.seconds))]
    stages = procedure.method.stages(search.space)
    advice = []
    if settings.engine == "refit":
        advice.append("engine=auto")
    if settings.permutations > _FEW_PERMUTATIONS:
        advice.append(f"permutations={_FEW_PERMUTATIONS}")
    if plan.data.splits.outer:
        advice.append("test.fraction=0.2 in place of cv@outer")
    if folds > _MANY_FOLDS:
        advice.append("cv.repeats=1" if search.problem.folds.repeats > 1 else "cv=kfold")
    if any(stage.is_step for stage in stages):
        grows = stages[-1].size > stages[0].size and "max_features" in config_keys(type(procedure.method))
        advice.append(f"features.max_features={max(1, search.space.largest // 3)}" if grows else "features=mutual_info")
    if len(procedure.grids) > 1 and max(search.seconds) > _DOMINANT_SHARE * sum(search.seconds):
        others = ",".join(grid.name for grid in procedure.grids if grid is not slowest)
        advice.append(f"'families=[{others}]', without {slowest.name}")
    elif len(slowest) > 1:
        advice.append(f"fewer values in families.{slowest.name}.grid")
    if 1 < folds <= _MANY_FOLDS and rows >= 1000:
        advice.append("cv=holdout")
    advice.append(f"data.rows={max(2, rows // 4)}")
    return f"To shorten it: {'; or '.join(advice[:_MOST_SUGGESTIONS])}."
