"""What a run would do, in words."""

from selection.base.errors import counted, listing
from selection.base.progress import in_words
from selection.core.result import DryRun
from selection.report.details import folds_text
from selection.report.text import labelled, settings_text


def plan_text(plan: DryRun) -> str:
    candidates = counted(sum(len(family["grid"]) for family in plan["families"]), "candidate")
    grids, engines = [f"{candidates}, by {plan['loss']}"], []
    for family in plan["families"]:
        grids.append(f"{family['family']}: {listing(map(settings_text, family['grid']), 10) or 'no grid'}")
        reason = f" ({family['reason']})" if family["reason"] else ""
        some = 0 < family["refitted"] < family["fits"]
        refitted = f"; about {family['refitted']:,} of {family['fits']:,} fits go to refit" if some else ""
        engines.append(f"{family['family']}: {family['engine']}{refitted}{reason}")
    folds = folds_text(plan["cv"])
    if plan["outer"]:
        folds += f", inside {folds_text(plan['outer'])}"
    if plan["test_rows"]:
        folds += f"; {counted(plan['test_rows'], 'row')} sealed"
    refits = plan["fits"] - sum(family["fits"] - family["refitted"] for family in plan["families"])
    fits = f"{plan['fits']:,} over {counted(plan['subsets'], 'subset')}, of which {refits:,} will be refitted"
    return labelled(
        [
            ("Data", [plan["data"]["summary"]]),
            ("Features", [listing(plan["data"]["features"], 20)]),
            ("Grid", grids),
            ("Folds", [folds]),
            ("Engines", engines),
            ("Fits", [fits]),
            ("Time", [f"about {in_words(plan['seconds'])} on one core. Nothing was scored or stored."]),
        ]
    )
