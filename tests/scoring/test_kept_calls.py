import numpy as np
import pytest

from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.genotypes.reader import RareCalls
from pgsgate.scoring.engine import score_cohort
from pgsgate.scoring.kept_calls import NO_CALL, keep_block
from pgsgate.weights.table import WeightTable
from tests.training.helpers import ids, random_counts, sites, write_bed, write_vcf


@pytest.mark.parametrize("kept_people", [None, np.array([1, 4, 30])])
@pytest.mark.parametrize("form", ["bed", "vcf"])
def test_the_kept_calls_are_the_files_for_the_effect_allele(tmp_path, form, kept_people):
    rng = np.random.default_rng(0)
    counts, found = random_counts(rng, 40, 61, missing=0.1), sites(41)
    if form == "vcf":
        counts = (counts * rng.random(counts.shape)).round(2)
    path = (write_bed if form == "bed" else write_vcf)(tmp_path / f"g.{form}", counts)
    counts_alt = rng.random(41) < 0.5
    effect, other = np.where(counts_alt, [["G"], ["A"]], [["A"], ["G"]])
    alleles = {"effect_allele": effect, "other_allele": other}
    table = WeightTable.from_columns(
        "t", "GRCh37", **found[["chrom", "position"]], **alleles, weight=1.0
    )
    order, rows = rng.permutation(61)[:50], np.array([0, 3, 4, 17, 39, 40])
    asked = {"people": ids(61)[order], "kept_rows": {0: rows}, "kept_people": kept_people}
    (scored,) = score_cohort([table], open_genotypes(path), "GRCh37", **asked).models

    people = order if kept_people is None else order[kept_people]
    copies = np.vstack([counts, np.full(61, np.nan)])  # the files lack the last row
    copies = np.where(counts_alt[:, None], copies, 2 - copies)[rows][:, people]
    assert list(scored.calls.ids) == list(ids(61)[people])
    expected = np.nan_to_num(np.rint(100 * copies), nan=NO_CALL)
    backwards, as_filed = np.arange(len(people))[::-1], np.argsort(people)
    for who in (backwards, *(as_filed[first : first + 9] for first in range(len(people)))):
        assert (scored.calls.of(who) == expected[:, who]).all()


def test_calls_that_are_stored_as_lists_are_filled_in():
    listed = RareCalls(np.array([0, 2]), np.array([0, 1, 3]), np.array([2 << 2 | 1, 3, 3 << 2]))
    kept = keep_block(np.array([7]), listed, np.array([1]), None, 4)
    assert kept.calls.tolist() == [[NO_CALL, 200, 200, 0]]
