"""Carry out a plan: select, then assess."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import joblib

from selection.assess import inference
from selection.assess.bounds import all_bounds
from selection.assess.nested import Nested, cross_validate
from selection.assess.winner import Winner
from selection.base.errors import SelectionError, one_line
from selection.base.workers import single_threaded
from selection.config.plan import Plan
from selection.search.selection import Selection


@dataclass(frozen=True)
class Findings:
    plan: Plan
    selection: Selection
    winner: Winner
    nested: Nested | None
    corrected: inference.Corrected | None
    tied: list[int]
    bounds: list[dict[str, Any]]


def investigate(plan: Plan) -> Findings:
    settings, splits, rows, delta = (plan.settings, plan.splits, plan.with_validation, plan.settings.bounds.delta)
    with single_threaded():
        with _cluster(settings.dask):
            search = plan.search.fit(rows.X, rows.y, rows.groups)
            nested = (
                cross_validate(search, plan.used, plan.dataset.valid, splits.outer, splits.inner)
                if splits.outer
                else None
            )
        selection, winner = search._selection, Winner(search, plan.sealed)
        corrected = inference.bias_corrected(selection, delta) if settings.bootstrap else None
        bounds = all_bounds(winner, delta, settings.bounds.loss_cap, settings.timed)
        return Findings(
            plan, selection, winner, nested, corrected, inference.tied_with_winner(selection, delta), bounds
        )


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
