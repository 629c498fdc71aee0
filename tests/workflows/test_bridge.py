"""`bridge` and `predict --record`, with a released model and real registries."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient

import pgsgate
from pgsgate.simulate.cohort import draw_cohort
from tests.pages import follow


@pytest.fixture(scope="module")
def released(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        pgsgate.register(study.sound, name="t2d")
        pgsgate.validate("t2d/1", cohort=study.cohort, recalibrate=True)
        pgsgate.add_reviewer("reviewer", f"{study.key}.pub")
        pgsgate.approve("t2d/2", key=study.key)
        pgsgate.promote("t2d/2")
    return folder


@pytest.fixture
def people(released, study, tmp_path):
    shutil.copytree(released, tmp_path, dirs_exist_ok=True)
    return draw_cohort(study.world, 600, missing=0, seed=8)


def platform(people, name, rows=(), calls=lambda packed: packed):
    """Its cohort file, with other calls at some variants."""
    packed = people.packed.copy()
    packed[list(rows)] = calls(packed[list(rows)])
    written = replace(people, packed=packed).write(Path(name), name)
    text = written.read_text().replace('"genotypes.bed', f'"{name}/genotypes.bed')
    for file in ("phenotypes.tsv", "simulated.chain"):
        text = text.replace(f'"{file}', f'"{name}/{file}')
    Path(f"{name}.toml").write_text(text)
    return f"{name}.toml"


def swapped(packed):
    """In a .bed, the homozygotes are 00 and 11."""
    same = ~(packed ^ packed >> 1) & 0b01010101
    return packed ^ same * 3


def test_a_platform_with_swapped_alleles_fails_and_its_rows_are_named(people, study, run):
    heaviest = np.argsort(-np.abs(study.world.effects))[:4]
    array, other = platform(people, "array"), platform(people, "other", heaviest, swapped)
    done = run("bridge", "t2d/2", "--reference", array, "--candidate", other, "--json")
    found = json.loads(done.stdout)["bridge"]
    assert done.exit_code == 1
    assert {row["variant"].split()[0] for row in found["rows"]} == set(
        study.world.variants["rsid"][heaviest]
    )
    assert {row["cause"] for row in found["rows"]} == {"the alleles have changed places"}

    old, new = (
        pgsgate.score(
            "t2d/2",
            f"{name}/genotypes.bed",
            genotypes_build="GRCh37",
            chain="array/simulated.chain",
        ).scores.iloc[:, 1]
        for name in ("array", "other")
    )
    both = pd.DataFrame({"old": old, "new": new})[people.people["ancestry"] == "EUR"]
    eur = found["groups"]["EUR"]
    assert eur["correlation"]["value"] == pytest.approx(both.corr().iloc[0, 1])
    assert eur["shift"]["value"] == pytest.approx(
        both.diff(axis=1)["new"].mean() / both["old"].std()
    )
    assert "other against array" in pgsgate.write_report("t2d/2").text
    assert not any(sample in done.stdout for sample in people.people["sample_id"])
    with pytest.raises(pgsgate.Refused, match="reference cohort would get no results"):
        pgsgate.bridge(
            "t2d/2", reference=other, candidate=platform(people, "copy", heaviest, swapped)
        )


def test_a_policy_can_require_a_bridge(people, run):
    Path("pgsgate.toml").write_text('[bridge]\nrequired = ["genomes"]')
    assert [check.check for check in pgsgate.show("t2d/2").verdict.blocking] == ["bridge"]
    array = platform(people, "array")
    with pytest.raises(pgsgate.InputError, match="file in common"):
        pgsgate.bridge("t2d/2", reference=array, candidate=array)
    platform(people, "genomes")
    follow("monitoring.md", run)
    assert pgsgate.show("t2d/2").verdict.passed
    assert "genomes" in pgsgate.predict("t2d/2", cohort="genomes.toml").batch.held_against
    assert pgsgate.verify().ok


def test_recorded_batches_are_charted_and_a_drift_is_flagged(people, study):
    everybody = draw_cohort(study.world, 1200, seed=9)
    file = everybody.write(Path("lab"), "lab")
    table = everybody.people
    z = table.groupby("ancestry")["true_score"].transform(lambda s: (s - s.mean()) / s.std())
    # The lowest scores are never referred, which no one batch of a hundred could show.
    referred = table["sample_id"][z > -1.2].to_numpy()
    settings = file.read_text()
    for batch in [*np.array_split(referred, 8), np.array_split(referred, 8)[0]]:
        Path("lab/keep.txt").write_text("\n".join(batch))
        file.write_text(f'{settings}\n[people]\nkeep = "keep.txt"\n')
        result = pgsgate.predict("t2d/2", cohort=file, record=True)
    assert any("Mean normalized score has drifted" in drift for drift in result.drifts)
    page = pgsgate.write_report("t2d/2").text
    assert "has drifted" in page and "8. lab" in page and "9. lab" not in page
    client = MlflowClient(f"sqlite:///{Path('.pgsgate/mlflow.db').absolute()}")
    newest = pgsgate.history("t2d").entries[-1].run
    assert len(client.get_metric_history(newest, "batch/score_mean")) == 8
    with pytest.raises(pgsgate.Refused):
        pgsgate.predict("t2d/2", cohort=file, record=True, controls={batch[0]: 99})
    Path("lab/keep.txt").write_text(batch[0])
    pgsgate.predict("t2d/2", cohort=file, record=True)
    assert pgsgate.history("t2d").entries[-1].summary == "under 5 people: passed"
    assert "stopped by controls" in pgsgate.write_report("t2d/2").text
    assert pgsgate.verify().ok


def imputed(people, name):
    """Its cohort file, with dosages that are true to an r² of 0.92."""
    counts, variants = people.counts(), people.world.variants
    mean = counts.mean(axis=1, keepdims=True)
    known = np.random.default_rng(len(people.people)).random(counts.shape) < 0.92
    cells = np.where(known, counts, mean).round(2).astype(str)
    head = ["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *people.people["sample_id"]]
    lines = ["##fileformat=VCFv4.2", "\t".join(head)]
    for v, row in zip(variants.itertuples(), cells, strict=True):
        lines.append(
            "\t".join([f"{v.chrom}\t{v.position}\t.\t{v.ref}\t{v.alt}\t.\t.\t.\tDS", *row])
        )
    Path(f"{name}.vcf").write_text("\n".join(lines) + "\n")
    file = Path(platform(people, name))
    file.write_text(file.read_text().replace(f"{name}/genotypes.bed", f"{name}.vcf"))
    return file


def test_a_bridge_is_the_way_to_accept_a_platform_that_differs(people, study):
    later = imputed(draw_cohort(study.world, 200, missing=0, seed=10), "later")
    with pytest.raises(pgsgate.Refused, match="imputed"):
        pgsgate.predict("t2d/2", cohort=later)
    array = platform(people, "array")
    assert pgsgate.bridge("t2d/2", reference=array, candidate=imputed(people, "dosages")).passed
    assert pgsgate.predict("t2d/2", cohort=later).results["odds_ratio"].notna().mean() > 0.95
    assert pgsgate.predict("t2d/2", cohort=array).results["odds_ratio"].notna().mean() > 0.95


def test_a_large_bridge_compares_everybody_and_profiles_a_sample(people, monkeypatch):
    for limit in ("_SAMPLED", "_SAMPLED_IN_GROUP"):
        monkeypatch.setattr(f"pgsgate.prediction.apply.{limit}", 110)
    array, other = platform(people, "array"), platform(people, "other")
    found = pgsgate.bridge("t2d/2", reference=array, candidate=other).bridge
    assert found.groups["EUR"].people > 250
    assert max(each.effective_size for each in found.profiles[0].subgroups) < 110
