"""Store an evaluation as a run of its own, which holds a copy of the model, and so can be replayed and exported."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from selection.assess.evaluation import Evaluation
from selection.base.paths import copy_files
from selection.compat.stored_runs import upgraded_config
from selection.core.result import Result
from selection.data.spec import PATH_KEYS
from selection.jobs.evaluate import Request
from selection.jobs.run import Outcome
from selection.jobs.run.artifacts import write_pages
from selection.jobs.run.storing import abandoning_on_error, store_result
from selection.jobs.run.tables import model_tables
from selection.report.html.run_report import plots_of
from selection.report.stored_tables import StoredTables, write_sections
from selection.tracking import names, record
from selection.tracking.stored import StoredRun

if TYPE_CHECKING:
    from selection.tracking.store import Store


def store_evaluation(
    store: "Store",
    run: StoredRun,
    request: Request,
    evaluation: Evaluation,
    result: Result,
    tracking: dict[str, Any],
    show: Callable[[Outcome], None],
) -> Outcome:
    """Start a run for the result, `show` it, and store it. `tracking` has that section's keys for the new run."""
    assert result["test"]
    result["test"]["earlier_runs"] = store.count_runs_tested_on(result["test"]["hash"])
    config = upgraded_config(run.config, run.result["format"])
    config["data"] |= dict.fromkeys([*PATH_KEYS, "source"]) | {"path": str(Path(request.file).expanduser().absolute())}
    config["tracking"] |= {"uri": None, "artifacts": None}
    start: record.Start = {
        "experiment": result["name"],
        "name": f"evaluate {result['data']['source']}"[: names.LONGEST_NAME],
        "params": {"data.path": config["data"]["path"], "loss": result["loss"]},
        "tags": {},
        "is_named_by_id": True,
        "artifacts": tracking["artifacts"],
    }
    experiment = store.experiment(start["experiment"], tracking["artifacts"])
    result["run_id"] = run_id = store.start(experiment, start)
    outcome = Outcome(result, store.location.link(experiment, run_id))
    with abandoning_on_error(store, run_id):
        try:
            show(outcome)
        finally:  # a closed pipe must not cost the run
            write = partial(_write_artifacts, run, request, evaluation, result, config, store.location.file)
            outcome.unstored = store_result(store, tracking["uri"], result, [], start, write)
    return outcome


def _write_artifacts(
    run: StoredRun,
    request: Request,
    evaluation: Evaluation,
    result: Result,
    config: dict[str, Any],
    store_file: Path | None,
    folder: Path,
) -> None:
    from selection.report import plots  # Matplotlib is slow to import

    tables = StoredTables(folder / "tables")
    tables.write(model_tables(evaluation), previews=True)
    tables.write({"training": evaluation.training.rows}, previews=False)
    write_sections(result, tables.folder)
    for name in ("model", "splits.npz"):
        copy_files(run.artifact(name), folder / name)
    asked = asdict(request) | {"file": None}  # which the config has, where an export removes its folder
    reading = {"schema": run.reading["schema"], "training": evaluation.training.facts, "request": asked}
    pictures = plots.pictures(result, tables, dict.fromkeys(plots_of(result), ("svg",)))
    write_pages(result, config, reading, pictures, store_file, folder)
