"""Panels, places and normalized scores, against populations whose truth is known."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import pgsgate
from pgsgate import Refused
from pgsgate.ancestry import axis_sums
from pgsgate.ancestry.normalization import Normalization
from pgsgate.ancestry.panel import read_panel
from pgsgate.ancestry.placement import AXES, PCS
from pgsgate.ancestry.projection import project, projection_tables
from pgsgate.ancestry.whole_sums import PairedValues, WholeSums
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.simulate.assembly import on_grch38, write_chain
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.training.matrix import DosageMatrix
from pgsgate.training.panel.kinship import related_pairs
from pgsgate.validators.alleles import COMPLEMENT
from pgsgate.weights.writers import write_catalog
from tests.ancestry.conftest import GRCH37, write_bed
from tests.pages import follow
from tests.scoring.made_up import Cohort

FROZEN = Path(__file__).with_name("format_1")


def with_gaps(counts, share, seed=0):
    return np.where(np.random.default_rng(seed).random(counts.shape) < share, np.nan, counts)


def write_vcf(path, variants, ids, cells, field="GT"):
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    lines = ["##fileformat=VCFv4.2", "\t".join([*header, *ids])]
    for v, row in zip(variants.itertuples(), cells, strict=True):
        lines.append(
            "\t".join(map(str, [v.chrom, v.position, ".", v.ref, v.alt, *"...", field, *row]))
        )
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def as_calls(counts):
    return np.array(["0/0", "0/1", "1/1", "./."])[np.nan_to_num(counts, nan=3).astype(int)]


@pytest.mark.parametrize("gaps", [0, 0.5])
def test_new_people_get_their_own_group_and_strangers_none(simulated, gaps):
    counts, truth = (
        with_gaps(simulated.counts[:, simulated.new], gaps),
        simulated.group[simulated.new],
    )
    found = simulated.place(write_bed("a.bed", counts, simulated.variants, range(800)))
    assert list(found) == ["sample_id", "group", "probability", *PCS]
    assert (found["group"] == truth)[truth != "SAS"].mean() >= 0.99
    assert (found["group"] == "unassigned")[truth == "SAS"].mean() >= 0.9
    # They lie where the panel says that its groups do.
    theirs = simulated.built.panel.people.groupby("group")[PCS[:2]].mean()
    ours = found.groupby(truth)[PCS[:2]].mean().loc[theirs.index]
    np.testing.assert_allclose(ours, theirs, atol=0.03)


def test_a_small_panel_of_one_group_knows_its_own_and_refuses_the_rest(simulated):
    europeans = np.flatnonzero(simulated.reference & (simulated.group == "EUR"))[:60]
    panel = pgsgate.panel(simulated.write("a.bed", europeans), labels=simulated.labels, **GRCH37)
    found, own = (
        simulated.place(simulated.bed, panel=panel),
        simulated.group[simulated.new] == "EUR",
    )
    assert (found["group"][own] == "EUR").mean() >= 0.98
    assert (found["group"][~own] == "unassigned").mean() >= 0.9


@pytest.mark.parametrize("sources", [["AFR"], ["AFR", "EUR"]])
def test_an_admixed_group_does_not_take_in_the_people_of_its_main_source(simulated, sources):
    rng, frequency = np.random.default_rng(0), simulated.world.frequencies()
    european, eastern = (
        frequency[list(simulated.world.ancestries).index(n)] for n in ("EUR", "EAS")
    )
    share = 0.1 + 0.9 * rng.beta(1, 1.8, 400)
    mixed = rng.binomial(2, np.outer(european, 1 - share) + np.outer(eastern, share))
    who = np.flatnonzero(simulated.reference & np.isin(simulated.group, sources))[::2]
    counts = np.hstack([mixed[:, :200], simulated.counts[:, who]])
    labels = pd.DataFrame({"group": [*["mixed"] * 200, *simulated.group[who]]})
    reference = write_bed("a.bed", counts, simulated.variants, labels.index)
    panel = pgsgate.panel(reference, labels=labels.assign(sample_id=labels.index), **GRCH37)
    new = np.hstack(
        [mixed[:, 200:], simulated.counts[:, simulated.new & (simulated.group == "EUR")]]
    )
    found = simulated.place(
        write_bed("b.bed", new, simulated.variants, range(new.shape[1])), panel=panel
    )
    has_source = "EUR" in sources
    assert (found["group"][200:] == ("EUR" if has_source else "unassigned")).mean() >= 0.95
    assert (found["group"][:200] == "mixed").mean() >= (0.98 if has_source else 0.93)
    assert [g.name for g in panel.panel.groups if g.edge] == ["mixed"] * (not has_source)


def test_rare_alleles_show_a_stranger_who_is_no_more_homozygous(simulated):
    rng, rows = np.random.default_rng(0), len(simulated.variants)
    frequency = np.where(np.arange(rows) % 2, rng.uniform(0.1, 0.9, rows), 0.007)
    theirs = np.where(frequency < 0.01, 0.05, frequency)
    counts = rng.binomial(2, np.repeat([frequency, theirs], [700, 100], axis=0).T)
    counts[::4] = 2 - counts[::4]  # The rare allele may be REF.
    reference = write_bed("a.bed", counts[:, :600], simulated.variants, range(600))
    labels = pd.DataFrame({"sample_id": range(600), "group": "own"})
    panel = pgsgate.panel(reference, labels=labels, **GRCH37)
    new = write_bed("b.bed", counts[:, 600:], simulated.variants, range(200))
    found = simulated.place(new, panel=panel)["group"]
    assert (found[:100] == "own").mean() >= 0.98 and (found[100:] == "unassigned").mean() >= 0.99

    # No listed allele is so rare that it would show who took part, and none has its own frequency.
    rare = panel.panel.loadings.query("pc1 == 0")
    copies = counts[:, :600].sum(axis=1)
    minor = pd.Series(np.minimum(copies, 1200 - copies), simulated.variants["position"])
    sites = pd.MultiIndex.from_frame(simulated.variants[["chrom", "position"]])
    assert minor[sites.isin(pd.MultiIndex.from_frame(rare[["chrom", "position"]]))].min() >= 5
    assert rare["frequency"].nunique() == 2

    # A model's own PCs count them too, unless the files lack them.
    tables = projection_tables(panel.panel.loadings, 2)
    calls = pd.DataFrame(counts[:, 600:], sites)
    scores = []
    for table in tables:
        own = calls.loc[pd.MultiIndex.from_frame(table.rows[["chrom", "position"]])].to_numpy()
        scores.append(np.take_along_axis(table.genotype_weights(), own, axis=1).sum(axis=0))
    missing = np.zeros((len(tables), 200))
    off_axes = project(tables, 2, scores, missing).off_axes(2)
    assert off_axes[:100].max() < 0.05 < off_axes[100:].min()
    scores[-1][:], missing[-1] = 0, len(rare)
    assert project(tables, 2, scores, missing).off_axes(2).max() < 0.05


def test_labels_that_do_not_follow_the_genotypes_make_no_panel(simulated):
    shuffled = np.random.default_rng(0).permutation(simulated.labels["group"])
    bed = simulated.write("a.bed", np.flatnonzero(simulated.reference)[::6])
    with pytest.raises(pgsgate.Refused, match="labels do not follow the genotypes"):
        pgsgate.panel(bed, labels=simulated.labels.assign(group=shuffled), **GRCH37)


def test_paired_sums_are_exact_beyond_what_half_a_lane_holds():
    rng = np.random.default_rng(0)
    values = rng.integers(-(2**24), 2**25, (13, 50, 4)) * rng.choice([-1, 1], (13, 1, 1))
    packed = rng.integers(256, size=(50, 40), dtype=np.uint8)
    codes = (packed[:, :, None] >> np.arange(0, 8, 2) & 3).reshape(50, -1)[:, :157]
    sums = WholeSums(totals := np.zeros((13, 157)), 40)
    for _ in range(9):
        sums.add(packed, PairedValues.of(values))
    sums.carry()
    assert np.abs(totals).max() > 2**31
    np.testing.assert_array_equal(totals, 9 * values[:, np.arange(50)[:, None], codes].sum(axis=1))


def test_places_are_least_squares_over_each_persons_calls(simulated, monkeypatch):
    monkeypatch.setattr(axis_sums, "_TILE", 32)
    loadings = simulated.built.panel.loadings
    counts = with_gaps(simulated.counts[:, -70:], np.linspace(0, 0.6, 70))
    found = simulated.place(write_bed("a.bed", counts[500:], simulated.variants[500:], range(70)))
    counts[:500] = np.nan
    p = loadings[["frequency"]].to_numpy()
    sd = np.sqrt(2 * p * (1 - p))
    standard = (
        counts[pd.Index(simulated.variants["rsid"]).get_indexer(loadings["rsid"])] - 2 * p
    ) / sd
    axes = loadings[AXES].to_numpy() * sd
    design = axes / (axes**2).sum(axis=0)
    expected = [np.linalg.lstsq(design[x == x], x[x == x])[0][:10] for x in standard.T]
    np.testing.assert_allclose(found[PCS], expected, atol=1e-4)


def test_one_person_alone_gets_exactly_their_row_of_any_batch(simulated):
    counts, variants = with_gaps(simulated.counts[:, -50:], 0.1), simulated.variants
    batch = simulated.place(write_bed("batch.bed", counts, variants, range(50)), threads=2)
    own = counts[:, 7:8]
    called = ~np.isnan(own[:, 0])
    turned = variants.assign(
        ref=variants["alt"].str.translate(COMPLEMENT), alt=variants["ref"].str.translate(COMPLEMENT)
    )
    # PLINK writes 0 for an allele that nobody in the file has.
    unseen = variants.assign(alt=variants["alt"].mask(own[:, 0] == 0, "0"))
    for alone in (
        simulated.place(write_bed("own.bed", own, unseen, [7]), threads=1),
        simulated.place(write_bed("turned.bed", 2 - own[::-1], turned[::-1], [7])),
        simulated.place(write_vcf("own.vcf", variants[called], ["7"], as_calls(own[called]))),
        simulated.place("batch.bed", keep=pd.Series(["7"])),
    ):
        assert alone.iloc[0].tolist() == batch.iloc[7].tolist()


def test_dosages_are_placed_the_same_alone_and_near_their_calls(simulated):
    counts, variants = simulated.counts[:, -3:], simulated.variants
    dosages = (counts + np.random.default_rng(0).normal(0, 0.02, counts.shape)).clip(0, 2).round(3)
    batch = simulated.place(write_vcf("batch.vcf", variants, "abc", dosages, "DS"))
    alone = simulated.place(write_vcf("own.vcf", variants, "b", dosages[:, 1:2], "DS"))
    assert alone.iloc[0].tolist() == batch.iloc[1].tolist()
    np.testing.assert_allclose(
        batch[PCS[:2]], simulated.place(simulated.bed)[PCS[:2]][-3:], atol=0.03
    )


def test_a_third_allele_is_not_counted_as_the_panels(simulated):
    counts, variants = simulated.counts[:, -2:], simulated.variants
    third = [min({*"ACGT"} - {v.ref, v.alt}) for v in variants.itertuples()]
    # The panel's counted allele is REF here, and half of the other's copies become a third.
    split = variants.assign(ref=variants["alt"], alt=variants["ref"] + "," + third)
    cells = np.array(["1/2", "0/2", "0/0"])[counts.astype(int)]
    found = simulated.place(write_vcf("split.vcf", split, "ab", cells))
    assert (
        found[PCS].to_numpy().tolist()
        == simulated.place(simulated.bed)[PCS][-2:].to_numpy().tolist()
    )


def test_the_panel_is_lifted_and_too_little_overlap_is_refused(simulated, run):
    variants, counts = simulated.variants, simulated.counts[:, -5:].copy()
    position, minus = on_grch38(variants["chrom"].to_numpy(), variants["position"].to_numpy())
    alleles = {
        a: variants[a].mask(minus, variants[a].str.translate(COMPLEMENT)) for a in ("ref", "alt")
    }
    counts[200:, 0] = np.nan
    write_bed("38.bed", counts, variants.assign(position=position, rsid=".", **alleles), range(5))
    write_chain(Path("to.chain"))
    found = simulated.place("38.bed", genotypes_build="GRCh38", chain="to.chain")
    assert (
        found[PCS][1:].to_numpy().tolist()
        == simulated.place(simulated.bed)[PCS][-4:].to_numpy().tolist()
    )
    assert found["group"][0] == "unassigned" and found.iloc[0, 2:].isna().all()

    options = ("--panel", simulated.panel, "--genotypes-build", "GRCh37", "-o", "out.tsv")
    refused = run("ancestry", "--genotypes", "38.bed", *options)
    assert refused.exit_code == 1 and "Too little overlap" in refused.stderr
    assert not Path("out.tsv").exists()
    with pytest.raises(pgsgate.Refused, match="nobody has calls"):
        simulated.place(write_bed("few.bed", counts[:, :1], variants, [0]))


def test_a_file_of_variants_only_is_refused_until_it_is_declared(simulated):
    own = simulated.counts[:, -1:]
    carried = own[:, 0] > 0
    write_vcf("own.vcf", simulated.variants[carried], "a", as_calls(own[carried]))
    with pytest.raises(pgsgate.Refused, match="--variants-only"):
        simulated.place("own.vcf")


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


def test_the_normalization_is_least_squares_and_a_gamma_regression():
    rng = np.random.default_rng(0)
    pcs = rng.normal(size=(500, 4))
    score = 3 + pcs[:, 0] + rng.normal(size=500) * np.exp(0.4 * pcs[:, 1])
    fit, mean = Normalization.fit(score, pcs), sm.OLS(score, sm.add_constant(pcs)).fit()
    family = sm.families.Gamma(sm.families.links.Log())
    variance = sm.GLM(mean.resid**2 * 500 / 495, sm.add_constant(pcs), family).fit(tol=1e-12)
    np.testing.assert_allclose(
        fit.z(score, pcs), mean.resid / variance.fittedvalues**0.5, atol=1e-5
    )


def test_dosages_that_were_poorly_imputed_get_no_z_though_no_quality_is_stated(simulated):
    write_catalog(simulated.world.weights(), Path("weights.txt"))
    european = simulated.counts[:, simulated.group == "EUR"]
    p, true = european.mean(axis=1, keepdims=True) / 2, european[:, -12:]
    noise = np.repeat([0.1, 0.25, 0.45, 1], 3)
    seen = np.random.default_rng(0).normal(true, noise)
    prior = [(1 - p) ** 2, 2 * p * (1 - p), p**2]
    chances = [prior[n] * np.exp(-(((seen - n) / noise) ** 2) / 2) for n in range(3)]
    dosages = ((chances[1] + 2 * chances[2]) / sum(chances)).round(3)
    r2 = ((dosages - 2 * p) ** 2).sum(axis=0) / ((true - 2 * p) ** 2).sum(axis=0)
    assert (r2[:6] > 0.88).all() and (r2[6:] < 0.72).all()
    sites = simulated.variants.rename(columns={"rsid": "id"})
    vcf = Cohort(sites, dosages, np.arange(12).astype(str), np.zeros(12, bool)).vcf(field="DS")
    z = pgsgate.score("weights.txt", vcf, panel=simulated.panel, **GRCH37).normalized["z"]
    assert z.isna().tolist() == [False] * 6 + [True] * 6
    poor = pd.DataFrame({"sample_id": ["9", "10"]})
    with pytest.raises(Refused, match="dosages are poorly imputed"):
        pgsgate.score("weights.txt", vcf, panel=simulated.panel, keep=poor, **GRCH37)


def test_z_is_standard_in_each_group_and_for_the_admixed_and_strangers_get_none(simulated):
    frequency, rng = simulated.world.frequencies(), np.random.default_rng(0)
    effects = rng.normal(0, 0.01, 3000) + 0.01 * (frequency[1] - frequency[0])
    write_catalog(simulated.world.weights(effects=effects), Path("weights.txt"))
    counts, truth = simulated.counts[:, simulated.new], simulated.group[simulated.new]
    shares = simulated.world.haplotype_shares[:2].mean(axis=0, keepdims=True)
    mixed = replace(simulated.world, haplotype_shares=shares, ancestries={"mixed": 1})
    admixed = draw_cohort(mixed, 150).counts()
    counts, truth = with_gaps(np.hstack([counts, admixed]), 0.05), np.append(truth, ["mixed"] * 150)
    counts[:1000, -1] = np.nan
    # The panel's scores must leave out the rows that these people lack.
    bed = write_bed("a.bed", counts[::2], simulated.variants[::2], range(950))
    result = pgsgate.score("weights.txt", bed, panel=simulated.panel, min_coverage=0.4, **GRCH37)
    raw = result.scores.iloc[:, 1].groupby(truth).agg(["mean", "std"])
    assert raw["mean"]["AFR"] - raw["mean"]["EUR"] > 2 * raw["std"]["EUR"]
    z = result.normalized["z"].groupby(truth).agg(["mean", "std", "count", "size"])
    assert z["count"]["SAS"] < 0.2 * z["size"]["SAS"] and np.isnan(result.normalized["z"].iloc[-1])
    z = z.drop("SAS")
    assert (z["count"] > 0.97 * z["size"]).all()
    # Three standard errors, for groups of about 200 here and in the panel.
    assert (z["mean"].abs() < 0.3).all() and z["std"].between(0.8, 1.2).all()


def test_a_model_that_the_panel_lacks_is_refused(simulated):
    weights = simulated.world.weights()
    write_catalog(weights, Path("weights.txt"))
    loadings = read_panel(FROZEN / "panel").loadings
    sites = loadings.rename(columns={"effect_allele": "alt", "other_allele": "ref"})
    both = pd.concat([simulated.variants, sites], ignore_index=True).drop_duplicates(
        ["chrom", "position"]
    )
    counts = np.random.default_rng(0).binomial(2, 0.5, (len(both), 20))
    bed = write_bed("a.bed", counts, both.assign(rsid="."), range(20))
    with pytest.raises(pgsgate.Refused, match="overlap with the panel"):
        pgsgate.score("weights.txt", bed, panel=FROZEN / "panel", **GRCH37)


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


def test_the_function_and_the_package_share_their_name():
    script = """
import inspect, pickle, pgsgate
from pgsgate import ancestry
import pgsgate.ancestry.panel as module
assert ancestry is pgsgate.ancestry and pgsgate.ancestry.panel is module
assert "genotypes_build" in inspect.signature(ancestry).parameters
assert pickle.loads(pickle.dumps(ancestry)) is ancestry
assert "people" in pgsgate.schema("ancestry").schemas["ancestry"]["properties"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_held_out_people_of_1000_genomes_get_their_own_group(shared):
    bed = shared / "data/genotypes/1kg_phase1_thinned/1kg_phase1_thinned.bed"
    labels = pd.read_csv(shared / "data/genotypes/1kg_panel/labels.tsv", sep="\t", index_col=0)
    files = open_genotypes(bed)
    variants, group = (
        files.find(None).rename(columns={"id": "rsid"}),
        labels["group"].reindex(files.ids),
    )
    counts = np.vstack([block.dosages(len(group)).dosage for block in files.read(variants)])
    inside = (np.arange(len(group)) % 2 == 0) & group.isin(["EUR", "AFR", "AMR"])
    reference = write_bed("a.bed", counts[::2, inside], variants[::2], files.ids[inside])
    found = pgsgate.ancestry(bed, panel=pgsgate.panel(reference, labels=labels, **GRCH37), **GRCH37)
    right = found.table["group"].to_numpy() == group.replace("EAS", "unassigned")
    assert right[~inside & group.isin(["EUR", "AFR", "AMR"])].mean() >= 0.97
    assert right[group == "EAS"].mean() >= 0.9
