"""Import MLflow with nothing that calls out, logs by itself or waits for minutes."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

NO_CALLS_OUT = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


@contextmanager
def importing_mlflow() -> Iterator[None]:
    os.environ.update(NO_CALLS_OUT)
    os.environ["MLFLOW_TRUNCATE_LONG_VALUES"] = "false"
    # The default, seven retries, takes four minutes to notice that a server has gone.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "0")
    # Collections during the import find no garbage, and take a third of its time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def quiet_mlflow() -> Iterator[None]:
    """MLflow logs a traceback for errors that it also raises."""
    loggers = [logging.getLogger(name) for name in ("mlflow", "alembic", "urllib3")]
    if "mlflow" not in sys.modules:
        loggers = []
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
