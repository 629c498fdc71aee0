"""Strangers who show only beside each other, and people who are alike for another reason."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pgsgate.evidence.profile import Profile
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.batch import check_batch
from pgsgate.prediction.profile.expected import from_profiles
from pgsgate.prediction.profile.foreign_groups import DO_NOT_RUN_ALONE, FOREIGN
from pgsgate.prediction.profile.markers import choose_markers
from pgsgate.prediction.profile.residuals import Residuals
from pgsgate.prediction.standing import Standing
from pgsgate.prediction.subjects import from_frame
from pgsgate.privacy.profiling import profiles_of
from pgsgate.weights.table import WeightTable
from tests.prediction.populations import (
    FREQUENCIES,
    MODEL,
    ROWS,
    TABLE,
    WEIGHTS,
    by_chance,
    child,
    draw,
    given,
    profiled,
    reasons,
    release,
    screened,
    unlike,
)

__all__ = ["release"]


@pytest.mark.parametrize(("own", "foreign"), [(0, 24), (80, 16), (20, 180), (1400, 30)])
def test_strangers_who_pass_alone_are_refused_together(release, own, foreign):
    counts = draw(["A", "B", "AB", "F"] * (own // 4) + ["S"] * foreign)
    counts[:, 3:][by_chance(counts[:, 3:], 0.01)] = np.nan
    whole = given(release, counts)
    found = whole.table
    assert DO_NOT_RUN_ALONE in whole.notes
    why = found["no_result_reason"].fillna("").to_numpy()
    assert (why[own:] != "").mean() >= 0.99 and (why[own:] == FOREIGN).mean() > 0.3
    assert (why[:own] == FOREIGN).sum() <= 0.005 * own
    assert not found["ancestry_validated"][why == FOREIGN].any()
    assert reasons(release, counts[why == FOREIGN][:1]) == [""]
    assert list(reasons(release, counts[::-1])[::-1]) == list(why)


def test_residuals_are_on_the_scale_of_coancestry(release):
    expected = from_profiles(release.profiles, choose_markers(TABLE).names)
    copies, shares = draw("S" * 60).T, np.tile(expected.by_subgroup("group") == "A", (60, 1)) * 1.0
    copies[::50, 0] = np.nan
    calls = np.nan_to_num(100 * copies, nan=255).astype(np.uint8, order="C")
    residuals = Residuals.against(expected, shares[0], np.ones(ROWS, bool))
    found = residuals.of(calls, shares)
    plain = np.nan_to_num(copies - 2 * expected.frequencies.T @ shares.T) * residuals.scale[:, None]
    assert_allclose(found, plain, atol=1e-7)
    assert_allclose(residuals.along(found.T[:2], calls, shares), plain.T[:2] @ plain, atol=1e-5)
    truth = 1 / 15 + 0.5 / expected.by_subgroup("effective_size") @ shares[0]
    assert (found.T @ found)[np.triu_indices(60, 1)].mean() == pytest.approx(truth, rel=0.1)


def test_those_who_are_alike_for_another_reason_are_no_foreign_group(release):
    many, near, rng = draw("A" * 2000), draw("F" * 96, 3), np.random.default_rng(0)
    cousins = [child(child(many[0], many[1], rng), other, rng) for other in many[2:42]]
    light = (np.abs(WEIGHTS) < 0.0012) & (np.abs(FREQUENCIES["A"] - 0.5) > 0.25)
    alike = {
        "neighbours": near,
        "cousins": np.array(cousins),
        "half siblings": np.array([child(many[0], other, rng) for other in many[1:25]]),
        "the highest scores": many[np.argsort(many @ WEIGHTS)[-24:]],
        "a few failed assays": np.where(light, 2 - near, near),
    }
    for name, counts in alike.items():
        assert FOREIGN not in reasons(release, counts), name
        found = reasons(release, np.vstack([counts, draw("S" * 24, 2)]))
        assert (found[:-24] == FOREIGN).sum() <= 1 and (found[-24:] != "").mean() > 0.9, name


def test_those_who_share_a_long_haplotype_are_no_foreign_group(shared):
    folder = shared / "data/genotypes"
    labels = pd.read_csv(folder / "1kg_panel/labels.tsv", sep="\t", index_col=0)
    files = open_genotypes(folder / "1kg_hgdp_chr22/ref.chr22.pgen")
    linked = files.find(None).iloc[:200]
    copies = np.vstack(
        [block.dosages(len(files.ids)).dosage.copy() for block in files.read(linked)]
    )
    copies = copies[:, labels["group"].reindex(files.ids) == "EUR"]
    rows = {"rsid": TABLE.rows["rsid"][:200], "chrom": 22, "position": linked["position"]}
    rows |= {"effect_allele": "A", "other_allele": "G", "weight": WEIGHTS[-200:]}
    model = replace(MODEL, weights={"all": WeightTable.from_columns("t", "GRCh37", **rows)})
    frame = pd.DataFrame(copies.T, [f"p{n}" for n in range(copies.shape[1])], rows["rsid"])
    for seed in range(3):
        fitted, everybody = (
            apply_models(
                [model], from_frame(who, model, Compute(1)), variance=True, calls="everybody"
            )[0]
            for who in (frame.sample(300, random_state=seed), frame)
        )
        standing, same = Standing(profiles=profiles_of(fitted, "v")), pd.Series("A", frame.index)
        assert not check_batch(everybody, standing, same, {}).foreign.any()


def test_a_crowd_of_plain_strangers_does_not_hide_a_foreign_group():
    profiles = profiled(draw("A" * 400, 0), ancestry="A")
    found = screened(profiles, draw("A" * 5000 + "BC" * 700 + "S" * 40))
    assert found.unlike[-40:].mean() > 0.95 and found.foreign[:5000].mean() < 0.001


def test_a_profile_that_adds_no_ancestry_hides_no_foreign_group(release):
    counts = draw("A" * 72 + "S" * 24)
    (strays,) = profiled(draw("A" * 100 + "S" * 20, 5), ancestry="A")
    (uncovered,) = profiled(draw(["A", "AS", "S"] * 60, 5), ancestry="X")
    for added in (strays.model_copy(update={"bridged": True}), uncovered):
        found = reasons(release.model_copy(update={"profiles": (*release.profiles, added)}), counts)
        assert (found[72:] != "").mean() > 0.95 and (found[:72] != "").sum() <= 1


def test_a_cline_within_a_profiled_group_is_no_foreign_group():
    counts, wide = draw("S" * 48), draw("A" * 360 + "S" * 40, 0)
    assert not screened(profiled(wide, ancestry="A"), counts).foreign.any()
    assert not screened(profiled(wide), counts).foreign.any()
    # Without a label, nothing says that a few strays belong.
    (profile,) = profiled(draw("A" * 980 + "S" * 20, 0))
    assert unlike((profile,), counts).all()

    # A profile that was stored without its cline cannot tell, and judges people one by one.
    stored = Profile.model_validate(profile.model_dump(exclude={"subgroups": {0: {"cline"}}}))
    assert not screened((stored,), counts).foreign.any()
