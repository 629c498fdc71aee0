"""The second process, which makes a command's writes to an embedded registry."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pgsgate
from pgsgate.registry.location import open_registry
from pgsgate.registry.mlflow import writer
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog

COMMAND = """
import sys
from pgsgate.cli import main
main(standalone_mode=False)
assert "mlflow" not in sys.modules
"""


@pytest.fixture
def process(monkeypatch):
    """The writer of every registry that the test opens."""
    monkeypatch.setattr(writer, "_started", [])
    writer.start_writer()
    yield writer._started[0]._process
    writer._started[0]._stop()


def test_a_command_makes_a_new_registry_without_importing_mlflow_or_the_projects_files():
    write_catalog(make_world(50).weights("GRCh38"), "w.txt")
    Path("sqlalchemy.py").write_text("raise SystemExit")
    words = ["register", "w.txt", "--name", "m", "--json"]
    done = subprocess.run([sys.executable, "-Pc", COMMAND, *words], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    assert json.loads(done.stdout)["digest"] == open_registry().load("m/1").digest
    assert pgsgate.verify().ok


def test_values_and_errors_cross_whole_and_a_writer_that_has_ended_is_an_error(place, process):
    store = open_registry().store
    metrics = {"count": np.int64(3), "share": np.float32(0.5), "unknown": np.nan}
    run, _ = store.create_run("é\n", user="u", parameters={"path": Path("é")}, metrics=metrics)
    stored = place.client.get_run(run)
    assert (stored.info.run_name, stored.data.params) == ("é\n", {"path": "é"})
    np.testing.assert_equal(stored.data.metrics, metrics)
    assert not store.append(1, "taken")
    with pytest.raises(pgsgate.RegistryError, match=r"Cannot use the registry at .*99") as raised:
        store.set_alias("m", 99)
    assert raised.value.code == "RESOURCE_DOES_NOT_EXIST"

    process.stdin.close()  # as when the command is killed
    assert process.wait() == 0
    with pytest.raises(pgsgate.RegistryError, match="the process that writes to it has ended"):
        pgsgate.retire("m", reason="wrong")
    assert pgsgate.verify().production == {"m": 1}
