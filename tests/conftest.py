import gc
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from pgsgate.cli import main
from tests.support import require

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # for the tests that call MLflow themselves

# Imports make many objects and no garbage, and each full collection would sift them all.
gc.set_threshold(1_000_000)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on every test's name, and gzip's bytes hold the time."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share fixtures and compiled kernels, so they go to one worker."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


def pytest_sessionfinish():
    gc.collect()  # so that a file left open is still reported
    gc.freeze()  # pytest and Python would make several more collections as they end


@pytest.fixture(scope="session")
def shared():
    """The public data and reference values, which are not ours to ship."""
    default = Path(__file__).resolve().parents[2] / "shared"
    folder = Path(os.environ.get("PGSGATE_TEST_DATA", default))
    require((folder / "data").is_dir(), f"the test data in {folder}")
    return folder


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """Each test runs in its own empty folder, away from the user's registry and cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PGSGATE_CACHE", str(tmp_path / ".cache"))
    for name in ("PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def run():
    """Run the command in this process. A traceback fails the test."""

    def invoke(*args, **options):
        return CliRunner().invoke(main, [str(a) for a in args], catch_exceptions=False, **options)

    return invoke
