"""One model, trained with the default settings and its own PCs, from training to a result."""

import contextlib
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgsgate
from pgsgate.prediction.profile.foreign_groups import DO_NOT_RUN_ALONE
from pgsgate.prediction.profile.screening import LACKS_VARIANCE
from pgsgate.prediction.profile.stored import calibration_profiles
from pgsgate.registry.location import open_registry
from pgsgate.registry.mlflow.environment import importing_mlflow
from pgsgate.simulate.cohort import SimulatedCohort, draw_cohort
from pgsgate.stats.auroc import auroc
from tests.support import program
from tests.training.helpers import NO_PCS, NO_SEX, TARGET, rewritten, write_bed

FIGURES = ["score", "absolute_risk", "odds_ratio", "percentile", "crossing_chance"]


@dataclass
class Project:
    folder: Path
    printed: str
    trained_on: Path
    fresh: SimulatedCohort
    fresh_file: Path
    first: object  # the prediction for the fresh cohort, before any validation


@pytest.fixture(scope="module")
def _trained(tmp_path_factory, empty_project, world, run):
    folder = shutil.copytree(empty_project, tmp_path_factory.mktemp("project"), dirs_exist_ok=True)
    cohorts = [draw_cohort(world, 24_000, prevalence=0.3, seed=seed) for seed in (0, 1)]
    files = [cohort.write(folder / name, name) for cohort, name in zip(cohorts, "ab", strict=True)]
    without_pcs = rewritten(files[0], "no-pcs.toml", NO_PCS, TARGET)
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        for name in ("PGSGATE_REGISTRY", "MLFLOW_TRACKING_URI"):
            patch.delenv(name, raising=False)
        done = run("train", "--cohort", without_pcs, "--name", "m", "--used-ids", "used.txt")
        assert done.exit_code == 0, done.output
        first = pgsgate.predict("m/1", unreleased=True, cohort=files[1])
    return Project(folder, done.stdout, files[0], cohorts[1], files[1], first)


@pytest.fixture(scope="module")
def mlflow():
    with importing_mlflow():
        import mlflow
    return mlflow


@pytest.fixture
def project(_trained, _isolated, monkeypatch):
    monkeypatch.chdir(_trained.folder)
    return _trained


def test_it_keeps_most_of_the_true_models_auroc_in_new_people(project):
    people = project.fresh.people.assign(score=project.first.results["score"].to_numpy())
    people = people[people["ancestry"] == "EUR"].dropna()
    ours, true = (auroc(people["outcome"], people[name]).value for name in ("score", "true_score"))
    assert ours - 0.5 >= 0.9 * (true - 0.5)


def test_the_version_holds_all_that_a_result_needs_and_nobodys_id(project):
    model = open_registry().load("m/1").model
    fitted = model.spec.components[0].recalibration
    assert (fitted.pc_source, fitted.pc_count, fitted.target_age) == ("loadings", 5, 65)
    assert set(model.tables) == {"pc_loadings", "profiles", "sentinels"}
    (profile,) = calibration_profiles(model)
    # A normal's top hundredth has a mean of 2.7 standard errors, and 2 are taken off.
    error = len(model.tables["pc_loadings"]) ** -0.5
    assert all(0 < each.off_axes < 2 * error for each in profile.subgroups)
    assert all(table.rows["frequency"].between(0, 1).all() for table in model.weights.values())
    claim = model.spec.claims[0]
    assert claim.population == "EUR" and f"{claim.value:.2f}" in project.printed
    for file in Path(".pgsgate").rglob("*"):
        assert file.is_dir() or not re.search(rb"S0-\d+", file.read_bytes())
    assert not re.search(r"S0-\d", project.printed)


def test_each_candidate_is_an_mlflow_run(project, mlflow):
    client = mlflow.MlflowClient(f"sqlite:///{project.folder}/.pgsgate/mlflow.db")
    runs = client.search_runs([found.experiment_id for found in client.search_experiments()])
    candidates = [run.data for run in runs if "p_value" in run.data.params]
    assert (
        len({(run.params["p_value"], run.params["distance_kb"]) for run in candidates}) == 21
        and len(candidates) == 22
    )
    (winner,) = (run for run in candidates if "EUR" in run.params.get("selected_for", ""))
    assert winner.params["registered_as"] == "m/1"
    best = max(run.metrics["validation_auroc.EUR"] for run in candidates)
    assert "True" in (winner.params["joint"], winner.params["genome_wide"])
    assert winner.metrics["validation_auroc.EUR"] == pytest.approx(best, abs=0.01)


def write_person(path, world, counts):
    """Without their missing calls, which such files often leave out."""
    called = world.variants.assign(copies=counts).dropna().astype({"copies": int})
    if path.suffix == ".vcf":
        calls = ["0/0", "0/1", "1/1"]
        lines = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT me"]
        lines += [
            f"{v.chrom} {v.position} . {v.ref} {v.alt} . . . GT {calls[v.copies]}"
            for v in called.itertuples()
        ]
        path.write_text("\n".join(lines).replace(" ", "\t") + "\n")
    else:
        lines = ["# rsid\tchromosome\tposition\tgenotype"]
        lines += [
            f"{v.rsid}\t{v.chrom}\t{v.position}\t{v.ref * (2 - v.copies)}{v.alt * v.copies}"
            for v in called.itertuples()
            if len(v.alt) == 1
        ]
        path.write_text("\r\n".join(lines) + "\r\n")
    return path


def test_one_persons_result_is_the_same_alone_in_a_cohort_and_through_pyfunc(
    project, mlflow, world, run, tmp_path, monkeypatch
):
    monkeypatch.setenv("PGSGATE_UNRELEASED", "1")
    counts, people, together = (
        project.fresh.counts()[:, :300],
        project.fresh.people[:300],
        project.first.results,
    )
    frame = pd.DataFrame(counts.T, columns=world.variants["rsid"]).join(people[["sex", "ancestry"]])
    (folder,) = (file.parent for file in Path(".pgsgate").rglob("MLmodel"))
    with pytest.warns(UserWarning) as warned:
        served = mlflow.pyfunc.load_model(str(folder)).predict(frame)
    assert [str(one.message) for one in warned][:3] == list(project.first.notes[:3])
    assert_allclose(served[FIGURES], together[FIGURES][:300], rtol=1e-5, atol=1e-7)
    assert list(served["result"]) == list(together["result"][:300])

    row = int(served["crossing_chance"].argmax())
    expected, person = together.iloc[row], people.iloc[row]
    options = [
        "--genotypes-build",
        "hg19",
        "--sex",
        person["sex"],
        "--ancestry",
        person["ancestry"].lower(),
    ]
    options += ["--genotypes", write_person(tmp_path / "me.vcf", world, counts[:, row])]
    alone = json.loads(run("predict", "m/1", "--unreleased", *options, "--json").stdout)["person"]
    assert_allclose([alone[name] for name in FIGURES], expected[FIGURES].astype(float), rtol=1e-6)
    assert (alone["result"], alone["uncertain"]) == (expected["result"], True)
    printed = run("predict", "m/1", "--unreleased", *options).stdout
    assert f"Absolute risk at age 65: {expected['absolute_risk']:.0%}\n" in printed
    assert f"Result: {expected['result']} (uncertain)" in printed


def test_a_consumer_file_gives_the_result_of_the_same_calls_in_a_vcf(project, world, tmp_path):
    # Only heterozygous calls show a download's strand, and a palindromic row needs five of them.
    in_model = world.variants["rsid"].isin(
        open_registry().load("m/1").model.weights["all"].rows["rsid"]
    )
    counts = project.fresh.counts()[:, project.fresh.people["ancestry"] == "EUR"][:, :20]
    counts = counts[:, (counts[in_model] == 1).sum(axis=0).argmax()]
    counts = np.where(world.variants["alt"].str.len() == 1, counts, np.nan)
    options = {"genotypes_build": "GRCh37", "sex": "female", "ancestry": "EUR"}
    chip, vcf = (
        pgsgate.predict(
            "m/1",
            unreleased=True,
            genotypes=write_person(tmp_path / name, world, counts),
            **options,
        )
        for name in ("genome.txt", "me.vcf")
    )
    assert chip.person.result in ("typical", "increased")
    assert_allclose(chip.results[FIGURES], vcf.results[FIGURES], rtol=1e-6)

    counts[100:] = np.nan
    sparse = write_person(tmp_path / "sparse.vcf", world, counts)
    found = pgsgate.predict("m/1", unreleased=True, genotypes=sparse, **options)
    assert (found.person.result, found.person.absolute_risk) == ("no result", None)
    assert any("of the model's variants" in note for note in found.notes)


def test_everyone_listed_gets_a_row_without_outcomes_or_ages(project, world, run, tmp_path):
    people = project.fresh.people[:40]
    write_bed(tmp_path / "g", project.fresh.counts()[:, :40], world.variants, people["sample_id"])
    table = people[["sample_id", "sex", "ancestry"]].assign(age="")
    table.loc[3, "sex"] = ""
    table.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "gone.txt").write_text(people["sample_id"][39])
    (tmp_path / "c.toml").write_text(
        'name = "c"\n[genotypes]\nfiles = "g.bed"\nbuild = "GRCh37"\n'
        '[people]\nwithdrawn = "gone.txt"\n'
        '[phenotypes]\nfile = "people.csv"\nsex = "sex"\nage = "age"\nancestry = "ancestry"\n'
    )
    command = ["predict", "m/1", "--unreleased", "--cohort", tmp_path / "c.toml", "-o"]
    done = run(*command, tmp_path / "out.tsv", "--target-age", 45)
    found = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    assert list(found)[:6] == [
        "sample_id",
        "score",
        "absolute_risk",
        "odds_ratio",
        "result",
        "uncertain",
    ]
    assert list(found["sample_id"]) == list(people["sample_id"][:39])
    assert list(found.index[found["no_result_reason"] == "sex not given"]) == [3]
    assert "sex not given" in done.stderr
    at_65 = project.first.results[:39].reset_index().drop(3)
    assert_allclose(found["odds_ratio"].drop(3), at_65["odds_ratio"], rtol=1e-6)
    assert (found["absolute_risk"].drop(3) < at_65["absolute_risk"]).all()
    assert "would be overwritten" in run(*command, tmp_path / "g.fam").stderr


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("--cohort b/no-sex.toml -o out.tsv", 1, "needs each person's sex"),
        ("--cohort b/cohort.toml -o out.tsv --target-age 90", 2, "from 40 to 70"),
        ("--cohort b/cohort.toml -o out.tsv --sex F", 2, "for one person"),
        ("--cohort b/cohort.toml", 2, "Give -o FILE"),
        ("--genotypes b/genotypes.bed --sex F", 2, "build is not given"),
        ("--genotypes b/genotypes.bed --genotypes-build 37 --sex F", 2, "holds 24,000 people"),
        ("", 2, "nobody"),
    ],
)
def test_predict_refuses(project, run, options, code, message):
    rewritten(project.fresh_file, "no-sex.toml", NO_SEX)
    done = run("predict", "m/1", "--unreleased", *options.split())
    assert done.exit_code == code and message in done.stderr
    assert not Path("out.tsv").exists()


def test_it_is_calibrated_in_a_fresh_cohort_and_says_what_is_not_yet_proven(project, tmp_path):
    notes = " ".join(project.first.notes)
    assert "not in production" in notes and "level of the absolute risks is unvalidated" in notes
    assert (
        "not validated for this ancestry: African (AFR), European (EUR), South Asian (SAS)" in notes
    )

    target = rewritten(project.fresh_file, "target.toml", TARGET)
    validation = pgsgate.validate("m/1", cohort=target)
    groups = validation.evidence.evaluation.strata["ancestry"]
    for group in ("EUR", "AFR"):
        assert 0.9 <= groups[group].calibration.observed_over_expected.value <= 1.1
    # The slope for SAS was fitted to a few hundred people, and these thousand cannot confirm it.
    verdict = validation.verdict
    assert (verdict.covers, verdict.not_validated) == (("AFR", "EUR"), ("SAS",))
    assert [c.check for c in verdict.checks if c.status == "inconclusive"] == ["calibration-slope"]
    key = tmp_path / "key"
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    pgsgate.add_reviewer("reviewer", f"{key}.pub")
    pgsgate.approve("m/1", key=key)
    pgsgate.promote("m/1")
    table = pd.read_csv("b/phenotypes.tsv", sep="\t")
    table.loc[:999, "ancestry"] = "OCE"  # whatever their genotypes
    table.to_csv("b/relabelled.tsv", sep="\t", index=False)
    relabelled = rewritten(
        project.fresh_file, "relabelled.toml", ("phenotypes.tsv", "relabelled.tsv")
    )
    released = pgsgate.predict("m@production", cohort=relabelled)
    assert all(note.startswith(("No result", DO_NOT_RUN_ALONE)) for note in released.notes)
    reasons = released.results["no_result_reason"].fillna("")
    outside = reasons == "the release covers only African (AFR), European (EUR)"
    called = ~reasons.isin([LACKS_VARIANCE, "too many missing calls"]).to_numpy()
    labels = table.set_index("sample_id")["ancestry"][reasons.index]
    uncovered = labels.isin(["SAS", "OCE"]).to_numpy()
    assert np.array_equal(outside, uncovered & called)
    validated = released.results["ancestry_validated"]
    assert not validated[uncovered].any() and validated[~uncovered].mean() > 0.99

    # The people it was trained on, less a few, under another name and with their PCs.
    Path("a/few.txt").write_text("".join(f"S0-{n}\n" for n in range(50)))
    fewer = ("[phenotypes]", '[people]\nexclude = "few.txt"\n[phenotypes]')
    again = pgsgate.validate(
        "m/1", cohort=rewritten(project.trained_on, "x.toml", ('"a"', '"x"'), fewer)
    )
    assert ("independence", "fail") in {(c.check, c.status) for c in again.verdict.checks}
    assert set(Path("used.txt").read_text().split()) <= {f"S0-{n}" for n in range(24_000)}
