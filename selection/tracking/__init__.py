"""The only part that imports MLflow, and only once a store is opened."""

import logging
import os

TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"

# No calls out, and seconds rather than minutes to find that a server is gone.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    TIMEOUT_VARIABLE: "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
# Their warnings, and the traceback that the last one logs, would repeat our one message.
LOGGERS = {"mlflow": logging.ERROR, "urllib3": logging.ERROR, "mlflow.store.db.utils": logging.CRITICAL}


def quieten_mlflow() -> None:
    """Call it before MLflow is imported."""
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    for name, level in LOGGERS.items():
        logging.getLogger(name).setLevel(level)
