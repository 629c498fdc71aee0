"""`panel` in a cohort file, from validation to one person's result."""

import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pgsgate
from pgsgate.cohort import placing
from pgsgate.cohort.opening import open_cohort
from pgsgate.core.errors import InputError, Refused
from pgsgate.prediction.apply import apply_models
from pgsgate.registry.flavour import _load_pyfunc
from pgsgate.registry.location import open_registry
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.weights.writers import write_catalog
from tests.ancestry.conftest import GRCH37, write_bed
from tests.registry.acts import working_in
from tests.support import program

PCS = [f"pc{k}" for k in range(1, 11)]


def cohort_of(bed, people, panel=None, **columns):
    return {
        "name": Path(bed).parent.name,
        "target_population": True,
        **({} if panel is None else {"panel": panel}),
        "genotypes": {"files": bed, "build": "GRCh37"},
        "phenotypes": {"file": people, "sex": "sex", **columns},
    }


@pytest.fixture(scope="module")
def released(simulated, tmp_path_factory):
    """m/2 is released for EUR and AFR. The panel also has EAS, and lacks SAS."""
    folder = tmp_path_factory.mktemp("released")
    drawn = draw_cohort(simulated.world, 6000, prevalence=0.3, seed=2)
    bed = drawn.write(folder / "biobank").with_name("genotypes.bed")
    panel = shutil.copytree(simulated.panel, folder / "panel")
    write_catalog(simulated.world.weights(), folder / "weights.txt")
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / "key"])
    with working_in(folder, None):
        pgsgate.init()
        pgsgate.add_reviewer("reviewer", "key.pub")
        pgsgate.register("weights.txt", name="m")
        cohort = cohort_of(bed, drawn.people, panel, outcome="outcome", age="age")
        validation = pgsgate.validate("m/1", cohort=cohort, recalibrate=True)
        pgsgate.approve("m/2", key="key", groups=["EUR", "AFR"])
        pgsgate.promote("m/2")
    shutil.rmtree(panel)
    return SimpleNamespace(folder=folder, bed=bed, people=drawn.people, validation=validation)


@pytest.fixture(scope="module")
def customers(simulated, released):
    """New people of each population, and children of two of them."""
    rng, counts = np.random.default_rng(0), simulated.counts[:, simulated.new]
    kinds = list(simulated.group[simulated.new])
    parents = {name: counts[:, np.equal(kinds, name)][:, :50] for name in set(kinds)}
    for pair in (("EUR", "AFR"), ("EUR", "EAS")):
        counts = np.hstack([counts, sum(rng.binomial(1, parents[name] / 2) for name in pair)])
        kinds += ["+".join(pair)] * 50
    ids = pd.Index([f"c{n}" for n in range(len(kinds))], name="sample_id")
    counts[rng.random(counts.shape) < 0.01] = np.nan
    bed = write_bed(released.folder / "customers.bed", counts, simulated.variants, ids)
    people = pd.DataFrame({"sex": "female", "kind": kinds, "label": "EUR"}, ids)
    with working_in(released.folder, None):
        results = pgsgate.predict("m@production", cohort=cohort_of(bed, people)).results
    return SimpleNamespace(bed=bed, people=people, counts=counts, results=results)


@pytest.fixture
def project(released):
    with working_in(released.folder, None):
        yield released.folder


@pytest.fixture
def placings(monkeypatch):
    calls, place = [], placing.place
    monkeypatch.setattr(placing, "place", lambda *args: calls.append(1) or place(*args))
    return calls


def test_validation_takes_its_groups_from_the_genotypes(released):
    evidence, truth = released.validation.evidence, released.people["ancestry"].value_counts()
    assert released.validation.passed
    for group in ("EUR", "AFR", "EAS"):
        assert evidence.groups[group].n == pytest.approx(truth[group], rel=0.02)
    flow = {step.reason: step.excluded for step in evidence.cohort.flow}
    assert flow[placing.UNLIKE_THE_PANEL] == pytest.approx(truth["SAS"], rel=0.05)
    (note,) = released.validation.notes
    assert f"{flow[placing.UNLIKE_THE_PANEL]:,} people were left out" in note


def test_results_go_to_covered_people_and_to_their_mixtures(customers, simulated):
    results, kind = customers.results, customers.people["kind"]
    given = results["no_result_reason"].isna().groupby(kind).mean()
    assert (given[["EUR", "AFR", "EUR+AFR"]] >= 0.96).all()
    assert (given[["EAS", "SAS", "EUR+EAS"]] == 0).all()
    assert set(results["group"][kind == "EUR+AFR"]) == {"unassigned"}
    assert not results["ancestry_validated"][results["group"] == "unassigned"].any()
    placed = simulated.place(customers.bed).set_index("sample_id")
    assert_frame_equal(results[["group", *PCS]], placed[["group", *PCS]], check_exact=True)


def test_a_label_that_the_genotypes_contradict_earns_nothing(customers, project):
    cohort = cohort_of(customers.bed, customers.people, ancestry="label")
    told, kind = pgsgate.predict("m@production", cohort=cohort), customers.people["kind"]
    assert set(kind[told.results["ancestry_validated"]]) == {"EUR"}
    others = kind.isin(["AFR", "EAS"])
    assert (told.results["result"][others] == "no result").all()
    assert told.contradicted_labels == pytest.approx(others.sum(), abs=4)
    assert f"of {told.contradicted_labels} people" in " ".join(told.notes)


def test_a_few_contradicted_labels_are_not_counted_exactly(customers, project):
    people = customers.people.assign(label=customers.people["kind"])
    people.loc[people.index[people["kind"] == "AFR"][:2], "label"] = " eur"
    told = pgsgate.predict("m/2", cohort=cohort_of(customers.bed, people, ancestry="label"))
    assert told.contradicted_labels is None
    assert "ancestry of under 5 people" in " ".join(told.notes)


def test_one_file_gets_the_result_that_it_gets_in_a_batch(customers, simulated, project, tmp_path):
    person = list(customers.people["kind"]).index("EUR+AFR")
    on_x = pd.DataFrame(
        {"chrom": 23, "position": 5_000_000 + np.arange(90), "ref": "A", "alt": "G"}
    )
    variants = pd.concat([simulated.variants, on_x.assign(rsid=".")])
    counts = np.append(customers.counts[:, person], np.arange(90) % 3)[:, None]
    bed = write_bed(tmp_path / "me.bed", counts, variants, [f"c{person}"])
    alone = pgsgate.predict("m@production", genotypes=bed, **GRCH37)
    assert_frame_equal(alone.results, customers.results.iloc[[person]], rtol=1e-12)
    assert alone.person.group == "unassigned" and alone.person.absolute_risk
    assert "taken to be female" in " ".join(alone.notes)

    write_bed(bed, counts[:-90], simulated.variants, ["me"])
    with pytest.raises(Refused, match="--sex"):
        pgsgate.predict("m@production", genotypes=bed, **GRCH37)


@pytest.fixture(scope="module")
def frame(customers, simulated):
    """Counts of the weights' effect alleles, of which about half are not the PCs'."""
    rows = simulated.world.weights().rows
    counts_alt = (rows["effect_allele"].astype(str) == simulated.variants["alt"]).to_numpy()
    assert 0.2 < counts_alt.mean() < 0.8
    counts = np.where(counts_alt[:, None], customers.counts, 2 - customers.counts)
    return pd.DataFrame(counts.T, customers.people.index, rows["rsid"]).copy().assign(sex="F")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pyfunc_places_people_from_the_counts_of_the_weights_alleles(
    customers, frame, project, tmp_path
):
    pgsgate.export("m@production", tmp_path / "copy", format="model")
    served = _load_pyfunc(str(tmp_path / "copy"))
    assert_frame_equal(served.predict(frame), customers.results, rtol=1e-9)
    with pytest.raises(Refused, match="Add columns"):
        served.predict(frame.iloc[:, -50:])


def test_an_enclave_needs_no_panel_and_counts_wrong_labels(released, project, tmp_path, placings):
    pgsgate.export("m/2", tmp_path / "m.zip")
    people = released.people.assign(label="EUR")
    cohort = cohort_of(released.bed, people, outcome="outcome", ancestry="label")
    with working_in(tmp_path, None):
        found = pgsgate.validate("m.zip", cohort=cohort, key=project / "key", output="e.json")
    flow = {step.reason: step.excluded for step in found.evidence.cohort.flow}
    others = people["ancestry"].isin(["AFR", "EAS"]).sum()
    assert flow[placing.CONTRADICTED] == pytest.approx(others, rel=0.03)
    assert set(found.evidence.groups) <= {"EUR", "unlabelled"}
    assert len(placings) == 1


def test_a_model_gets_its_panels_pcs_beside_a_cohorts_own(customers, project):
    people, model = customers.people.assign(own=1.0), open_registry().load("m/2").model
    cohort = cohort_of(customers.bed, people, pcs="own", pc_axes="another")
    for placed_by in (model, None):  # as the candidate, and as the incumbent
        opened = open_cohort(cohort, need_outcome=False, model=placed_by)
        (scored,) = apply_models([model], opened)
        assert opened.pcs == ("own",)
        expected = customers.results.loc[opened.people.index, PCS[:5]]
        np.testing.assert_allclose(scored.pcs, expected, atol=1e-6)


def test_a_model_holds_only_the_panels_aggregates(simulated, project):
    model = open_registry().load("m/2").model
    assert model.spec.components[0].recalibration.pc_source == "panel"
    assert len(model.tables["panel_groups"]) == 3
    assert_frame_equal(model.tables["panel_loadings"], simulated.built.panel.loadings)


def test_each_command_places_people_once(released, simulated, customers, frame, placings):
    pgsgate.init()
    pgsgate.register(released.folder / "weights.txt", name="m")
    cohort = cohort_of(released.bed, released.people, simulated.built, outcome="outcome")
    compared = pgsgate.compare(["m/1"], cohort=cohort)
    assert set(compared.models[0].groups) == {"EUR", "AFR", "EAS"}
    assert pgsgate.calibrate("m/1", cohort).components[0].recalibration.pc_source == "panel"
    pgsgate.validate("m/2", cohort=cohort)
    assert pgsgate.power("m/1", cohort=cohort, defects=["tracks-ancestry"]).defects[0].attempts
    plain = {key: value for key, value in cohort.items() if key != "panel"}
    with pytest.raises(Refused, match=r"\(independence\)"):  # and not for a lack of ancestry
        pgsgate.power("m/2", cohort=plain)
    assert len(placings) == 5

    # The next version has PCs of its own, and must not be taken for the panel's.
    pgsgate.calibrate("m/2", cohort, pcs="compute")
    assert "panel_groups" not in open_registry().load("m/3").model.tables
    of_file, of_frame = (
        pgsgate.predict("m/3", cohort=people, unreleased=True).results
        for people in (cohort_of(customers.bed, customers.people), frame)
    )
    assert of_file["absolute_risk"][customers.people["kind"] == "EUR"].notna().mean() > 0.96
    assert_frame_equal(of_frame, of_file, rtol=1e-6)


def test_without_a_panel_the_pcs_snps_show_whom_a_small_score_cannot(
    released, simulated, customers
):
    pgsgate.init()
    largest = np.argsort(np.abs(simulated.world.effects))[-40:]
    effects = np.where(np.isin(np.arange(3000), largest), simulated.world.effects, 0)
    write_catalog(simulated.world.weights(effects=effects), "weights.txt")
    pgsgate.register("weights.txt", name="m")
    people, kind = released.people, customers.people["kind"]
    covered = people[people["ancestry"].isin(["EUR", "AFR"])]
    pgsgate.calibrate("m/1", cohort_of(released.bed, covered, outcome="outcome"))
    found = pgsgate.predict(
        "m/2", cohort=cohort_of(customers.bed, customers.people), unreleased=True
    )
    given = found.results["no_result_reason"].isna().groupby(kind).mean()
    assert (given[["EUR", "AFR", "EUR+AFR"]] >= 0.97).all() and (
        given[["EAS", "SAS"]] <= 0.01
    ).all()
    assert [c.status for c in found.batch.checks if c.check == "ancestry"] == ["pass"]


def test_before_a_release_only_the_calibrations_groups_and_their_mixtures_get_results(
    released, simulated, customers
):
    pgsgate.init()
    pgsgate.register(released.folder / "weights.txt", name="m")
    covered = released.people[released.people["ancestry"].isin(["EUR", "AFR"])].iloc[:1500]
    pgsgate.calibrate("m/1", cohort_of(released.bed, covered, simulated.panel, outcome="outcome"))
    cohort = cohort_of(customers.bed, customers.people)
    reason = pgsgate.predict("m/2", cohort=cohort, unreleased=True).results["no_result_reason"]
    given = reason.isna().groupby(customers.people["kind"]).mean()
    assert (given[["EUR", "AFR", "EUR+AFR"]] >= 0.95).all()
    assert (given[["EAS", "SAS", "EUR+EAS"]] == 0).all()


def test_train_takes_the_panels_pcs(released, simulated, placings):
    pgsgate.init()
    cohort = cohort_of(released.bed, released.people, simulated.panel, outcome="outcome")
    few = {"p_values": [0.01], "distances_kb": [100], "r2": [0.5], "joint": False}
    trained = pgsgate.train(cohort, "t", config={"selection": few})
    assert (trained.pc_source, len(placings)) == ("panel", 1)
    assert "panel_groups" in open_registry().load("t/1").model.tables


def test_a_panel_on_the_other_build_is_carried_on_the_models(released, simulated, customers):
    rows = simulated.world.weights("GRCh38").rows
    counts_alt, pair = np.arange(len(rows)) % 2 == 0, rows[["effect_allele", "other_allele"]]
    alt, ref = np.where(counts_alt[:, None], pair, pair.iloc[:, ::-1]).T
    moved = rows[["chrom", "position"]].assign(rsid=".", ref=ref, alt=alt)
    bed = write_bed(Path("c.bed").absolute(), customers.counts, moved, customers.people.index)
    people = customers.people.assign(y=np.nansum(customers.counts.T * simulated.world.effects, 1))
    people["y"] += np.random.default_rng(0).normal(size=len(people))
    cohort = cohort_of(bed, people, simulated.panel, outcome="y")
    chain = released.bed.with_name("simulated.chain")
    cohort["genotypes"] |= {"build": "GRCh38", "chain": chain}
    pgsgate.init()
    write_catalog(simulated.world.weights("GRCh38"), "weights.txt")
    pgsgate.register("weights.txt", name="m")
    pgsgate.calibrate("m/1", cohort)
    del cohort["panel"], cohort["genotypes"]["chain"]
    results = pgsgate.predict("m/2", cohort=cohort, unreleased=True).results
    assert_frame_equal(results[["group", *PCS]], customers.results[["group", *PCS]])


def test_the_panel_is_found_beside_the_cohort_file(simulated):
    text = 'name = "c"\n[genotypes]\nfiles = "new.bed"\nbuild = "GRCh37"\npanel = "{}"\n'
    path = simulated.folder / "cohort.toml"
    path.write_text(text.format("panel"))
    cohort = open_cohort(path, need_outcome=False)
    assert simulated.panel / "panel.json" in cohort.inputs and len(cohort.pcs) == 10
    for wrong, words in (("new.bed", "not a panel"), ("", "give a panel's folder")):
        path.write_text(text.format(wrong))
        with pytest.raises(InputError, match=words):
            open_cohort(path, need_outcome=False)


def test_unassigned_as_a_stated_label_is_no_group(customers):
    people = customers.people.assign(label=customers.results["group"].str.title())
    cohort = open_cohort(cohort_of(customers.bed, people, ancestry="label"), need_outcome=False)
    assert set(cohort.people["ancestry"]) == {"Eur", "Afr", "Eas", "unlabelled"}
