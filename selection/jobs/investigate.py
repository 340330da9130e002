"""Carry out a plan: select, refit, assess, and describe."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import joblib

from selection.assess import ASSESSMENTS
from selection.assess.study import Study
from selection.base.errors import SelectionError, one_line
from selection.base.progress import Pace, metering, with_progress
from selection.base.workers import single_threaded
from selection.config.plan import Plan
from selection.core.result import Result
from selection.jobs.advice import how_to_shorten
from selection.jobs.describe import describe_run


def investigate(plan: Plan, run_id: str | None, notices: list[str]) -> tuple[Study, Result]:
    """`notices` is the list that collects them meanwhile."""
    with single_threaded(), _cluster(plan.settings.dask), metering(partial(how_to_shorten, plan)):
        pace = Pace([1.0, plan.further_searches or 1e-9], is_steady=True)
        phases = iter(with_progress(("search", "assess"), "", 2, pace))
        next(phases)
        selection = plan.search.run()
        next(phases)
        study = Study(plan.data, plan.search, selection, selection.refit(), plan.options)
        for name, kind in ASSESSMENTS.items():
            assessment = kind()
            study.parts[name] = assessment.assess(study) if assessment.applies(study) else None
            study.leading = _most_honest(study.parts)
        if plan.settings.tracking.enabled:
            study.outputs_on("cv")  # for the stored predictions, while the workers are here
        return study, describe_run(plan, study, run_id, notices)


def _most_honest(parts: dict[str, Any]) -> str | None:
    ranks = {name: rank for name, part in parts.items() if part and (rank := ASSESSMENTS[name].estimate_rank)}
    return max(ranks, key=ranks.__getitem__, default=None)


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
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
