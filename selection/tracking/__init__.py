"""Store runs in MLflow, and read them back. No other folder imports MLflow, and this one does so only on demand."""

import logging
import os

TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"

# Environment variables: no telemetry, little output, and seconds rather than minutes to find that a server is gone.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    TIMEOUT_VARIABLE: "030",  # spelt so that it can be told from a user's own 30
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
# Their warnings, and the traceback that the last one logs, would repeat our one message.
LOGGERS = {"mlflow": logging.ERROR, "urllib3": logging.ERROR, "mlflow.store.db.utils": logging.CRITICAL}


def quieten_mlflow() -> None:
    """Set MLflow's environment variables and log levels. Call this before MLflow is imported."""
    for name, value in QUIET.items():
        os.environ.setdefault(name, value)
    for name, level in LOGGERS.items():
        logging.getLogger(name).setLevel(level)
