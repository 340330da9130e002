"""The winner under MLflow's Models, linked to its run and its metrics."""

import re
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModelOutput, Metric

from selection.report.text import SHORT_ID
from selection.tracking import names
from selection.tracking.artifact_places import repoint
from selection.tracking.record import Record
from selection.tracking.store import Store, origin_tags

_METRICS = re.compile(r"estimate.*|(cv|nested|test|baseline)_error|metric/.*")


def log_winner(store: Store, run: Any, record: Record, folder: Path, again: bool) -> None:
    """`folder` holds the model. With `again`, an earlier try's is replaced, as it may be incomplete."""
    client, run_id, experiment = store.client, run.info.run_id, run.info.experiment_id
    for earlier in client.search_logged_models([experiment], f"source_run_id = '{run_id}'") if again else ():
        client.delete_logged_model(earlier.model_id)
    family = re.sub(r"[^\w-]", "_", record["model"])[:100]  # MLflow refuses some marks
    params = names.storable({key: value for key, value in record["params"].items() if key.startswith("best.")})
    shared = {key: value for key, value in record["tags"].items() if key in (names.COMMIT_TAG, names.DESCRIPTION_TAG)}
    tags = origin_tags() | names.storable(shared)
    name = f"{family}-{run_id[:SHORT_ID]}"
    model = client.create_logged_model(experiment, name, run_id, tags, params)
    model_id, beside_run = model.model_id, run.info.artifact_uri.rsplit("/", 2)[0]
    if store.location.is_database and not model.artifact_location.startswith(f"{beside_run}/"):
        repoint(store.location, "logged_models", model_id, f"{beside_run}/models/{model_id}/artifacts")
    client.log_model_artifacts(model_id, str(folder))
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    measured = {key: value for key, value in record["metrics"].items() if _METRICS.fullmatch(key) and value is not None}
    client.log_batch(
        run_id, [Metric(key, value, record["time"], 0, model_id=model_id) for key, value in measured.items()]
    )
    client.finalize_logged_model(model_id, "READY")
