import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgsgate.scoring import dosage_kernel
from pgsgate.scoring.block_values import BlockValues
from pgsgate.scoring.packed import CodeCounts, PackedSums, add_packed, count_codes, sample_mask
from tests.scoring.made_up import pack

SAMPLES = st.sampled_from([1, 3, 4, 31, 127, 128, 129, 255, 257, 2049, 8200])
VARIANTS = st.sampled_from([1, 2, 7, 8, 9, 128, 129, 300])


def looked_up(values, codes):
    return values[:, np.arange(len(codes))[:, None], codes].sum(axis=1)


@given(SAMPLES, VARIANTS, st.integers(-200, 200), st.integers(0, 99))
def test_packed_sums_equal_plain_look_ups_at_any_scale(samples, variants, exponent, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 4, (variants, samples))
    values = rng.normal(size=(4, variants, 4)) * 10.0**exponent
    values[1, rng.random(variants) < 0.8] = values[2] = 0
    sums = np.zeros((4, samples))
    add_packed(pack(codes), values, sums)
    assert np.abs(sums - looked_up(values, codes)).max() < 1e-7 * 10.0**exponent
    assert not sums[2].any()


@pytest.mark.parametrize("samples", [1, 129, 8200, 17_000])
@pytest.mark.parametrize(("columns", "variants"), [(5, 1), (8, 33), (21, 70)])
def test_many_columns_of_any_density_equal_plain_look_ups(samples, columns, variants):
    rng = np.random.default_rng(samples)
    codes, values = rng.integers(0, 4, (variants, samples)), rng.normal(size=(40, variants, 4))
    shares = rng.permutation(np.append(np.ones(columns), rng.random(40 - columns) ** 4))
    values[rng.random((40, variants)) >= shares[:, None]] = 0
    # Each value comes as two terms, as a dominant and a recessive row of one variant do.
    halves = BlockValues.of(np.repeat(values / 2, 2, axis=1))
    sums = PackedSums(40, samples)
    sums.add_terms(pack(codes), replace(halves, row=halves.row // 2))
    expected = [looked_up(own[None], codes)[0] for own in values]
    assert np.abs(sums.finish() - expected).max() < 1e-7


@given(SAMPLES, VARIANTS, st.integers(0, 99))
def test_codes_are_counted_among_the_included_samples_only(samples, variants, seed):
    rng = np.random.default_rng(seed)
    codes, included = rng.integers(0, 4, (variants, samples + 3)), rng.random(samples) < 0.7
    packed = pack(codes)[:, : -(-samples // 4)]
    expected = [np.bincount(row[:samples][included], minlength=4) for row in codes]
    np.testing.assert_array_equal(count_codes(packed, sample_mask(included)), expected)


@given(SAMPLES, st.sampled_from([1, 14, 15, 16, 255, 256, 700]), st.integers(0, 3), st.booleans())
def test_each_samples_calls_of_one_code_are_counted(samples, variants, code, everywhere):
    rng = np.random.default_rng(variants)
    codes = np.where(everywhere, code, rng.integers(0, 4, (variants, samples)))
    rows, counts = np.flatnonzero(everywhere | (rng.random(variants) < 0.8)), CodeCounts(samples)
    for some in np.split(rows, [3, 250]):
        counts.add(pack(codes), some, code)
    np.testing.assert_array_equal(counts.total(), (codes[rows] == code).sum(axis=0))


@pytest.mark.parametrize("code", range(4))
def test_nothing_overflows_when_every_call_takes_the_largest_value(code):
    packed = pack(np.full((300, 20_000), code))
    largest = (2**36 - 4) / 4e10
    values = np.full((1, 300, 4), -largest)
    values[..., code] = largest
    sums = np.zeros((1, 20_000))
    add_packed(packed, values, sums)
    np.testing.assert_allclose(sums, 300 * largest, rtol=1e-9)
    assert (count_codes(packed, sample_mask(np.ones(20_000, bool)))[:, code] == 20_000).all()


@pytest.mark.parametrize("frequency", [0.3, 0.002])
def test_sums_are_within_a_millionth_of_an_sd_of_the_exact_sum(frequency):
    rng = np.random.default_rng(0)
    codes = rng.binomial(2, frequency, (20_000, 64))
    weights = rng.standard_t(2, 20_000) * 10.0 ** rng.integers(-6, 0, 20_000)
    sums = np.zeros((1, 64))
    add_packed(pack(codes), (weights[:, None] * np.arange(4))[None], sums)
    exact = np.array([math.fsum(person * weights) for person in codes.T])
    assert np.abs(sums[0] - exact).max() < 1e-6 * exact.std()


def test_shapes_that_do_not_fit_never_reach_the_kernel():
    packed = np.zeros((2, 3), np.uint8)
    for values, sums in [((1, 2, 4), (1, 13)), ((1, 3, 4), (1, 12)), ((2, 2, 4), (1, 12))]:
        with pytest.raises(ValueError, match="do not fit"):
            add_packed(packed, np.ones(values), np.zeros(sums))
    with pytest.raises(ValueError, match="does not fit"):
        count_codes(packed, np.zeros(2, np.uint8))


@given(SAMPLES, st.integers(1, 9), st.integers(0, 99))
def test_dosage_sums_equal_the_expectation_over_genotypes(samples, variants, seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([1, 1, 1], (variants, samples))
    chances[rng.random((variants, samples)) < 0.1] = np.nan
    dosage, one_copy = (np.float32(chances @ by) for by in ([0, 1, 2], [0, 1, 0]))
    values = rng.normal(size=(2, variants, 4))
    values[0, :, :3] = values[0, :, :1] * np.arange(3)
    sums, included = np.zeros((2, samples)), rng.random(samples) < 0.7
    dosage_kernel.add_dosages(dosage, one_copy, values, sums)
    expected = np.einsum("vsg,cvg->cvs", chances, values[..., :3])
    expected = np.where(np.isnan(expected), values[..., 3:], expected).sum(axis=1)
    np.testing.assert_allclose(sums, expected, atol=1e-5)

    called, copies = np.zeros((2, variants))
    dosage_kernel.sum_called(dosage, included.view(np.uint8), called, copies)
    np.testing.assert_array_equal(called, np.isfinite(dosage[:, included]).sum(axis=1))
    np.testing.assert_allclose(copies, np.nansum(dosage[:, included], 1, float), atol=1e-6)


def test_a_cpu_without_vector_instructions_gets_the_same_bits(tmp_path):
    code = """
import numpy as np
from pgsgate.cohort.genotype_sketch import signs_of
from pgsgate.scoring.packed import CodeCounts, add_packed, count_codes, sample_mask
rng, sums = np.random.default_rng(0), np.zeros((2, 299))
packed = rng.integers(0, 256, (200, 75), np.uint8)
add_packed(packed, rng.random((2, 200, 4)), sums)
found = sums.tobytes() + count_codes(packed, sample_mask(np.ones(299, bool))).tobytes()
(missing := CodeCounts(299)).add(packed, np.arange(200), 1)
found += missing.total().tobytes() + signs_of(packed % 41, "seed", 50)
"""
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", code + "print(found.hex())"]
    there = subprocess.check_output(command, env=os.environ | generic, text=True)
    exec(code, here := {})
    assert there.strip() == here["found"].hex()
