"""The guard's own view of the server's database."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.embedded import DatabaseStore
from pgsgate.registry.mlflow.store import StoredRun


class ServerStore(DatabaseStore):
    """Most requests read the log and some runs. MLflow would load each run's every table."""

    def __init__(self, uri: str, artifacts: Path, runs: Any) -> None:
        super().__init__("this server", uri, artifacts)
        self._runs = runs  # the server's store of them

    def _rows_of(self, query: str, run: str) -> list[Any]:
        from sqlalchemy import text

        with self.failing_clearly(), self._runs.ManagedSessionMaker() as session:
            return list(session.execute(text(query.replace("?", ":run")), {"run": run}))

    def _parameters(self, run: str) -> Mapping[str, str]:
        return dict(self._rows_of(internals.PARAMETERS, run))

    def run(self, run: str) -> StoredRun | None:
        rows = self._rows_of(internals.RUN, run)
        return StoredRun(rows[0][0], bool(rows[0][1])) if rows else None
