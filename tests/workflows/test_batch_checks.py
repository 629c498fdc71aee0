"""The profile from `validate` to a deployed copy, and from `calibrate` on real people."""

import json
import subprocess

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.prediction.batch import BadBatch
from pgsgate.prediction.profile.foreign_groups import FOREIGN
from pgsgate.prediction.profile.samples import UNLIKE
from pgsgate.registry.location import open_registry
from tests.prediction.populations import MODEL, PALINDROMIC, TABLE, WEIGHTS, draw
from tests.support import program
from tests.training.conftest import empty_project, registry
from tests.training.helpers import ids, write_bed

__all__ = ["empty_project", "registry"]
pytestmark = [pytest.mark.usefixtures("registry"), pytest.mark.filterwarnings("ignore")]


def cohort_file(folder, counts, **columns):
    folder.mkdir()
    write_bed(
        folder / "g",
        counts.T,
        TABLE.rows.rename(columns={"effect_allele": "alt", "other_allele": "ref"}),
    )
    pd.DataFrame({"ancestry": "A", **columns}, ids(len(counts))).to_csv(folder / "p.csv")
    keys = "".join(f'{name} = "{name}"\n' for name in ("ancestry", *columns))
    genotypes = '[genotypes]\nfiles = "g.bed"\nbuild = "GRCh37"\n'
    text = f'name = "{folder.name}"\n{genotypes}[phenotypes]\nfile = "p.csv"\n{keys}'
    (folder / "c.toml").write_text(text)
    return folder / "c.toml"


def test_a_release_stops_a_bad_batch_wherever_it_is_used(run, tmp_path, monkeypatch):
    counts, key = draw("A" * 4000, 7), tmp_path / "key"
    log_odds = (
        counts @ WEIGHTS - (counts @ WEIGHTS).mean() + np.random.default_rng(0).logistic(size=4000)
    )
    open_registry().add_version("m", MODEL)
    validation = cohort_file(tmp_path / "biobank", counts, outcome=(log_odds > 1).astype(int))
    assert not pgsgate.validate("m/1", cohort=validation).verdict.blocking
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    pgsgate.add_reviewer("reviewer", f"{key}.pub")
    pgsgate.approve("m/1", key=key)
    pgsgate.promote("m/1")

    sound = draw("A" * 90 + "C" * 6)
    spoiled = np.where(PALINDROMIC, 2 - sound, sound)
    command = ["predict", "m@production", "-o", "out.tsv", "--report", "batch.html", "--cohort"]
    done = run(*command, cohort_file(tmp_path / "bad", spoiled))
    assert (
        done.exit_code == 1 and "palindromic SNPs" in done.stderr and "rs0 (line 1)" in done.stderr
    )
    assert (
        not (tmp_path / "out.tsv").exists() and "STOPPED" in (tmp_path / "batch.html").read_text()
    )
    command += [cohort_file(tmp_path / "good", sound), "--control", f"p5={sound[5] @ WEIGHTS}"]
    assert "96 people, 90 with a result, 6 with no result" in run(*command).stdout
    page = (tmp_path / "batch.html").read_text()
    assert "PASSED" in page and page.count("<figure>") == 3
    summary = json.loads(run(*command, "--json").stdout)["batch"]
    assert summary["no_results"] == {UNLIKE: 6} and summary["held_against"] == ["biobank"]

    # A bridge adds a platform, and no ancestry that its people happen to have.
    for name, groups, profiles in (("some", "A" * 130 + "C" * 110, 1), ("all", "C" * 110, 0)):
        old, new = (cohort_file(tmp_path / f"{name}-{n}", draw(groups, 3)) for n in (1, 2))
        bridged = pgsgate.bridge("m@production", reference=old, candidate=new)
        assert bridged.passed and len(bridged.bridge.profiles) == profiles
    assert "96 people, 90 with a result, 6 with no result" in run(*command).stdout

    pgsgate.export("m@production", output=tmp_path / "copy", format="model")
    monkeypatch.chdir(tmp_path / "good")
    monkeypatch.setattr("pgsgate.registry.copies.open_registry", None)  # the copy must suffice
    monkeypatch.setattr("pgsgate.registry.trust.project.Project.lock", lambda _: None)
    deployed = mlflow.pyfunc.load_model(str(tmp_path / "copy"))
    frames = [
        pd.DataFrame(g, columns=TABLE.rows["rsid"]).copy().assign(ancestry="A")
        for g in (sound, spoiled)
    ]
    assert list(deployed.predict(frames[0])["no_result_reason"].dropna()) == [UNLIKE] * 6
    with pytest.raises(BadBatch, match="other strand"):
        deployed.predict(frames[1])


def test_a_score_calibrated_on_europeans_refuses_other_continents(shared):
    data = shared / "data"
    labels = pd.read_csv(data / "genotypes/1kg_labels/ref.psam", sep="\t", index_col=0)
    people = pd.DataFrame({"sex": labels["SEX"].map({1: "male", 2: "female"}), "ancestry": "EUR"})
    people = people.rename_axis("sample_id")
    genotypes = {"files": data / "genotypes/1kg_PGS000586/PGS000586_GRCh38.bgen", "build": "GRCh38"}
    weights = data / "scores/catalog/PGS000586_hmPOS_GRCh38.txt.gz"
    score = pgsgate.score(
        [weights], genotypes=[genotypes["files"]], genotypes_build="GRCh38"
    ).scores
    score = score.set_index("sample_id").iloc[:, 0][people.index]
    people["outcome"] = score / score.std() + np.random.default_rng(0).normal(size=len(score))
    fitted = people.index.isin(people.index[labels["SuperPop"] == "EUR"][:510])

    def cohort(table):
        named = {name: name for name in table}
        return {"name": "1kg", "genotypes": genotypes, "phenotypes": {"file": table, **named}}

    pgsgate.register(weights, name="m")
    pgsgate.calibrate("m/1", cohort=cohort(people[fitted]))
    others = cohort(people[~fitted].drop(columns="outcome"))
    results = pgsgate.predict("m/2", cohort=others, unreleased=True).results
    refused = (results["no_result_reason"] == UNLIKE).groupby(labels["SuperPop"]).mean()
    # Those labelled AFR include African Americans, some of whose ancestry is mostly European.
    assert refused["EAS"] >= 0.99 and refused["AFR"] > 0.97 and refused["EUR"] < 0.02
    # Most South Asians and admixed Americans show only beside each other.
    refused = results["no_result_reason"].isin([UNLIKE, FOREIGN]).groupby(labels["SuperPop"]).mean()
    assert refused[["AFR", "EAS", "SAS"]].min() >= 0.99 and refused["AMR"] > 0.45
    assert refused["EUR"] <= 0.01
