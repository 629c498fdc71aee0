"""Real places for a registry: a SQLite file, and MLflow servers on loopback."""

import gc
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sqlalchemy

from pgsgate.registry.mlflow.environment import SETTINGS
from pgsgate.registry.mlflow.internals import empty_database
from tests.pages import free_port
from tests.support import program, require

# Tests call MLflow themselves, and start its servers.
os.environ |= SETTINGS | {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2"}
import mlflow

# Before each request, MLflow's client would search the whole path for these, several times.
sys.modules |= dict.fromkeys(["dbruntime.databricks_repl_context", "pyspark", "pyspark.sql"])

PASSWORD = "pg-pa55word"
# Parents before children.
TABLES = (
    *("experiments", "experiment_tags", "runs", "params", "tags", "metrics", "latest_metrics"),
    *("registered_models", "model_versions", "model_version_tags", "registered_model_aliases"),
    "registered_model_tags",
)


@dataclass
class Place:
    database: str
    artifacts: Path
    url: str | None = None
    pid: int | None = None

    @property
    def client(self):
        uri = self.url or self.database
        # MLflow remembers a run's folder by its ID, which copies of one project share.
        mlflow.tracking._tracking_service.utils._artifact_repos_cache.clear()
        return mlflow.MlflowClient(uri, uri)

    @property
    def worker(self):
        """The process that answers requests."""
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()[0])

    @cached_property
    def _engine(self):
        return sqlalchemy.create_engine(self.database, poolclass=sqlalchemy.NullPool)

    @contextmanager
    def _transaction(self):
        with self._engine.begin() as connection:
            yield connection

    def sql(self, statement, **values):
        with self._transaction() as connection:
            connection.execute(sqlalchemy.text(statement), values)

    def save(self):
        with self._transaction() as connection:
            rows = {
                table: connection.exec_driver_sql(f"SELECT * FROM {table}").mappings().all()
                for table in TABLES
            }
        return rows, files_in(self.artifacts)

    def restore(self, saved):
        rows, files = saved
        with self._transaction() as connection:
            for table in reversed(TABLES):
                connection.exec_driver_sql(f"DELETE FROM {table}")
            for table in filter(rows.get, TABLES):
                columns = map(sqlalchemy.column, rows[table][0])
                insert = sqlalchemy.table(table, *columns).insert()
                connection.execute(insert, [dict(row) for row in rows[table]])
        replace_files(self.artifacts, files)


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def replace_files(folder, files):
    for path in folder.glob("*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


@contextmanager
def running(command, arguments, folder, url, output=os.devnull, **variables):
    """A command that serves `url`. It runs in a fork, which is spared the import of MLflow."""
    if (pid := os.fork()) == 0:
        try:
            gc.freeze()  # or collections would copy every page that it shares with its parent
            os.chdir(folder)
            for name in [name for name in os.environ if name.startswith(("PGSGATE", "PYTEST"))]:
                del os.environ[name]
            os.environ |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **variables}
            sys.stdout = sys.stderr = Path(output).open("w", buffering=1)  # noqa: SIM115
            for descriptor in (1, 2):
                os.dup2(sys.stdout.fileno(), descriptor)
            command([str(argument) for argument in arguments])
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    while not is_up(url):
        assert os.waitpid(pid, os.WNOHANG) == (0, 0), "the server has ended"
        time.sleep(0.1)
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGTERM)
        os.waitpid(pid, 0)


def self_signed_certificate():
    """chain.pem and key.pem, for localhost."""
    certify = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out chain.pem -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([program("openssl"), *certify.split(), *names], check=True, capture_output=True)
    return Path("chain.pem").absolute(), Path("key.pem").absolute()


def is_up(url):
    try:
        urllib.request.urlopen(f"{url}/health", timeout=60).close()
    except OSError:
        return False
    return True


@contextmanager
def mlflow_server(folder, database):
    """MLflow's own command, as a team that has never heard of `pgsgate serve` would run it."""
    from mlflow.cli import cli

    port, artifacts = free_port(), folder / "artifacts"
    url = f"http://127.0.0.1:{port}"
    if database.startswith("sqlite"):  # spares it the migrations
        Path(sqlalchemy.make_url(database).database).write_bytes(
            empty_database("mlflow-artifacts:/")
        )
    arguments = ["server", "--host", "127.0.0.1", "--port", port, "--workers", 1]
    arguments += ["--backend-store-uri", database, "--artifacts-destination", artifacts]
    with running(cli, arguments, folder, url) as pid:
        yield Place(database, artifacts, url, pid)


@contextmanager
def postgres():
    """Yields a function that makes a database and returns its URL."""
    found = [*map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    require(found[0], "PostgreSQL")
    programs, port = Path(found[0]).parent, free_port()
    # PostgreSQL will not run as root.
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            os.chown(folder, user, -1)

        def url(name):
            return f"postgresql+psycopg2://registry:{PASSWORD}@127.0.0.1:{port}/{name}"

        def create(name):
            options = {"isolation_level": "AUTOCOMMIT", "poolclass": sqlalchemy.NullPool}
            with sqlalchemy.create_engine(url("postgres"), **options).connect() as connection:
                connection.exec_driver_sql(f"CREATE DATABASE {name}")
            return url(name)

        as_user = {"cwd": folder, "user": user, "stdout": subprocess.DEVNULL}
        login = ["-U", "registry", "-A", "md5", "--pwfile", "password"]
        subprocess.run([programs / "initdb", "data", *login, "--no-sync"], check=True, **as_user)
        # A child, not a daemon, so that it ends with an interrupted test run.
        address = ["-h", "127.0.0.1", "-p", str(port)]
        command = [programs / "postgres", "-D", "data", *address, "-k", "", "-F"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **as_user) as server:
            try:
                while subprocess.run([programs / "pg_isready", *address], **as_user).returncode:
                    assert server.poll() is None, "PostgreSQL has ended"
                    time.sleep(0.1)
                yield create
            finally:
                server.send_signal(signal.SIGQUIT)
