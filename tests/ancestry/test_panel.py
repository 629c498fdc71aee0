"""Building a panel, and reading one, against populations whose truth is known."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.ancestry.panel import read_panel
from pgsgate.ancestry.placement import PCS
from pgsgate.training.matrix import DosageMatrix
from pgsgate.training.panel.kinship import related_pairs
from pgsgate.weights.writers import write_catalog
from tests.ancestry.conftest import FROZEN, GRCH37, with_gaps, write_bed
from tests.pages import follow


def test_labels_that_do_not_follow_the_genotypes_make_no_panel(simulated):
    shuffled = np.random.default_rng(0).permutation(simulated.labels["group"])
    bed = simulated.write("a.bed", np.flatnonzero(simulated.reference)[::6])
    with pytest.raises(pgsgate.Refused, match="labels do not follow the genotypes"):
        pgsgate.panel(bed, labels=simulated.labels.assign(group=shuffled), **GRCH37)


def test_relatives_poor_samples_and_wrong_labels_do_not_shape_a_group(simulated):
    who = np.flatnonzero(simulated.reference)[:200]
    counts, rng = simulated.counts[:, who], np.random.default_rng(0)
    labels = simulated.labels.iloc[who].reset_index(drop=True)
    parents = counts[:, np.flatnonzero(labels["group"] == "AFR")[-2:]]
    child = rng.binomial(1, parents / 2).sum(axis=1)
    more = np.column_stack([counts, counts[:, 20], child, with_gaps(simulated.counts[:, -1], 0.3)])
    bed = write_bed(
        "a.bed", more, simulated.variants, [*labels["sample_id"], "twin", "child", "poor"]
    )
    labels.loc[0, "group"] = "AFR" if labels["group"][0] != "AFR" else "EUR"
    labels.loc[1:4, "group"] = ["tiny", "tiny", "", "unassigned"]
    labels.loc[150:, "group"] = labels["group"].str.lower()
    built = pgsgate.panel(bed, labels=labels, sites=simulated.variants[["rsid"]][:2500], **GRCH37)
    expected = {"poorly_called": 1, "related": 2, "kept": 200, "unlabelled": 2}
    assert (
        built.people.model_dump().items()
        >= (expected | {"in_small_groups": 2, "mislabelled": 1}).items()
    )
    assert list(built.groups) == ["AFR", "EAS", "EUR"] and sum(built.groups.values()) == 195
    assert built.panel.loadings["rsid"].isin(simulated.variants["rsid"][:2500]).all()


@pytest.mark.parametrize(("column", "remedy"), [("group", "--group"), ("sample_id", "sample_id")])
def test_labels_that_lack_a_column_are_told_the_remedy(simulated, column, remedy):
    labels = simulated.labels.rename(columns={column: "other"})
    with pytest.raises(pgsgate.InputError, match=f"There is no column.*{remedy}"):
        pgsgate.panel(simulated.bed, labels=labels, **GRCH37)


def test_relatives_are_those_of_kings_formula():
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.3, (4000, 30)).astype(float)
    for person, shared in enumerate(np.linspace(0.05, 0.4, 15)):
        calls[:, person] = np.where(
            rng.random(4000) < shared, calls[:, person + 15], calls[:, person]
        )
    calls, expected = with_gaps(calls, 0.05), set()
    for one, other in zip(*np.triu_indices(30, 1), strict=True):
        both = calls[:, [one, other]][~np.isnan(calls[:, [one, other]]).any(axis=1)]
        if 0.5 - (np.diff(both) ** 2).sum() / (4 * (both == 1).sum(axis=0).min()) > 2**-3.5:
            expected.add((one, other))
    assert 5 < len(expected) < 15
    assert (
        set(zip(*related_pairs(DosageMatrix(DosageMatrix.encode(calls), 30)), strict=True))
        == expected
    )


def test_a_changed_or_newer_panel_is_refused_and_other_files_are_not_replaced(simulated):
    copy = Path(shutil.copytree(simulated.panel, "copy"))
    assert read_panel(copy, genotypes=True).digest == simulated.built.digest
    manifest = (copy / "panel.json").read_text()
    for old, new, message in (
        ('"EUR"', '"SAS"', "digest"),
        ('version": 1', 'version": 2', "Upgrade"),
    ):
        (copy / "panel.json").write_text(manifest.replace(old, new))
        with pytest.raises(pgsgate.InputError, match=message):
            read_panel(copy)
    (copy / "panel.json").write_text(manifest)
    (copy / "genotypes.psam").write_text("#IID\n")
    with pytest.raises(pgsgate.InputError, match=r"genotypes\.psam.*digest"):
        read_panel(copy, genotypes=True)
    (copy / "notes.txt").touch()
    with pytest.raises(pgsgate.InputError, match="holds other files"):
        pgsgate.panel(simulated.bed, labels=simulated.labels, output=copy, overwrite=True, **GRCH37)
    with pytest.raises(pgsgate.InputError, match="is an input"):
        simulated.place(simulated.bed, output=simulated.panel / "panel.json", overwrite=True)


def test_a_panel_of_format_1_gives_what_it_always_gave():
    panel, own = FROZEN / "panel", FROZEN / "panel/genotypes.pgen"
    expected = json.loads((FROZEN / "expected.json").read_text())
    placed = pgsgate.ancestry(own, panel=panel, **GRCH37)
    assert (placed.panel_digest, placed.groups) == (expected["digest"], expected["groups"])
    np.testing.assert_allclose(placed.table[PCS].iloc[0], expected["first_pcs"], atol=2e-6)
    weights = (
        read_panel(panel).loadings[["rsid", "effect_allele", "other_allele"]].assign(weight=0.01)
    )
    z = pgsgate.score(weights, own, panel=panel, **GRCH37).normalized["z"]
    np.testing.assert_allclose(z[:3], expected["first_z"], atol=1e-4)


def test_a_reader_can_follow_the_page(simulated, run):
    simulated.write("reference.bed", np.flatnonzero(simulated.reference)[:90])
    simulated.write("cohort.bed", slice(-20, None))
    simulated.labels.to_csv("labels.tsv", sep="\t", index=False)
    write_catalog(simulated.world.weights(), Path("weights.txt"))
    follow("ancestry.md", run, names=(names := {}))
    for path, table in (("ancestry.tsv", names["people"]), ("scores/normalized.tsv", names["z"])):
        written = pd.read_csv(path, sep="\t")
        pd.testing.assert_frame_equal(written, table, check_dtype=False, check_categorical=False)
    assert list(written) == ["sample_id", "model", "group", "z", "percentile"]
    assert Path("ancestry.png").read_bytes().startswith(b"\x89PNG")
    pgsgate.score("weights.txt", "cohort.bed", out="scores", **GRCH37)
    assert not Path("scores/normalized.tsv").exists()
