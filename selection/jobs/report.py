"""Gather what a report needs, for a run that has just finished or for stored ones."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from selection.compat.stored_runs import upgraded_config
from selection.config.estimators import TRUSTED, targets_in, within
from selection.config.plan import feature_method, is_time_ordered, strategies_of
from selection.config.schema import Settings
from selection.core.result import FoldFacts, Result, training_data
from selection.report.html.comparison_report import comparison_report
from selection.report.html.document import Document
from selection.report.html.methods import Protocol
from selection.report.html.run_report import plots_of, run_report

if TYPE_CHECKING:
    from selection.tracking.stored import StoredRun


def stored_document(runs: list["StoredRun"], delta: float, formats: Sequence[str]) -> Document:
    """Return one run's report, or the comparison of several, with plots in the given file `formats`."""
    from selection.jobs.compare import compare_stored
    from selection.report import plots

    protocols = {run.result["run_id"]: protocol(run.result, run.config) for run in runs}
    if len(runs) > 1:
        compared = compare_stored(runs, delta)
        return comparison_report(compared, protocols, plots.comparison_pictures(compared, formats))
    result = runs[0].result
    pictures = plots.pictures(result, runs[0].tables(), dict.fromkeys(plots_of(result), formats))
    return run_report(result, protocols[result["run_id"]], runs[0].tables(), pictures)


def protocol(result: Result, stored_config: dict[str, Any]) -> Protocol:
    """Return how the run was carried out, for its report. No estimator is built, so an untrusted config is safe."""
    config = upgraded_config(stored_config, result["format"])
    settings, data = Settings.model_validate(config), training_data(result)
    strategies = strategies_of(settings)

    def in_words(key: str, folds: FoldFacts) -> str:
        if settings.data.group or data["groups"]:
            return strategies[key].in_words(folds, "group", data["groups"] or folds["folds"])
        return strategies[key].in_words(folds, "row", data["selection_rows"])

    return Protocol(
        config=config,
        cv=in_words("cv", result["cv"]),
        outer=in_words("cv@outer", result["nested"]["cv"]) if result["nested"] else None,
        features=feature_method(settings.features).in_words(),
        time_ordered=is_time_ordered(settings, strategies),
        allowed=_foreign_modules(config),
    )


def _foreign_modules(config: Mapping[str, Any]) -> list[str]:
    """Return the modules that a replay of this config would need `--allow` for."""
    targets = targets_in([config["families"], config["loss"]])
    return sorted({target.partition(".")[0] for target in targets if not within(target, TRUSTED)})
