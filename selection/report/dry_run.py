"""What a run would do."""

from typing import Any

from selection import engines
from selection.base.errors import counted, listing
from selection.config.plan import Plan
from selection.report.result import as_json, describe_data, describe_folds, params_as_json
from selection.report.summary import folds_text, labelled
from selection.report.text import FORMAT, settings_text


def describe_plan(plan: Plan) -> dict[str, Any]:
    posed, splits, settings = plan.pose(), plan.splits, plan.settings
    folds = len(splits.folds) + sum(map(len, splits.inner))
    families = []
    for grid in posed.grids:
        choice = engines.choose_engine(posed.problem, grid, settings.engine)
        families.append(
            {
                "family": grid.name,
                "grid": [params_as_json(point) for point in grid.points],
                "engine": choice.name,
                "reason": None if choice.engine else choice.reason,
            }
        )
    described = {
        "format": FORMAT,
        "dry_run": True,
        "loss": settings.loss,
        "data": describe_data(plan),
        "cv": describe_folds(plan, splits.folds, settings.cv.name),
        "outer": splits.outer and describe_folds(plan, splits.outer, settings.outer.name),
        "test_rows": len(plan.sealed or ()),
        "families": families,
        "subsets": posed.reach.evaluations,
        "fits": posed.reach.evaluations * sum(map(len, posed.grids)) * folds + 1 + len(splits.inner),
    }
    return dict(as_json(described))


def plan_text(plan: dict[str, Any]) -> str:
    families = plan["families"]
    grids = [f"{each['family']}: {listing(map(settings_text, each['grid']), 10) or 'no grid'}" for each in families]
    chosen = [
        f"{each['family']}: {each['engine']}" + (f" ({each['reason']})" if each["reason"] else "") for each in families
    ]
    candidates = counted(sum(len(each["grid"]) for each in families), "candidate")
    folds = folds_text(plan["cv"]) + (f", inside {folds_text(plan['outer'])}" if plan["outer"] else "")
    return labelled(
        [
            ("Data", plan["data"]["summary"]),
            ("Features", listing(plan["data"]["features"], 20)),
            ("Grid", "\n".join([f"{candidates}, by {plan['loss']}", *grids])),
            ("Folds", folds + (f"; {counted(plan['test_rows'], 'row')} sealed" if plan["test_rows"] else "")),
            ("Engines", "\n".join(chosen)),
            (
                "Fits",
                f"{plan['fits']:,} if all were refitted, over {counted(plan['subsets'], 'subset')}. None was run.",
            ),
        ]
    )
