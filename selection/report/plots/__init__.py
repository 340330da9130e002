"""A run's plots, drawn from its result and its stored tables."""

from pathlib import Path

from selection.core.result import Result
from selection.report.plots import candidates, features, winner
from selection.report.tables import StoredTables

_PLOTS = {
    "grid": candidates.draw_grid,
    "path": features.draw_path,
    "ranking": features.draw_ranking,
    "fold_errors": candidates.draw_fold_errors,
    "stability": features.draw_stability,
    "bounds": winner.draw_bounds,
    "fit": winner.draw_fit,
    "surrogates": winner.draw_surrogates,
}


def draw_all(result: Result, tables: StoredTables, folder: Path) -> None:
    """Each plot that suits the run, and whose inputs it stored."""
    folder.mkdir(parents=True)
    for name, draw in _PLOTS.items():
        draw(result, tables, folder / f"{name}.png")
