import json
from pathlib import Path

import pytest

import pgsgate
from pgsgate.workflows.demo import _prepare
from tests.support import program


def test_the_demo_releases_a_score_refuses_another_stops_a_batch_and_can_start_again(
    run, monkeypatch
):
    program("ssh-keygen")
    monkeypatch.setenv("PGSGATE_REGISTRY", "sqlite:///mine.db")
    result = run("demo", "--json")
    assert result.exit_code == 0, result.stderr
    steps = {step["command"].split(" --")[0]: step for step in json.loads(result.stdout)["steps"]}
    assert steps["pgsgate promote demo-score/2"]["exit_code"] == 0
    assert steps["pgsgate promote demo-score/4"]["exit_code"] == 1
    assert [path.name for path in Path().iterdir()] == ["pgsgate-demo"]
    made = {path.name for path in Path("pgsgate-demo").iterdir()}
    assert made >= {"sound.html", "spoiled.html", "results.tsv", "bad-batch.html", "demo.panel"}
    assert "bad-results.tsv" not in made
    assert "<title>RELEASED" in Path("pgsgate-demo/sound.html").read_text()
    with monkeypatch.context() as inside:
        inside.delenv("PGSGATE_REGISTRY")
        inside.setenv("PGSGATE_PROJECT", "pgsgate-demo")
        checks = pgsgate.show("demo-score/4").verdict.to_frame("checks")
    assert "parts" in checks.query("status == 'fail'")["check"].tolist()

    Path("pgsgate-demo/notes.txt").touch()
    _prepare(Path("pgsgate-demo").absolute())
    assert {path.name for path in Path("pgsgate-demo").iterdir()} == {".pgsgate-demo", "notes.txt"}


def test_the_demo_leaves_other_peoples_folders_alone():
    program("ssh-keygen")
    Path("sound.txt").write_text("mine")
    with pytest.raises(pgsgate.InputError, match="did not make"):
        pgsgate.demo(".")
    assert Path("sound.txt").read_text() == "mine"
