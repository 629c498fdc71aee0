"""People are known again by their genotypes."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.genotype_sketch import PER_COPY, _summed, signs_of
from pgsgate.cohort.recognition import shared_with_fit, with_sketch
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.registry.sources import load_one
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from pgsgate.weights.writers import write_catalog

WORLD = make_world(200, ancestries={"EUR": 1})


def test_five_percent_of_real_people_show_in_another_file_format(shared):
    def cohort(suffix):
        files = open_genotypes(shared / f"data/genotypes/1kg_PGS000586/PGS000586_GRCh38.{suffix}")
        return Cohort(pd.DataFrame(index=files.ids), genotypes=files)

    def some(cohort, rows):
        return replace(cohort, people=cohort.people.iloc[rows])

    weights = load_one(shared / "data/scores/catalog/PGS000586_hmPOS_GRCh38.txt.gz")
    order = np.random.default_rng(0).permutation(3202)  # so that relatives are on both sides
    model = with_sketch(PgsModel(ModelSpec(), {"all": weights}), some(cohort("bgen"), order[:1600]))
    (apart,) = shared_with_fit(model, some(vcf := cohort("vcf.gz"), order[1600:]))
    (overlapping,) = shared_with_fit(model, some(vcf, order[1520:3120]))
    assert apart.share == 0 and apart.detectable < 0.05
    assert overlapping.share == pytest.approx(0.05, abs=0.015)


def test_independence_goes_by_genotypes_through_two_calibrations():
    drawn = draw_cohort(WORLD, 4500, prevalence=0.3, missing=0.01)

    def written(name, first, prefix=""):
        """1,500 people, numbered from 1."""
        ids = [f"{prefix}{number}" for number in range(1, 1501)]
        people = drawn.people[first : first + 1500].assign(sample_id=ids)
        packed = drawn.packed[:, first // 4 : first // 4 + 375].copy()
        return replace(drawn, people=people, packed=packed).write(Path(name), name)

    def independence(cohort):
        checks = pgsgate.validate("m/3", cohort=cohort).verdict.checks
        (found,) = (
            c for c in checks if (c.check, c.cohort) == ("independence", cohort.parent.name)
        )
        return found

    write_catalog(WORLD.weights("GRCh38"), Path("weights.txt"))
    pgsgate.register("weights.txt", name="m")
    pgsgate.calibrate("m/1", written("one", 0))
    pgsgate.calibrate("m/2", written("two", 1500))
    assert independence(written("strangers", 3000)).status == "pass"
    assert independence(written("some", 2924, "new-")).status == "fail"
    assert "genotypes put about" in independence(written("same", 0, "new-")).message


def test_a_model_of_few_variants_gets_no_sketch():
    world = make_world(10)
    path = draw_cohort(world, 300).write(Path("in"))
    files = open_genotypes(path.parent / "genotypes.bed")
    cohort = Cohort(pd.DataFrame(index=files.ids), genotypes=files, build="GRCh37")
    assert with_sketch(PgsModel(ModelSpec(), {"all": world.weights()}), cohort) is None


def test_stored_sketches_stay_comparable_and_do_not_depend_on_order():
    dosages = (np.arange(40 * 2100).reshape(40, -1) ** 2 % 101 % 3 * PER_COPY).astype(np.uint8)
    assert signs_of(dosages, "seed", 50) == signs_of(dosages[:, ::-1], "seed", 50)
    assert signs_of(dosages[:, :2], "seed", 50).hex() == "48484b7f7fb77f5b"


@pytest.mark.parametrize(("people", "side", "threads"), [(1, 1, 1), (1024, 8, 2), (2500, 37, 3)])
def test_the_sum_of_patterns_is_that_of_plain_arithmetic(people, side, threads):
    dosages = np.random.default_rng(side).integers(0, 2 * PER_COPY + 1, (9, people), np.uint8)
    dosages[:, people // 9 :] = 0  # Alike, these people make the largest sums that there can be.
    drawn = np.frombuffer(hashlib.shake_128(b"seed").digest(side * 80), "<u4").astype(int)
    drawn = drawn.reshape(side, 2, 10).transpose(1, 0, 2)
    phases = drawn[..., :1] + (drawn[..., 1:] % 409 - 204) @ dosages
    first, second = np.rint(15 * np.cos(phases % 8192 * 2 * np.pi / 8192))
    np.testing.assert_array_equal(_summed(dosages, "seed", 204, side, threads), first @ second.T)
