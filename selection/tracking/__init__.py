"""The only part that imports MLflow, and only once a store is opened."""

import logging
import os

# No calls out, and seconds rather than minutes to find that a server is gone.
_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
LOGGERS = ("mlflow", "urllib3")  # their warnings would repeat our one message


def quieten_mlflow() -> None:
    """Call it before MLflow is imported."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    for name in LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)
