"""The keys that would shorten a long run."""

import numpy as np

from selection.base.section import config_keys
from selection.config.plan import Plan

_MANY_FOLDS = 20
_MOST_OF_IT = 0.6
_SHOWN = 3
_FEW_PERMUTATIONS = 99


def how_to_shorten(plan: Plan) -> str:
    settings, search = plan.settings, plan.search
    procedure, rows, folds = search.procedure, len(plan.data.used), len(search.problem.folds)
    slowest = procedure.grids[int(np.argmax(search.seconds))]
    stages, keys = procedure.method.stages(search.space), []
    if settings.engine == "refit":
        keys.append("engine=auto")
    if settings.permutations > _FEW_PERMUTATIONS:
        keys.append(f"permutations={_FEW_PERMUTATIONS}")
    if plan.data.splits.outer:
        keys.append("test.fraction=0.2 in place of cv@outer")
    if folds > _MANY_FOLDS:
        keys.append("cv.repeats=1" if search.problem.folds.repeats > 1 else "cv=kfold")
    if any(stage.is_step for stage in stages):
        grows = stages[-1].size > stages[0].size and "max_features" in config_keys(type(procedure.method))
        keys.append(f"features.max_features={max(1, search.space.largest // 3)}" if grows else "features=mutual_info")
    if len(procedure.grids) > 1 and max(search.seconds) > _MOST_OF_IT * sum(search.seconds):
        others = ",".join(grid.name for grid in procedure.grids if grid is not slowest)
        keys.append(f"'families=[{others}]', without {slowest.name}")
    elif len(slowest) > 1:
        keys.append(f"fewer values in families.{slowest.name}.grid")
    if 1 < folds <= _MANY_FOLDS and rows >= 1000:
        keys.append("cv=holdout")
    keys.append(f"data.rows={max(2, rows // 4)}")
    return f"To shorten it: {'; or '.join(keys[:_SHOWN])}."
