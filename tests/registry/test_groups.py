"""A release covers named ancestry groups, and nobody else gets a result from it."""

import json
import shutil
from pathlib import Path

import pytest

import pgsgate
from pgsgate.gate.decide import decide
from pgsgate.model.recalibration import Linear, Recalibration
from pgsgate.model.spec import Component
from pgsgate.registry.location import open_registry
from pgsgate.registry.trust.project import Project
from tests.gate import made_up
from tests.gate.made_up import performance
from tests.registry.acts import also_on_a_server, file_of, forge, last, model
from tests.registry.places import mlflow
from tests.registry.test_copies import people

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SOUND, FLAT, SMALL = performance(n=9000), performance(9000, slope=(0.5, 0.03)), performance(300, 30)
LABELS = ["EUR", "eas", "AFR", "SAS", None]
FITTED = Recalibration(
    baseline=Linear(intercept=-2), slope=Linear(intercept=1), reference=Linear(intercept=-2)
)


def register(variant=0, fitted=FITTED, **spec):
    content = model(variant, components=(Component(recalibration=fitted),), **spec)
    return str(open_registry().add_version("g", content))


def validate(reference, groups, cohort="biobank-a", **more):
    registry = open_registry()
    version, rival = registry.load(reference), registry.production("g")
    rival = rival and rival.digest
    found = made_up.evidence(
        groups, cohort, model_digest=version.digest, incumbent_digest=rival, **more
    )
    verdict = decide([found], version.model.spec, registry.policy("g"), production_digest=rival)
    registry.record_evidence(version, found, verdict)


def release(reference, key, groups=None):
    pgsgate.approve(reference, key=key, groups=groups)
    return pgsgate.promote(reference)


def everybody():
    return people(*LABELS).assign(sex="female")


def served(results=None):
    if results is None:
        results = pgsgate.predict("g@production", cohort=everybody()).results
    assert results["score"].notna().all()
    withheld = (results["result"] == "no result").to_numpy()
    assert list(results["no_result_reason"].notna()) == list(withheld)
    assert list(results["odds_ratio"].isna()) == list(withheld)
    assert results[["absolute_risk", "percentile", "uncertain"]][withheld].isna().all(axis=None)
    return [label for label, out in zip(LABELS, withheld, strict=True) if not out]


@pytest.fixture
def three(place):
    """g/1 passes in EUR and EAS, fails in AFR, and has too few people in SAS."""
    validate(register(), {"EUR": performance(), "EAS": SOUND, "AFR": FLAT, "SAS": SMALL})
    return place


def test_every_refusal_names_the_way_on_and_it_leads_to_a_release(three, keys, run):
    way_on = "pgsgate approve g/1 --key KEY --groups EAS,EUR"
    for command in (
        ["approve", "g/1", "--key", keys.reviewer],
        ["promote", "g/1"],
        ["show", "g/1"],
    ):
        done = run(*command)
        assert way_on in " ".join(done.output.split())
        assert done.exit_code == (command[0] != "show")
    assert way_on in pgsgate.write_report("g/1").text
    for groups, code in (("EUR,AFR", 1), ("EUR,SAS", 1), ("EUT", 1), (" ,", 2)):
        assert run("approve", "g/1", "--key", keys.reviewer, "--groups", groups).exit_code == code

    assert run("approve", "g/1", "--key", keys.reviewer, "--groups", "eur, EAS").exit_code == 0
    assert "It covers East Asian (EAS), European (EUR)." in run("promote", "g/1").stdout
    assert served() == ["EUR", "eas"]
    reasons = pgsgate.predict("g/1", cohort=everybody(), unreleased=True).results[
        "no_result_reason"
    ]
    assert list(reasons[3:]) == [
        "the release covers only East Asian (EAS), European (EUR)",
        "ancestry not given, and the release covers only East Asian (EAS), European (EUR)",
    ]
    page = pgsgate.write_report("g/1").text
    covered = page.index("Covered: East Asian (EAS), European (EUR).")
    assert covered < page.index("Not covered: African (AFR), South Asian") < page.index("Trait")
    assert Project.find().lock().groups == {"m": ("EUR",), "g": ("EAS", "EUR")}
    found = pgsgate.verify()
    assert found.ok and not found.notes


def test_more_evidence_widens_a_release_only_once_it_is_approved_and_promoted(place, keys):
    validate(register(), {"EUR": performance(), "SAS": SMALL})
    assert release("g/1", keys.reviewer).groups == ("EUR",)
    validate("g/1", {"SAS": SOUND}, "biobank-b")
    assert pgsgate.promote("g/1").groups == ("EUR",)
    pgsgate.approve("g/1", key=keys.reviewer)
    assert served() == ["EUR"]
    assert pgsgate.promote("g/1").groups == ("EUR", "SAS")
    assert served() == ["EUR", "SAS"]
    with pytest.raises(pgsgate.Refused, match="no earlier release"):
        pgsgate.rollback("g")

    validate(register(1), {"EUR": performance(difference=(0.01, 0.003))})
    assert "g/1 covers South Asian (SAS), who would no longer" in pgsgate.write_report("g/2").text
    release("g/2", keys.reviewer)
    assert served() == ["EUR"]
    assert pgsgate.rollback("g").groups == ("EUR", "SAS")
    assert served() == ["EUR", "SAS"] and pgsgate.verify().ok


def test_each_group_needs_all_the_approvals_that_the_policy_asks_for(three, keys):
    Path("pgsgate.toml").write_text("[models.g]\napprovals = 2\n")
    pgsgate.approve("g/1", key=keys.reviewer, groups=["EUR"])
    pgsgate.approve("g/1", key=keys.reviewer, groups=["EAS"])  # in place of the first
    with pytest.raises(pgsgate.Refused, match="needs 2 approvals, and has 1"):
        pgsgate.promote("g/1")
    with pytest.raises(pgsgate.Refused, match=r"reviewer approved EAS\. second approved EUR"):
        release("g/1", keys.second, "EUR")
    assert release("g/1", keys.second, "EUR,EAS").groups == ("EAS",)


@pytest.mark.parametrize(("populations", "expected"), [((), [None]), (("EUR",), ["EUR", None])])
def test_a_cohort_without_labels_vouches_for_no_label(place, keys, populations, expected):
    validate(register(populations=populations), None, ancestry="pcs", pc_adjusted=SOUND)
    assert release("g/1", keys.reviewer).groups == ("all",)
    assert served() == expected


@pytest.mark.parametrize("groups", [None, ("EAS", "EUR")])
def test_a_forged_promotion_cannot_cover_more_than_was_approved(three, keys, groups):
    pgsgate.approve("g/1", key=keys.reviewer, groups="EUR")
    honest, version = last("promote"), last("register")
    about = version.model_dump(include={"name", "version", "model_digest"})
    forge(three, honest, **about, groups=groups, nonce="another")
    with pytest.raises(pgsgate.RegistryError, match="covers other groups than were approved"):
        pgsgate.show("g/1")


def test_the_lock_cannot_be_edited_to_cover_more(place):
    lock = Path("pgsgate.lock")
    lock.write_text(lock.read_text().replace('["EUR"]', '["AFR", "EUR"]'))
    with pytest.raises(pgsgate.RegistryError, match="disagree"):
        pgsgate.predict("m/1", cohort=everybody())


@also_on_a_server
def test_a_download_carries_the_release_of_its_day(three, keys, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", three.url or three.database)

    def download(name):
        mlflow.artifacts.download_artifacts("models:/g/1", dst_path=str(tmp_path / name))

    download("before")
    release("g/1", keys.reviewer, "EUR")
    download("narrow")
    release("g/1", keys.reviewer, "EUR,EAS")
    download("wide")
    pgsgate.retire("g", reason="Alleles are swapped")
    download("after")

    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "PGSGATE_REGISTRY"):
        monkeypatch.delenv(name)
    assert served(mlflow.pyfunc.load_model("narrow").predict(everybody())) == ["EUR"]
    assert served(mlflow.pyfunc.load_model("wide").predict(everybody())) == ["EUR", "eas"]
    for name in ("before", "after"):
        with pytest.raises(pgsgate.Refused, match="is not in production"):
            mlflow.pyfunc.load_model(name).predict(everybody())


def test_verify_finds_and_mends_a_release_file(place):
    path = file_of(place, last("register", 1), "model/release.json")
    right = path.read_text()
    for spoil in (
        path.unlink,
        lambda: path.write_text(json.dumps(json.loads(right) | {"groups": None})),
    ):
        spoil()
        with pytest.raises(pgsgate.RegistryError, match="of m/1 does not say what the log says"):
            pgsgate.verify()
        assert pgsgate.verify(restore=True).ok and path.read_text() == right
    shutil.copy(path, file_of(place, last("register", 2), "model"))
    with pytest.raises(pgsgate.RegistryError, match="has been added to the files of m/2"):
        pgsgate.verify()


def test_a_target_population_anchors_the_risks_once_its_evidence_is_released(place, keys):
    def risks():
        return pgsgate.predict("g/1", cohort=everybody()).results["absolute_risk"].notna().sum()

    validate(register(), {"EUR": performance()})
    release("g/1", keys.reviewer)
    assert risks() == 0 and "gives no absolute risk" in pgsgate.write_report("g/1").text
    level = made_up.Calibration(observed_over_expected=made_up.ratio(1.0, 0.02))
    validate("g/1", {"EUR": performance(calibration=level)}, "clinic", target_population=True)
    assert risks() == 0
    release("g/1", keys.reviewer)
    assert risks() == 1
