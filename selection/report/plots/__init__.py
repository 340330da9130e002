"""A run's plots, drawn from its result and its stored tables."""

import json
from collections.abc import Mapping, Sequence
from functools import partial

from selection.core.result import Result
from selection.report.compare.comparison import Compared
from selection.report.html.document import LeftOut, Picture
from selection.report.plots import candidates, comparison, effects, features, predictions, winner
from selection.report.plots.canvas import picture
from selection.report.plots.critical_difference import draw_critical_difference
from selection.report.plots.fonts import Fonts
from selection.report.stored_tables import NotStored, StoredTables

_PLOTS = {
    "grid": candidates.draw_grid,
    "path": features.draw_path,
    "ranking": features.draw_ranking,
    "fold_errors": candidates.draw_fold_errors,
    "stability": features.draw_stability,
    "bounds": winner.draw_bounds,
    "fit": winner.draw_fit,
    "surrogates": winner.draw_surrogates,
    "permutation": winner.draw_permutation,
    "importance": effects.draw_importance,
    "effects": effects.draw_effects,
    "coefficient_path": effects.draw_coefficient_path,
    "roc": predictions.draw_roc,
    "precision_recall": predictions.draw_precision_recall,
    "calibration": predictions.draw_calibration,
    "decision_curve": predictions.draw_decision_curve,
    "confusion": predictions.draw_confusion,
    "forecast": predictions.draw_forecast,
    "residuals": predictions.draw_residuals,
}
# Those that a run also stores as PNG files.
STORED = ("grid", "path", "ranking", "fold_errors", "stability", "bounds", "fit", "surrogates", "permutation")


def pictures(result: Result, tables: StoredTables, wanted: Mapping[str, Sequence[str]]) -> dict[str, Picture | LeftOut]:
    """Draw the plots that suit the run, by name. `wanted` maps a plot's name to its file formats."""
    fonts = _fonts([result], _levels(result, tables))
    found: dict[str, Picture | LeftOut] = {}
    for name, formats in wanted.items():
        try:
            if drawn := picture(name, partial(_PLOTS[name], result, tables), formats, fonts):
                found[name] = drawn
        except NotStored as reason:
            found[name] = LeftOut(name, str(reason))
    return found


def comparison_pictures(compared: Compared, formats: Sequence[str], in_one: bool = False) -> list[Picture]:
    """Draw the critical-difference diagram and the procedures' estimates, as far as there are any."""
    rankings = compared.leaderboard.rankings
    names = [each.name for ranking in rankings for each in ranking.procedures] + [each.label for each in rankings]
    fonts = _fonts([run.result for run in compared.leaderboard.runs], names)
    plots = {} if in_one else {"critical_difference": partial(draw_critical_difference, compared)}
    plots["comparison"] = partial(comparison.draw_comparison, compared, with_ranks=in_one)
    return [drawn for name, draw in plots.items() if (drawn := picture(name, draw, formats, fonts))]


def _levels(result: Result, tables: StoredTables) -> list[str | None]:
    """Return the categories' levels that a plot may name."""
    curves = tables.read("effects", columns=["level"]) if result["data"]["categorical"] else None
    of_curves = [] if curves is None else curves["level"].dropna().tolist()
    return [*of_curves, *(each["level"] for each in result["coefficients"] or ())]


def _fonts(results: list[Result], more: Sequence[str | None]) -> Fonts:
    """Return fonts that have the letters of all names in the results, and of `more`."""
    named = [
        [each["data"], each["loss"], [(entry["family"], entry["params"]) for entry in each["candidates"]]]
        for each in results
    ]
    return Fonts.for_text(json.dumps([named, more], ensure_ascii=False))
