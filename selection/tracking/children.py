"""Log a run's candidates as its child runs.

MLflow takes six transactions for each, which for a quick job is a fifth of its time, and which other jobs must wait
for. So a SQLite store gets all of them in one, as the rows that MLflow would write, if its tables are as we know them.
"""

import uuid
from collections.abc import Iterator
from typing import Any

from mlflow.utils.time import get_current_time_millis
from sqlalchemy import NullPool, create_engine

from selection.tracking import names
from selection.tracking.record import Child, Record
from selection.tracking.store import Store, metric_points, origin_tags

Row = dict[str, Any]
_OF_ANY_RUN: Row = {
    "lifecycle_stage": "active",
    "deleted_time": None,
    "source_type": "UNKNOWN",
    "source_name": "",
    "source_version": "",
    "entry_point_name": "",
}


def log_children(store: Store, parent: Any, record: Record, begun: list[Any]) -> None:
    """Log each candidate: to a run of its name among those `begun` by an earlier try, or to a new one."""
    if store.location.file and record["children"] and not begun and _inserted(store, parent, record):
        return
    for child in record["children"]:
        name = child["name"][: names.LONGEST_NAME]
        params = names.storable(child["params"])  # two names can read alike
        alike = (each for each in begun if each.info.run_name == name and each.data.params in ({}, params))
        if run := next(alike, None):
            begun.remove(run)
        else:
            run = store.client.create_run(parent.info.experiment_id, run_name=name, tags=_tags(parent, child))
        store.log(run.info.run_id, child["params"], child["metrics"], at=record["time"])
        store.client.set_terminated(run.info.run_id, _status(child))


def _status(child: Child) -> str:
    return "FAILED" if child["failure"] else "FINISHED"


def _tags(parent: Any, child: Child) -> dict[str, str]:
    tags = {names.PARENT_TAG: parent.info.run_id, **origin_tags()}
    if child["failure"]:
        tags[names.ERROR_TAG] = child["failure"]
    if child.get("is_winner"):
        tags[names.WINNER_TAG] = "true"
    return names.storable(tags)


def _inserted(store: Store, parent: Any, record: Record) -> bool:
    """Insert all children at once, unless a table has other columns than their rows. Return whether it was done."""
    tables: dict[str, list[Row]] = {}
    for table, row in _rows(store, parent, record):
        tables.setdefault(table, []).append(row)
    with create_engine(store.uri, poolclass=NullPool, connect_args={"timeout": 20}).begin() as database:
        for table, rows in tables.items():
            if {name for _, name, *_ in database.exec_driver_sql(f"PRAGMA table_info({table})")} != rows[0].keys():
                return False
        for table, rows in tables.items():
            columns, values = ", ".join(rows[0]), ", ".join(f":{column}" for column in rows[0])
            database.exec_driver_sql(f"INSERT INTO {table} ({columns}) VALUES ({values})", rows)
    return True


def _rows(store: Store, parent: Any, record: Record) -> Iterator[tuple[str, Row]]:
    """Yield each row of the children, with its table's name."""
    artifacts = store.client.get_experiment(parent.info.experiment_id).artifact_location.rstrip("/")
    # A millisecond apart, as MLflow lists runs by their start.
    for start, child in enumerate(record["children"], get_current_time_millis() - len(record["children"])):
        run_id, name, tags = uuid.uuid4().hex, child["name"][: names.LONGEST_NAME], _tags(parent, child)
        of_run = {"run_uuid": run_id}
        run = of_run | {
            "experiment_id": int(parent.info.experiment_id),
            "name": name,
            "user_id": tags.get(names.USER_TAG, "unknown"),
            "status": _status(child),
            "start_time": start,
            "end_time": start,
            "artifact_uri": f"{artifacts}/{run_id}/artifacts",
        }
        yield "runs", run | _OF_ANY_RUN
        for table, pairs in ("tags", tags | {"mlflow.runName": name}), ("params", names.storable(child["params"])):
            yield from ((table, of_run | {"key": key, "value": value}) for key, value in pairs.items())
        latest = {}
        for key, value, step in metric_points(child["metrics"]):
            latest[key] = of_run | {"key": key, "value": value, "step": step, "timestamp": record["time"], "is_nan": 0}
            yield "metrics", latest[key]
        yield from (("latest_metrics", row) for row in latest.values())
