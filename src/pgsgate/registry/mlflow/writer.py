"""A second process, which makes a command's writes to an embedded registry.

MLflow takes as long to import as all the rest of a small command, and a thread cannot import
beside another. So a command that will write starts this process first. It runs the same
`EmbeddedStore`, one call at a time, and ends with the command. The Python functions do without it.
"""

import atexit
import gc
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from pgsgate.core.errors import RegistryError
from pgsgate.registry.mlflow import internals
from pgsgate.registry.mlflow.embedded import EmbeddedStore
from pgsgate.registry.mlflow.environment import importing_mlflow

# The methods that are handed over. They take and give only what JSON can hold.
_HANDED_OVER = "connect start_log _log_parameter _start_run _end_run create_version set_alias"


class _Writer:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P: no module comes from the project's folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the command, which may still have to record
        )
        self._connected: set[Path] = set()
        atexit.register(self._stop)

    def _stop(self) -> None:
        """Each call commits before it is answered, so nothing is lost."""
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    def call(self, store: EmbeddedStore, method: str, *arguments: object) -> Any:
        with self._turn:
            # A write that waited for the import would be made even if the command had been killed.
            if store.database not in self._connected:
                self._ask(store, "connect")
                self._connected.add(store.database)
            return self._ask(store, method, *arguments)

    def _ask(self, store: EmbeddedStore, *call: object) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        with store.failing_clearly():
            request = json.dumps([str(store.database), *call], default=float)  # numpy's numbers
            line = b""
            try:
                with suppress(BrokenPipeError, ValueError):  # it has ended, or was stopped
                    requests.write(f"{request}\n".encode())
                    requests.flush()
                    line = answers.readline()
            finally:
                if not line:  # After Ctrl-C, the next call must not get this one's answer.
                    self._stop()
            if not line:
                raise ChildProcessError("the process that writes to it has ended")
            result, error = json.loads(line)
        if error:
            raise RegistryError(**error)
        return result


_started: list[_Writer] = []


def start_writer() -> None:
    """For every embedded registry that this process opens from now on."""
    _started.append(_Writer())


def embedded_store(database: Path) -> EmbeddedStore:
    return _HandingOver(database, _started[0]) if _started else EmbeddedStore(database)


class _HandingOver(EmbeddedStore):
    def __init__(self, database: Path, writer: _Writer) -> None:
        super().__init__(database)
        for method in _HANDED_OVER.split():
            setattr(self, method, partial(writer.call, self, method))

    def prepare(self) -> None:
        """The writer is importing MLflow already."""


def _serve() -> None:
    """A line of JSON in, and a line out, until the command ends."""
    gc.disable()  # imports make many objects and no garbage
    answers, sys.stdout = sys.stdout, sys.stderr
    internals.import_less()
    with suppress(Exception), importing_mlflow():  # if it fails, so does the write, which reports
        internals.import_client(for_database=True)
    gc.freeze()
    gc.enable()
    opened = cache(EmbeddedStore)
    with suppress(BrokenPipeError):
        for line in sys.stdin:
            if not line.endswith("\n"):  # the command was killed as it wrote
                break
            database, method, *arguments = json.loads(line)
            try:
                answer = [getattr(opened(Path(database)), method)(*arguments), None]
            except RegistryError as error:
                answer = [None, vars(error)]
            print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    _serve()
