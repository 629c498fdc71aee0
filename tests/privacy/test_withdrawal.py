"""Validate, withdraw one person, validate again, and subtract."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from benchmarks.privacy import base_rates, evidence_of, scored, subtracted, truth, without
from pgsgate.cohort.fingerprint import fingerprint, sketch
from pgsgate.external_validation import repeats
from pgsgate.external_validation.performance.evaluation import evaluate_scores
from pgsgate.external_validation.protection import protected
from pgsgate.privacy.suppression import suppress
from pgsgate.registry import judging
from pgsgate.registry.ledger import Ledger
from pgsgate.registry.location import open_registry
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog
from tests.support import program

WORLD = make_world(20, ancestries={"EUR": 0.5, "AFR": 0.5})


@pytest.fixture(scope="module")
def people():
    found = scored(WORLD, 2000, prevalence=0.4, missing=0)
    plain = replace(found.candidate.cohort, covariates=(), pcs=())  # for speed
    return replace(found, candidate=replace(found.candidate, cohort=plain, parts={}))


@pytest.fixture(scope="module")
def first(people):
    return evidence_of(people)


def may_be_exact(cohort, earlier):
    return repeats.may_be_exact(cohort, map(repeats.headcount, earlier))


def guessed(people, count, *earlier):
    """From the figures that the gate reads. The benchmark uses them all, and takes minutes."""
    facts = truth(people)[["outcome", "ancestry"]].sample(count, random_state=0)
    first = evidence_of(people, gate_only=True)
    later = (evidence_of(without(people, one), *earlier, gate_only=True) for one in facts.index)
    return (pd.DataFrame([subtracted(first, e) for e in later], facts.index) == facts).mean()


def test_subtraction_describes_everyone_from_exact_evidence_and_nobody_with_noise(people, first):
    assert (guessed(people, 10) == 1).all()
    right = guessed(people, 200, first)
    assert (right < base_rates(people)[right.index] + 0.07).all()  # two standard errors


def test_no_count_or_digest_is_sure_to_stay_when_someone_who_was_not_analysed_withdraws(people):
    cohort = people.candidate.cohort

    def with_prevalent(count):
        step = cohort.flow[0].model_copy(update={"reason": "Prevalent", "excluded": count})
        return replace(cohort, flow=(*cohort.flow, step))

    def stored(count):
        return replace(people, candidate=replace(people.candidate, cohort=with_prevalent(count)))

    assert not may_be_exact(with_prevalent(99), [evidence_of(stored(100))])
    later = {count: protected(stored(count)).candidate.cohort for count in range(60, 100)}
    errors = pd.Series([found.flow[-1].excluded - count for count, found in later.items()])
    assert errors.std() == pytest.approx(5, rel=0.3) and abs(errors.mean()) < 2.5
    assert len({found.fingerprints[0] for found in later.values()}) == len(later)
    for found in later.values():
        assert not {*found.fingerprints} & {*cohort.fingerprints}
        assert found.flow[-1].remaining == len(found.people)


def test_with_noise_a_quintile_without_cases_is_pooled_like_one_with_a_few():
    rank = np.arange(500)
    table = pd.DataFrame({"outcome": (rank % 10 == 0) & (rank // 100 != 1)})
    found = evaluate_scores(table, rank / 500, trait_type="binary")
    for noise, cases in ((False, [10, 0, 10, 10, 10]), (True, [10, 10, 10, 10])):
        assert [row.cases for row in suppress(found, noise=noise).overall.quintiles] == cases


def renamed(cohort, kept=slice(None)):
    table = cohort.people[kept].rename(index=lambda name: f"new-{name}")
    return replace(
        cohort,
        people=table,
        settings=cohort.settings.model_copy(update={"name": "another"}),
        fingerprints=(fingerprint(table.index), *sketch(table.index)),
    )


def test_new_ids_and_a_new_name_do_not_make_a_first_validation(people, first):
    cohort = people.candidate.cohort
    assert not may_be_exact(renamed(cohort, slice(1, None)), [first])
    assert not may_be_exact(renamed(cohort, cohort.people["sex"] == 0), [first])
    strangers = scored(WORLD, 2000, prevalence=0.4, missing=0, seed=1).candidate.cohort
    assert may_be_exact(renamed(strangers), [first])


def test_only_the_very_same_people_and_outcomes_are_exact_twice(people, first):
    cohort = people.candidate.cohort
    assert may_be_exact(cohort, [first])
    assert not may_be_exact(cohort, [first, evidence_of(without(people, 0))])
    corrected = cohort.people.copy()
    corrected.loc[corrected["outcome"].idxmin(), "outcome"] = 1
    assert not may_be_exact(replace(cohort, people=corrected), [first])


def test_other_models_and_an_enclave_give_the_same_noisy_figures():
    path = draw_cohort(WORLD, 1500, prevalence=0.3, missing=0).write(Path("in"))
    write_catalog(WORLD.weights(), Path("weights.txt"))
    for name in ("one", "other"):
        pgsgate.register("weights.txt", name=name)
    exact = pgsgate.validate("one/1", cohort=path).evidence
    assert exact.cohort.noise is None and exact.evaluation.overall.n == 1500

    Path("in/gone.txt").write_text("S0-7\n")
    path.write_text(path.read_text() + '[people]\nwithdrawn = "gone.txt"\n')
    second = pgsgate.validate("other/1", cohort=path)
    assert second.evidence.cohort.noise and "a little noise" in second.page
    before, after = (found.evaluation.overall.auroc for found in (exact, second.evidence))
    assert 0 < abs(after.value - before.value) < before.se

    subprocess.run([program("ssh-keygen"), "-q", "-N", "", "-t", "ed25519", "-f", "k"], check=True)
    pgsgate.export("one/1", output="one.zip")
    enclave = pgsgate.validate("one.zip", cohort=path, key="k", output="evidence.json").evidence
    assert enclave.evaluation == second.evidence.evaluation
    assert enclave.cohort == second.evidence.cohort


def before_and_after_a_withdrawal():
    before = draw_cohort(WORLD, 1500, prevalence=0.3, missing=0).write(Path("in"))
    Path("in/gone.txt").write_text("S0-7\n")
    after = Path("in/after.toml")
    after.write_text(before.read_text() + '[people]\nwithdrawn = "gone.txt"\n')
    weights = WORLD.weights()
    write_catalog(replace(weights, rows=weights.rows.assign(frequency=np.nan)), Path("weights.txt"))
    for name in ("one", "other"):
        pgsgate.register("weights.txt", name=name)
    return before, after


def test_of_two_validations_at_once_only_one_is_exact(monkeypatch):
    before, after = before_and_after_a_withdrawal()
    decide, rivals = judging.decide_alone, []

    def overtaken(*arguments):
        monkeypatch.setattr(judging, "decide_alone", decide)
        rivals.append(pgsgate.validate("other/1", cohort=before))
        return decide(*arguments)

    monkeypatch.setattr(judging, "decide_alone", overtaken)
    assert pgsgate.validate("one/1", cohort=after).evidence.cohort.noise
    assert not rivals[0].evidence.cohort.noise and pgsgate.verify().evidence == 2


def test_a_validation_reads_another_models_evidence_once(monkeypatch):
    before, _ = before_and_after_a_withdrawal()
    pgsgate.validate("other/1", cohort=before)
    read, names = Ledger.read_sizes, []

    def counted(ledger, entry):
        names.append(entry.name)
        return read(ledger, entry)

    monkeypatch.setattr(Ledger, "read_sizes", counted)
    pgsgate.validate("one/1", cohort=before)
    assert names.count("other") == 1


def test_a_calibration_under_another_name_has_noise():
    def allele_counts(name, cohort, people):
        pgsgate.calibrate(f"{name}/1", cohort)
        rows = open_registry().load(f"{name}/2").model.weights["all"].rows
        return rows["frequency"] * 2 * people

    before, after = before_and_after_a_withdrawal()
    copies = allele_counts("one", before, 1500) - allele_counts("other", after, 1499)
    assert copies.std() > 5  # Without noise these are the 0, 1 or 2 of whoever withdrew.
