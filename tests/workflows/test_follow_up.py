"""Models that carry rates, judged on follow-up simulated from a known hazard."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.core.errors import InputError, Refused
from pgsgate.registry.location import open_registry
from pgsgate.scoring.allele_counts import variant_names
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog
from tests.external_validation.over_time.lives import (
    AGES,
    MORTALITY,
    follow,
    lives,
    nested,
)
from tests.registry.places import mlflow

FOLLOW_UP = '[phenotypes.follow_up]\nentry = "entry"\nexit = "exit"\nprevalent = "had_it"\n'


def write_rates(folder, log_rr, rng):
    """As a registry would count them: onsets over person-years."""
    onset, _ = lives(rng.choice(log_rr, 1_000_000), rng)
    onsets = np.bincount(onset[onset < 95].astype(int) - 30, minlength=len(AGES))
    years = len(onset) - np.cumsum(onsets) + onsets / 2
    tables = {"true": onsets / years, "high": 1.4 * onsets / years, "mortality": MORTALITY}
    for name, rate in tables.items():
        pd.DataFrame({"age": AGES, "rate": rate}).to_csv(folder / f"{name}.csv", index=False)


@pytest.fixture(scope="module")
def biobank(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("followed"), np.random.default_rng(1)
    world = make_world(60, ancestries={"EUR": 1.0})
    cohort = draw_cohort(world, 16_000)
    settings = "target_population = true\n" + cohort.write(folder).read_text()
    score = cohort.people["true_score"].to_numpy()
    history = (rng.random(len(score)) < 0.15).astype(int)
    write_rates(folder, score - score.mean() + 0.6 * history, rng)
    people = cohort.people.assign(relative=history).join(
        follow(score - score.mean() + 0.6 * history, rng), how="inner"
    )
    people["relative"] = people["relative"].where(rng.random(len(people)) < 0.9)
    people.to_csv(folder / "phenotypes.tsv", sep="\t", index=False)
    nested(people, rng).to_csv(folder / "nested.tsv", sep="\t", index=False)
    timed = settings.replace('"outcome"', '"event"') + FOLLOW_UP
    (folder / "cohort.toml").write_text(settings)
    (folder / "followed.toml").write_text(timed + "[decisions]\ntreatment_rr = 0.7\n")
    (folder / "nested.toml").write_text(
        timed.replace("phenotypes.tsv", "nested.tsv") + 'weight = "weight"'
    )
    (folder / "mix.csv").write_text("relative,weight\n0,0.85\n1,0.15\n")
    write_catalog(world.weights(), folder / "weights.txt")
    mean = 2 * world.weights().rows.eval("frequency * weight").sum()

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("project"))
        patch.delenv("PGSGATE_REGISTRY", raising=False)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        pgsgate.register(folder / "weights.txt", name="m")
        rates = {"mortality": folder / "mortality.csv", "incidence": folder / "true.csv"}
        reference = {"reference_sd": score.std(), "reference_mean": mean}
        factors = {"effects": {"relative": 0.6}, "reference": folder / "mix.csv"}
        pgsgate.calibrate_to_rates(
            "m/1", threshold=0.05, ancestry="EUR", **rates, **reference, **factors
        )
        pgsgate.calibrate_to_rates("m/2", **rates | {"incidence": folder / "high.csv"})
        project = Path.cwd()
    return SimpleNamespace(
        folder=folder,
        project=project,
        cohort=cohort,
        people=people,
        rates=rates,
        options=reference | factors,
    )


@pytest.fixture
def study(biobank):
    shutil.copytree(biobank.project, ".", dirs_exist_ok=True)
    return biobank


def check(result, name):
    (found,) = [check for check in result.verdict.checks if check.check == name]
    return found


@pytest.mark.parametrize("cohort", ["followed", "nested"])
def test_true_rates_pass_and_rates_40_percent_too_high_fail(study, cohort):
    result = pgsgate.validate("m/2", cohort=study.folder / f"{cohort}.toml")
    assert result.passed
    assert result.verdict.risk_level_validated
    low, high = check(result, "observed-expected").interval
    assert 0.85 < low < 1 < high < 1.15
    low, high = check(result, "calibration-slope").interval
    assert low < 1 < high
    assert check(result, "discrimination").message.startswith("Harrell's C")
    assert result.evidence.prospective.weighted == (cohort == "nested")
    assert ("ignore the sampling" in str(result.evidence.prospective.notes)) == (cohort == "nested")

    too_high = pgsgate.validate("m/3", cohort=study.folder / f"{cohort}.toml")
    assert too_high.verdict.status == check(too_high, "observed-expected").status == "fail"
    assert check(too_high, "observed-expected").value == pytest.approx(1 / 1.4, abs=0.06)


def test_evidence_counts_prevalent_cases_and_gives_no_exact_count_over_time(study, run):
    done = run("validate", "m/2", "--cohort", study.folder / "followed.toml", "--full")
    for heading in ("Observed in 10 years", "Net benefit", "Number to treat", "Age at 5%"):
        assert heading in done.stdout
    registry = open_registry()
    (evidence,) = registry.evidence(registry.load("m/2"))
    (step,) = [step for step in evidence.cohort.flow if "prevalent" in step.reason]
    assert step.excluded == study.people["had_it"].sum()
    found = evidence.prospective
    groups = [found.overall, *(g for groups in found.strata.values() for g in groups.values())]
    bands = [band for group in groups for band in (*group.quintiles, *group.extremes)]
    assert len(bands) > 30
    assert all(band.n % 5 == band.cases % 5 == 0 and band.cases >= 10 for band in bands)
    assert [at.threshold for at in evidence.usefulness.stated] == [0.05]
    assert evidence.potential.implied_auroc == pytest.approx(
        found.overall.harrell_c.value, abs=0.025
    )


def test_a_cohort_without_follow_up_cannot_validate_risks_over_time(study):
    result = pgsgate.validate("m/3", cohort=study.folder / "cohort.toml")
    level = check(result, "observed-expected")
    assert (level.status, result.verdict.risk_level_validated) == ("not assessable", False)
    assert "no follow-up" in level.message
    assert result.evidence.evaluation.overall.calibration is None


def test_predict_and_the_mlflow_model_give_the_risks_of_absolute_risk(study, monkeypatch):
    found = pgsgate.predict("m/2", unreleased=True, cohort=study.folder / "cohort.toml").results
    people = study.people.set_index("sample_id").assign(score=found["score"])
    people.to_csv("people.csv")
    options = {"log_rr": "score", "age": "age", "years": 10, **study.rates, **study.options}
    wanted = pgsgate.absolute_risk("people.csv", **options).results.set_index("sample_id")
    whole = found.index[found["missing_share"] == 0]
    assert len(whole) > 5000
    np.testing.assert_allclose(
        found["absolute_risk"][whole], wanted["absolute_risk"][whole], rtol=1e-9
    )

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path.cwd()}/.pgsgate/mlflow.db")
    monkeypatch.setenv("PGSGATE_UNRELEASED", "1")
    loaded = mlflow.pyfunc.load_model("models:/m/2")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    model = loaded.get_raw_model()
    table, world = model.weights["all"], study.cohort.world
    counts = pd.DataFrame(study.cohort.counts().T[:50], columns=world.variants["rsid"])
    counts = counts[variant_names(table)]
    is_alt = (
        table.rows["effect_allele"].to_numpy()
        == world.variants.set_index("rsid")["alt"][counts.columns].to_numpy()
    )
    frame = (counts * np.where(is_alt, 1, -1) + 2 * ~is_alt).join(
        study.people[["age", "relative", "ancestry", "sample_id"]], how="inner"
    )
    served = loaded.predict(frame)["absolute_risk"]
    np.testing.assert_allclose(served, found["absolute_risk"][frame["sample_id"]], rtol=1e-6)

    frame["ancestry"] = np.resize(["eur", "AFR", None], len(frame))
    mixed = loaded.predict(frame)
    assert (mixed["absolute_risk"].notna() == (frame["ancestry"] == "eur")).all()
    assert set(mixed["no_result_reason"].dropna()) == {
        "its risks are only for ancestry European (EUR)"
    }

    late = pgsgate.predict(
        "m/2", unreleased=True, cohort=study.folder / "cohort.toml", years=30
    ).results
    past = late["no_result_reason"] == "the rates cover only age 30 to 95"
    assert past.any()
    assert (people["age"][late.index[past]] > 65).all()


def test_one_person_gives_their_age_and_factors(study, run):
    sites, copies = study.cohort.world.variants, np.nan_to_num(study.cohort.counts()[:, 0])
    calls = np.array(["0/0", "0/1", "1/1"])[copies.astype(int)]
    rows = [
        f"{v.chrom}\t{v.position}\t{v.rsid}\t{v.ref}\t{v.alt}\t.\t.\t.\tGT\t{call}"
        for v, call in zip(sites.itertuples(), calls, strict=True)
    ]
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tme"
    Path("me.vcf").write_text("\n".join([header, *rows, ""]))
    me = {"genotypes": "me.vcf", "genotypes_build": "GRCh37"}
    with pytest.raises(Refused, match="ancestry: its risks are only for EUR"):
        pgsgate.predict("m/2", unreleased=True, age=50, **me)
    assert (
        pgsgate.predict("m/2", unreleased=True, age=50, ancestry="AFR", **me).person.absolute_risk
        is None
    )
    me["ancestry"] = "EUR"
    no, unknown, yes = (
        pgsgate.predict("m/2", unreleased=True, age=50, factors=factors, **me).person.absolute_risk
        for factors in ({"relative": "no"}, {}, {"Relative": 1})
    )
    assert unknown == pytest.approx(0.85 * no + 0.15 * yes)
    command = [
        "predict",
        "m/2",
        "--unreleased",
        "--genotypes",
        "me.vcf",
        "--genotypes-build",
        "GRCh37",
    ]
    command += ["--ancestry", "EUR"]
    assert "needs each person's age" in run(*command).stderr
    assert "Choose from: relative" in run(*command, "--age", 50, "--factor", "relatve=1").stderr
    assert (
        "--factor, column relative:" in run(*command, "--age", 50, "--factor", "relative=7").stderr
    )
    with pytest.raises(InputError, match=r"^Sex must be female or male\. Correct --sex"):
        pgsgate.predict("m/2", unreleased=True, age=50, sex="1", **me)
    assert "over 10 years from age 50" in run(*command, "--age", 50).stdout


def test_moving_a_model_changes_only_its_rates(study, run):
    registry = open_registry()
    here, there = registry.load("m/2"), registry.load("m/3")
    assert here.model.spec == there.model.spec
    assert here.digest != there.digest
    settings = "over 10 years from each person's age; with relative; screening from 5%"
    assert settings in run("show", "m/3").stdout
    rates = ["--incidence", study.rates["incidence"], "--mortality", study.rates["mortality"]]
    assert "Registered m/4" in run("calibrate", "m/3", *rates).stdout
    assert registry.load("m/4").digest == here.digest
    assert run("calibrate", "m/3", *rates, "--age", 90).exit_code == 2
    assert run("calibrate", "m/3", *rates, "--target-age", 60).exit_code == 2


def test_dataframes_give_the_same_model_as_files(study):
    files = study.rates | {"reference": study.options["reference"]}
    frames = {name: pd.read_csv(path) for name, path in files.items()}
    frames["effects"] = pd.DataFrame({"term": ["relative"], "log_rr": [0.6]})
    options = study.options | frames
    found = pgsgate.calibrate_to_rates("m/1", threshold=0.05, ancestry="EUR", **options)
    assert found.digest == open_registry().load("m/2").digest
    by_person = pd.DataFrame({"relative": [0, 1], "weight": 0.5}, pd.Index(["a", "b"], name="eid"))
    with pytest.raises(Refused, match=r"^the DataFrame: .*nothing about an individual"):
        pgsgate.calibrate_to_rates("m/2", **frames | {"reference": by_person})


def test_bare_weights_take_rates_only_for_a_group_whose_mean_and_spread_are_stated(study):
    for model, options, cause in [
        ("m/1", {"reference_frequencies": True}, "another mean in each ancestry"),
        ("m/1", {"ancestry": "EUR", "reference_sd": 0.5}, "mean and SD are in EUR"),
        ("m/2", {"ancestry": "AFR"}, "mean and SD are in AFR"),
    ]:
        with pytest.raises(Refused, match=cause):
            pgsgate.calibrate_to_rates(model, **options, **study.rates)
    moved = pgsgate.calibrate_to_rates(
        "m/2", ancestry="AFR", reference_frequencies=True, **study.rates
    )
    assert (moved.ancestry, moved.hazard.score_mean, moved.hazard.score_sd) == ("AFR", None, None)


def test_bare_weights_give_no_risk_where_a_lost_row_has_no_frequency(study):
    world = study.cohort.world
    rows = world.weights().rows[
        ["rsid", "chrom", "position", "effect_allele", "other_allele", "weight"]
    ]
    rows.loc[rows["weight"].abs().nlargest(15).index[-1], ["rsid", "position"]] = "rs1", 12345
    pgsgate.register(rows, name="bare", build="GRCh37")
    pgsgate.calibrate_to_rates("bare/1", ancestry="EUR", **study.rates, **study.options)
    told = pgsgate.predict("bare/2", unreleased=True, cohort=study.folder / "cohort.toml").results
    assert told["absolute_risk"].isna().all()
    assert told["no_result_reason"].str.contains("no frequencies").mean() > 0.9


def test_a_fit_to_onsets_during_follow_up_gives_no_absolute_risk(study):
    fitted = pgsgate.calibrate("m/1", study.folder / "followed.toml")
    assert any("length of its follow-up" in note for note in fitted.notes)
    told = pgsgate.predict("m/4", unreleased=True, cohort=study.folder / "cohort.toml").results
    assert told["absolute_risk"].isna().all() and told["odds_ratio"].notna().any()


def test_a_reference_that_describes_individuals_is_not_stored(study):
    Path("people.csv").write_text("bmi\n" + "".join(f"{20 + k / 7}\n" for k in range(50)))
    with pytest.raises(Refused, match="nothing about an individual"):
        pgsgate.calibrate_to_rates(
            "m/2", effects={"bmi": 0.1}, reference="people.csv", **study.rates
        )


def test_a_flagged_claim_is_named_at_registration_and_blocks(study, run):
    bound = ["--claimed-auroc", 0.66, "--heritability", 0.05, "--prevalence", 0.1]
    assert (
        "allows an AUROC of 0.62"
        in run("register", study.folder / "weights.txt", "--name", "n", *bound).stderr
    )
    result = pgsgate.validate("n/1", cohort=study.folder / "nested.toml")
    assert "ceiling" in [check.check for check in result.verdict.blocking]
    assert result.evidence.potential.ceiling == pytest.approx(0.625, abs=0.005)
