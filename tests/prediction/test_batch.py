"""Batches and people against a profile, in populations with known frequencies."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls

from pgsgate.core.errors import InputError
from pgsgate.evidence.profile import Profile
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.batch import BadBatch
from pgsgate.prediction.profile import samples
from pgsgate.prediction.profile.duplicates import DUPLICATED
from pgsgate.prediction.profile.expected import from_profiles
from pgsgate.prediction.profile.likeness import measure_likeness
from pgsgate.prediction.profile.markers import MOST_MARKERS, choose_markers, from_text
from pgsgate.prediction.profile.pc_order import check_pcs
from pgsgate.prediction.profile.screening import LACKS_VARIANCE
from pgsgate.prediction.results import give_results
from pgsgate.prediction.standing import Standing
from pgsgate.prediction.subjects import from_frame
from pgsgate.privacy.batch_summary import summarize
from pgsgate.privacy.profiling import profiles_of
from pgsgate.weights.table import WeightTable
from tests.prediction.populations import (
    FREQUENCIES,
    MODEL,
    ON_X,
    PALINDROMIC,
    ROW,
    ROWS,
    TABLE,
    WEIGHTS,
    by_chance,
    cohort_of,
    draw,
    given,
    profiled,
    reasons,
    release,
    unlike,
)

__all__ = ["release"]


def test_the_sums_are_those_of_a_plain_fit(release):
    expected = from_profiles(release.profiles, choose_markers(TABLE).names)
    copies = draw(["A", "B", "AB", "C"]) * np.array([[1], [1], [1], [0.9]])
    copies[:, ::11] = copies[1, ::3] = np.nan
    calls = np.nan_to_num(np.rint(100 * copies.T), nan=255).astype(np.uint8)
    found = measure_likeness(calls, expected, np.ones(2, bool))
    for person, own in enumerate(copies):
        at = ~np.isnan(own)
        p, g, w = expected.frequencies[:, at], own[at], expected.autosomal[at]
        scale = np.sqrt(w / (p.mean(axis=0) * (1 - p.mean(axis=0))).clip(0.05))
        shares = nnls(np.vstack([(p * scale).T, [1e5, 1e5]]), [*(g / 2 * scale), 1e5])[0]
        assert_allclose(found.shares[person], shares, atol=1e-4)
        p, square = shares @ p, 2 * g - (1 - np.abs(g - 1))
        v = 2 * p * (1 - p)
        inbreeding = np.average(
            (square - (1 + 2 * p) * g + 2 * p * p) / v, weights=w * v / (v + 0.2)
        )
        usual = shares @ expected.by_subgroup("homozygosity")
        assert found.homozygosity[person] + usual == pytest.approx(inbreeding, abs=1e-4)
        by_copy = (1 - 2 * p) / (v + 0.2) / (w * v / (v + 0.2)).sum()
        excess, usual = w * by_copy @ (g - 2 * p), shares @ expected.by_subgroup("minor_alleles")
        assert found.minor_alleles[person] + usual == pytest.approx(excess, abs=1e-4)
        error = shares @ expected.by_subgroup("minor_spread") * np.sqrt(w * by_copy**2 @ v)
        assert found.minor_alleles_se[person] == pytest.approx(
            np.hypot(error, found.mixing[person] / 4), abs=1e-4
        )


def test_strangers_get_no_result_whatever_their_label_and_whoever_else_is_there(release):
    groups = np.array(["A", "B", "AB"] * 200 + ["C"] * 200)
    counts = draw(groups)
    found = reasons(release, counts)
    assert (found[groups == "C"] == samples.UNLIKE).mean() >= 0.99
    assert (found[groups != "C"] != "").mean() <= 0.01
    for person in (0, 2, 799, *np.flatnonzero(found)[:2]):
        assert reasons(release, counts[[person]]) == [found[person]]


def test_minor_alleles_show_a_stranger_who_is_hardly_more_homozygous():
    profiles, counts = profiled(draw("A" * 300, 0)), draw("A" * 200 + "D" * 100)
    counts[by_chance(counts, 0.005)] = 1
    found = unlike(profiles, counts)
    assert found[200:].mean() >= 0.99 and found[:200].mean() <= 0.01
    assert unlike(profiles, counts[-1:])

    # A profile that was stored without them is judged by F alone.
    stored = profiles[0].model_dump(exclude={"subgroups": {0: {"minor_alleles", "minor_spread"}}})
    assert 0 < unlike((Profile.model_validate(stored),), counts[200:]).mean() < 0.5


def test_a_groups_own_admixed_people_are_no_strangers():
    counts = draw(["AD"] * 100)
    assert unlike(profiled(draw("A" * 300, 0)), counts).mean() > 0.1
    assert unlike(profiled(draw(["A"] * 280 + ["AD"] * 20, 0)), counts).mean() <= 0.02


def test_strangers_who_show_only_as_a_batch_get_a_note(release):
    for groups, noted in (("N" * 96, True), ("A" * 96, False), ("AC" * 48, False)):
        assert ("taken together" in " ".join(given(release, draw(groups)).notes)) == noted


def test_only_the_groups_that_a_release_covers_count(release):
    only_a = release.model_copy(update={"groups": ("A",)})
    assert list(reasons(only_a, draw("AB"))) == ["", samples.UNLIKE]
    found = reasons(release, draw(["AB", "C", "AB"]), ancestry=["admixed", "admixed", "C"])
    assert list(found) == ["", *["the release covers only A, B"] * 2]
    assert reasons(only_a, draw(["AB"]), ancestry="admixed") == ["the release covers only A"]


def test_an_unlabelled_cohort_is_split_and_a_few_strays_vouch_for_nobody():
    (profile,) = profiled(draw("AB" * 300 + "C" * 20, 0))
    assert len(profile.subgroups) == 2
    standing = Standing(groups=("all",), profiles=(profile,))
    assert list(reasons(standing, draw("ABC"), ancestry="")) == ["", "", samples.UNLIKE]


def test_a_member_of_a_profiled_group_barely_stands_out():
    members, others = draw("A" * 120, 2), draw("A" * 120, 3)
    (profile,) = profiled(members)

    def signal(frequencies):
        p = FREQUENCIES["A"].clip(0.02, 0.98)
        lean = (frequencies - p) / (p * (1 - p))
        return ((members @ lean).mean() - (others @ lean).mean()) / (others @ lean).std()

    assert signal(members.mean(axis=0) / 2) > 2.3
    assert signal(from_text(profile.subgroups[0].frequencies)) < 1.6
    assert not profiled(members[:99])


RARE_AS = 2 * (FREQUENCIES["A"] > 0.5)
FAULTS = {
    "palindromic SNPs.*other strand.* rs0 ": lambda g: np.where(PALINDROMIC, 2 - g, g),
    "alleles are exchanged. See rs1 .line 2": lambda g: np.where(ROW == 1, 2 - g, g),
    "frequency over 0.4.*other strand": lambda g: np.where(
        PALINDROMIC & (abs(FREQUENCIES["A"] - 0.5) < 0.1), 2 - g, g
    ),
    "some of the samples.*other strand": lambda g: np.where(
        PALINDROMIC & (np.arange(len(g)) < 45)[:, None], 2 - g, g
    ),
    "hardly any heterozygous": lambda g: 0 * g,
    "the same homozygote": lambda g: np.where(ROW % 13 == 0, 0, g),
    "probably contaminated": lambda g: np.where(by_chance(g, 0.1), 1, g),
    "called as homozygotes": lambda g: np.where(by_chance(g, 0.15) & (g == 1), 2 * (ROW % 2), g),
    "ALT alleles are .* too few": lambda g: np.where(by_chance(g, 0.05), 0, g),
    "lost about": lambda g: 0.85 * g + 0.3 * FREQUENCIES["A"],
    "minor alleles are .* too few": lambda g: np.where(
        by_chance(g, 0.05), 2 * (FREQUENCIES["A"] > 0.5), g
    ),
    "a rare allele is missing": lambda g: np.where(abs(FREQUENCIES["A"] - 0.5) > 0.44, RARE_AS, g),
    "lost half.* rs1 .line 2": lambda g: np.where(ROW == 1, 2 * FREQUENCIES["A"], g),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_spoiled_batch_is_stopped_with_its_cause(release, cause):
    with pytest.raises(BadBatch, match=cause):
        given(release, FAULTS[cause](draw("A" * 96)))


def test_one_fault_is_given_one_cause(release):
    counts = draw("A" * 96)
    with pytest.raises(BadBatch, match=r"fail too, .*heterozygosity") as stopped:
        given(release, np.where(PALINDROMIC, 2 - counts, counts))
    messages = [str(stopped.value), *(check.message for check in stopped.value.batch.checks)]
    assert sum("probably" in message for message in messages) == 2


def test_a_row_that_was_always_poorly_imputed_is_no_fault():
    blurred = FAULTS["lost half.* rs1 .line 2"]
    standing = Standing(profiles=profiled(blurred(draw("A" * 200, 0))))
    assert (reasons(standing, blurred(draw("A" * 96))) == "").mean() > 0.95


def test_sound_batches_pass_though_mixed_or_at_high_risk(release):
    counts = draw("A" * 1000)
    at_risk = given(release, counts[np.argsort(counts @ WEIGHTS)[-96:]])
    assert "chosen for their risk" in " ".join(at_risk.notes)
    assert summarize(at_risk.batch, at_risk.table).figures.score_mean > 1.5
    for groups in ("A", "C", "ABC" * 8, "C" * 96, "AC" * 48, ["AB"] * 96):
        checks = given(release, draw(groups)).batch.checks
        assert {check.status for check in checks} <= {"pass", "not assessable"}


@pytest.mark.parametrize("first", [0, 1, 3])
def test_real_people_of_other_ancestries_have_more_alt_alleles_and_that_is_no_fault(shared, first):
    folder = shared / "data/genotypes"
    genotypes = open_genotypes(folder / "1kg_phase1_thinned/1kg_phase1_thinned.bed")
    variants = genotypes.find(None).query("chrom <= 22")[first::24]
    blocks = genotypes.read(variants)
    counts = np.vstack([block.dosages(len(genotypes.ids)).dosage.copy() for block in blocks])
    columns = {"id": "rsid", "alt": "effect_allele", "ref": "other_allele"}
    rows = variants.rename(columns=columns)[["chrom", "position", *columns.values()]]
    weight = np.random.default_rng(0).normal(0, 0.02, len(rows))
    table = WeightTable.from_columns("t", "GRCh37", **rows.assign(weight=weight))
    model = PgsModel(ModelSpec(build="GRCh37"), {"all": table})
    frame = pd.DataFrame(counts.T, genotypes.ids, table.rows["rsid"])
    labels = pd.read_csv(folder / "1kg_panel/labels.tsv", sep="\t", index_col=0)["group"]
    group = labels.reindex(frame.index).dropna()

    def labelled_european(who):
        return from_frame(
            frame.loc[group.index[who]].copy().assign(ancestry="EUR"), model, Compute(1)
        )

    (scored,) = apply_models([model], labelled_european(group == "EUR"), calls="sample")
    release = Standing(
        in_production=True, groups=("EUR",), validated=("EUR",), profiles=profiles_of(scored, "v")
    )
    checks = give_results(model, labelled_european(group != "EUR"), release).batch.checks
    assert [check.status for check in checks if check.check == "allele bias"] == ["pass"]


def test_a_bad_sample_gets_a_reason_and_does_not_stop_the_rest(release):
    counts, sex = draw("A" * 40), np.array(["female"] * 40)
    counts[0, ::3] = 1
    counts[1] = counts[2]
    counts[3, :3] = np.nan
    counts[4] = 0.6 * counts[4] + 0.8 * FREQUENCIES["A"]
    counts[5, -ON_X:] = 2 * (counts[5, -ON_X:] > 0)
    sex[6] = "male"
    counts[7] = np.where(PALINDROMIC, 2 - counts[7], counts[7])
    counts[8] = 0
    found = given(release, counts, sex=sex)
    expected = [
        samples.CONTAMINATED,
        DUPLICATED,
        DUPLICATED,
        LACKS_VARIANCE,
        samples.POORLY_IMPUTED,
    ]
    expected += [samples.OTHER_SEX, samples.OTHER_SEX, samples.OTHER_STRAND, samples.BLANK]
    assert list(found.table["no_result_reason"].dropna()) == expected
    summary = summarize(found.batch, found.table)
    assert summary.results == 31
    assert summary.no_results == {"; or ".join(sorted(set(expected))): 9}
    with pytest.raises(BadBatch, match="out of order"):
        given(release, counts, sex=["male", "female"] * 20)


def test_a_family_is_no_fault(release):
    parents, rng = draw("AA"), np.random.default_rng(0)
    children = (rng.random((10, 2, ROWS)) < parents / 2).sum(axis=1)
    assert not reasons(release, np.vstack([parents, children])).any()


def test_men_whose_x_is_written_as_heterozygous_are_not_called_out_of_order(release):
    with pytest.raises(BadBatch, match="No sample has a man's calls"):
        given(release, draw("A" * 20), sex=["male", "female"] * 10)


def test_no_small_count_follows_from_a_summary(release):
    batch = given(release, draw("A")).batch

    def shown(**counts):
        withheld = [reason for reason, count in counts.items() for _ in range(count)]
        summary = summarize(batch, pd.DataFrame({"no_result_reason": withheld + [None] * 20}))
        return summary.results, summary.no_results

    assert shown(a=599, b=1) == shown(a=596, b=4) == (20, {"a; or b": 600})
    assert shown(a=599, b=7, c=1) == (20, {"a": 599, "b; or c": 8})
    assert shown(a=599, b=3, c=2) == (20, {"a": 599, "b; or c": 5})
    assert shown(a=1, b=1) == shown(a=1, b=3) == (None, {"a": None, "b": None})


def test_pcs_must_follow_the_genotypes_of_a_mixed_batch(release):
    expected = from_profiles(release.profiles, choose_markers(TABLE).names)
    one, other = expected.subgroups
    higher = other.model_copy(update={"score_mean": one.score_mean + one.score_sd})
    expected, rng = replace(expected, subgroups=(one, higher)), np.random.default_rng(0)
    share = np.arange(60) % 3 / 2
    pcs = np.column_stack([share, 0 * share]) + rng.normal(0, 0.05, (60, 2))

    def found(pcs, share=share):
        checks = check_pcs(pcs, (one.score_sd, 0), np.column_stack([1 - share, share]), expected)
        return " ".join(f"{check.status}: {check.message}" for check in checks)

    assert found(pcs).startswith("pass")
    assert "out of order" in found(rng.permutation(pcs))
    assert "the other way" in found(-pcs)
    assert not found(pcs, share / 20)


def test_control_samples(release):
    counts = draw("A" * 10)
    counts[1] = counts[0]
    known = dict.fromkeys(["p0", "p1"], counts[0] @ WEIGHTS)
    assert not reasons(release, counts, controls=known).any()
    with pytest.raises(BadBatch, match=r"Control 1 of 2 is over 0.1 SD"):
        given(release, counts[::-1], controls=known)
    with pytest.raises(BadBatch, match="Control 1 of 2 has calls on X"):
        given(release, counts, controls=known, sex=["male"] + ["female"] * 9)
    with pytest.raises(InputError, match="Control 1 of 1 is not"):
        given(release, counts, controls={"p10": 0})


def test_only_calls_that_a_control_would_usually_have_excuse_it(release):
    def lacking(counts):
        return np.where(ROW % 15 == 5, np.nan, counts)

    counts, sd = draw("A" * 10), release.profiles[0].subgroups[0].score_sd
    always = Standing(profiles=profiled(lacking(draw("A" * 200, 0))))
    off = {"p0": given(always, lacking(counts)).table["score"]["p0"] + 0.3 * sd}
    assert not reasons(release, lacking(counts), controls=off).any()
    with pytest.raises(BadBatch, match="Control 1 of 1 is over"):
        given(always, lacking(counts), controls=off)


def test_a_batch_may_fit_any_one_of_several_profiles(release):
    def on_other_platform(counts):
        return np.where(ROW % 50 == 1, 0, counts)

    batch = on_other_platform(draw("A" * 200))
    with pytest.raises(BadBatch):
        given(release, batch)
    other = profiled(on_other_platform(draw("A" * 400, 4)), ancestry="A")
    both = release.model_copy(update={"profiles": release.profiles + other})
    assert (reasons(both, batch) == "").mean() > 0.98
    assert (reasons(both, draw("AB" * 100)) == "").mean() > 0.98


def test_frozen_frequencies_alone_show_gross_faults_and_refuse_no_ancestry():
    old = Standing(in_production=True)
    assert not reasons(old, draw("ABC" * 32)).any()
    with pytest.raises(BadBatch, match="other strand"):
        given(old, np.where(PALINDROMIC, 2 - draw("A"), draw("A")))
    for cause in ("the same homozygote", "probably contaminated"):
        with pytest.raises(BadBatch, match=cause):
            given(old, FAULTS[cause](draw("A" * 96)))


def test_a_bridge_takes_nothing_from_a_version_without_a_profile():
    def on_other_platform(counts):
        return np.where(ROW % 13 == 0, 0, counts)

    (profile,) = profiled(on_other_platform(draw("A" * 200, 4)), ancestry="A")
    old = Standing(in_production=True, profiles=(profile.model_copy(update={"bridged": True}),))
    assert not reasons(old, draw("ABC" * 32)).any()
    assert (reasons(old, on_other_platform(draw("A" * 96))) == "").mean() > 0.95
    with pytest.raises(BadBatch, match="other strand"):
        given(old, np.where(PALINDROMIC, 2 - draw("A" * 96), draw("A" * 96)))


def test_with_no_frequencies_at_all_a_batch_is_held_against_its_own():
    table = replace(TABLE, rows=TABLE.rows.assign(frequency=np.nan))
    bare, old = replace(MODEL, weights={"all": table}), Standing(in_production=True)
    counts = draw("AB" * 30)
    counts[1] = counts[0]
    found = give_results(bare, cohort_of(counts), old)
    assert list(found.table["no_result_reason"].dropna()) == [DUPLICATED] * 2
    assert {c.check for c in found.batch.checks if c.status == "pass"} == {
        "imputation",
        "heterozygosity",
    }
    assert "even a strand fault would not show" in " ".join(found.notes)
    with pytest.raises(BadBatch, match="contaminated"):
        give_results(bare, cohort_of(np.where(by_chance(counts, 0.2), 1, counts)), old)
    few = give_results(bare, cohort_of(counts[:5]), old).batch
    assert {check.status for check in few.checks} == {"not assessable"}


def test_a_large_models_markers_are_bounded_and_never_change():
    """Stored profiles name these rows."""
    n = np.arange(50_000)
    rows = TABLE.rows.iloc[n % ROWS].assign(
        position=n + 1, weight=(n * 7919 % 50_021 - 25_000) / 1e6
    )
    table = replace(TABLE, rows=rows.reset_index(drop=True))
    markers = choose_markers(table)
    assert len(markers.rows) == MOST_MARKERS and markers.stands_for.sum() == pytest.approx(50_000)
    assert table.rows["weight"].abs().idxmax() in markers.rows
    assert markers.rows.sum() == 51_284_866
    backwards = choose_markers(replace(table, rows=table.rows[::-1].reset_index(drop=True)))
    assert len(set(backwards.names) ^ set(markers.names)) <= 2  # a tie for the last heavy place
