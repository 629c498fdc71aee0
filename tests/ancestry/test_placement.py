"""People's PCs and groups, against populations whose truth is known."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.ancestry import axis_sums
from pgsgate.ancestry.placement import AXES, PCS
from pgsgate.ancestry.projection import project, projection_tables
from pgsgate.ancestry.whole_sums import PairedValues, WholeSums
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.simulate.assembly import on_grch38, write_chain
from pgsgate.validators.alleles import COMPLEMENT
from tests.ancestry.conftest import GRCH37, with_gaps, write_bed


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
    said = " ".join(refused.stderr.split())
    assert "the panel's SNPs are on" in said and "weights" not in said and " rows" not in said
    assert not Path("out.tsv").exists()
    with pytest.raises(pgsgate.Refused, match="nobody has calls"):
        simulated.place(write_bed("few.bed", counts[:, :1], variants, [0]))


def test_a_file_of_variants_only_is_refused_until_it_is_declared(simulated):
    own = simulated.counts[:, -1:]
    carried = own[:, 0] > 0
    write_vcf("own.vcf", simulated.variants[carried], "a", as_calls(own[carried]))
    with pytest.raises(pgsgate.Refused, match="--variants-only"):
        simulated.place("own.vcf")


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
