"""Score a stored run's winner on a labelled file, as `selection evaluate` does. Nothing is selected or fitted.

The result is the run's own, with the later rows as its `data` and its test rows, and with `evaluates` set.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from selection.assess.evaluation import Evaluation
from selection.assess.study import shares_of_training_rows
from selection.assess.training_record import TrainingRecord
from selection.base.errors import SelectionError, collecting_notices, listing, notice, without_notices
from selection.base.workers import single_threaded
from selection.compat.stored_runs import upgraded_config
from selection.config.losses import build_loss
from selection.config.plan import make_plan, options_of
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.core.folds import Folds, Splits
from selection.core.json_values import as_json
from selection.core.result import FORMAT, DataFacts, Evaluated, Result
from selection.data.checks.new_rows import notices_on_new_rows
from selection.data.dataset import Dataset
from selection.data.load import load_labelled
from selection.data.parsing.reader import Schema
from selection.data.spec import DataSpec
from selection.data.splitting.repeats import with_repeats_grouped
from selection.data.splitting.split_data import SplitData
from selection.jobs.data_files import data_files, stored_inputs
from selection.jobs.provenance import environment
from selection.jobs.run.describe import estimate_of
from selection.jobs.stored_model import stored_model
from selection.models.wrappers import FromLog, WinnerPipeline
from selection.tracking.split_file import load_splits
from selection.tracking.stored import StoredRun

_OF_THE_SELECTION = ("bootstrap", "nested", "permutation")  # estimates that stay with the run that made them


@dataclass(frozen=True)
class Request:
    """What to score a model on. An evaluation stores it, so that it can be replayed."""

    file: str
    reading: dict[str, Any]  # the `data` keys that say how the file is written
    threshold: float | None


def evaluate(
    run: StoredRun, request: Request, allowed: Collection[str], paths: Mapping[str, str]
) -> tuple[Evaluation, Result]:
    """Return the finished evaluation and its result. `paths` name the run's own data, where those are needed."""
    settings = Settings.model_validate(upgraded_config(run.config, run.result["format"]))
    origin: Evaluated = run.result["evaluates"] or {"run_id": run.id, "data": run.result["data"]}
    developed: Result = {**run.result, "data": origin["data"]}
    with collecting_notices() as notices, single_threaded():
        model = stored_model(run, allowed, request.threshold)
        prepare, (name, estimator) = model.steps
        if isinstance(estimator, FromLog):  # errors are on the log scale
            model = WinnerPipeline([prepare, (name, estimator.estimator)])
        spec = DataSpec.model_validate({**request.reading, "time": settings.data.time})
        schema, used = Schema(**run.reading["schema"]), run.result["best"]["used_features"]
        later = load_labelled(request.file, spec, schema, origin["data"], used)
        if settings.cv.keep_repeats_together:
            later = with_repeats_grouped(later)
        training, folds = _training_record(run, allowed, paths), load_splits(run.artifact("splits.npz")).folds
        loss = build_loss(settings.loss, later.classifies, allowed)
        curves = run.tables().read("effects")
        evaluation = Evaluation.of(developed, model, training, folds, later, loss, options_of(settings), curves)
        _check_rows_are_new(evaluation, later, origin)
        if isinstance(later.rows.X, pd.DataFrame):
            for text in notices_on_new_rows(model[0], later.rows.X):
                notice(text)
        parts = evaluation.assess()
    result = {
        **developed,
        **dict.fromkeys(_OF_THE_SELECTION),
        **parts,
        "format": FORMAT,
        "run_id": None,  # until the store has given one
        "data": _describe(later, evaluation),
        "notices": [*notices, *(caution["text"] for caution in parts["cautions"])],
        "environment": environment(settings),
        "estimate": estimate_of(evaluation),
        "evaluates": origin,
    }
    return evaluation, cast(Result, as_json(result))


def _training_record(run: StoredRun, allowed: Collection[str], paths: Mapping[str, str]) -> TrainingRecord:
    """Return the record that the run stored. An earlier version stored none, so it is made from the run's data."""
    if "training" in run.reading:
        return TrainingRecord.from_stored(run.table("training"), run.reading["training"])
    config = upgraded_config(run.config, run.result["format"])
    config["data"] |= data_files(run, paths)
    with without_notices():  # which the run has given
        plan = make_plan(validate(config, allowed=allowed), stored_inputs(run, allowed))
    data, problem = plan.data, plan.search.problem
    used = np.flatnonzero(np.isin(data.dataset.features, run.result["best"]["used_features"]))
    return TrainingRecord.of(data, problem, tuple(used.tolist()), shares_of_training_rows(data, problem, used))


def _check_rows_are_new(evaluation: Evaluation, later: Dataset, origin: Evaluated) -> None:
    """Refuse the training rows, or their groups. If only some rows are copies, a caution says so."""
    trained_on = [digest for key, digest in origin["data"]["hashes"].items() if key != "test_path"]
    if later.hashes["path"] in trained_on or evaluation.test_rows_seen == len(later.rows):
        raise SelectionError(
            f"{later.label} holds the rows that the model was trained on, so its error there says nothing of new "
            f"rows. Give rows that are not in {origin['data']['source']}."
        )
    if (
        later.group
        and later.rows.groups is not None
        and (shared := evaluation.training.groups_among(later.rows.groups))
    ):
        raise SelectionError(
            f"{later.label} has rows of {later.group} {listing(shared)}, which the model was trained on. "
            "Remove those rows or, if they are other groups, give them other names."
        )


def _describe(later: Dataset, evaluation: Evaluation) -> DataFacts:
    """Return the facts about the later file, with the model's own features and classes."""
    rows, problem, positive = np.arange(len(later.rows)), evaluation.problem, evaluation.loss.positive
    label = None if positive is None else problem.labelled(np.array(positive))
    facts = SplitData(later, Splits(rows, rows[:0], Folds.of_all(len(rows))), pools_rows=False).describe(False, label)
    trained = evaluation.run["data"]
    return {**facts, "features": trained["features"], "classes": trained["classes"], "selection_rows": 0}
