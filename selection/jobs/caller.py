"""A program that calls `selection.run` goes on afterwards, and may use MLflow itself."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from selection.tracking import LOGGERS


@contextmanager
def environment_restored() -> Iterator[None]:
    """The variables, the import path and the loggers' levels."""
    variables, path = dict(os.environ), list(sys.path)
    levels = {name: logging.getLogger(name).level for name in LOGGERS}
    had_mlflow = "mlflow" in sys.modules
    try:
        yield
    finally:
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update(variables)
        sys.path[:] = path
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        if not had_mlflow and "mlflow" in sys.modules:  # as the caller's own import would have left it
            logging.getLogger("mlflow").setLevel((variables.get("MLFLOW_LOGGING_LEVEL") or "INFO").upper())


@contextmanager
def root_logger_restored() -> Iterator[None]:
    """Hydra's logging configs replace its level and handlers."""
    root = logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    try:
        yield
    finally:
        for handler in set(root.handlers) - set(handlers):
            handler.close()
        root.setLevel(level)
        root.handlers[:] = handlers
