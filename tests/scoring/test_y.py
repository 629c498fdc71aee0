"""Rows on Y add nothing for someone who has no Y."""

from dataclasses import replace

import numpy as np
import pytest

from tests.scoring.made_up import contributions, draw
from tests.scoring.test_engine import assert_close, scored

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture
def cohort():
    """Half of its variants are on Y, where only men have calls."""
    cohort = draw(30, 20, chromosomes=(1, 24))
    cohort.calls[10:] = 2 * (cohort.calls[10:] // 2)
    cohort.calls[10:, ~cohort.male] = np.nan
    return cohort


def expected(table, copies, has_y):
    added = contributions(table, copies)
    return added[:10].sum(axis=0) + added[10:].sum(axis=0) * has_y


@pytest.mark.parametrize("write", ["bed", "vcf"])
@pytest.mark.parametrize("frequency", [np.nan, 0.3])
def test_women_get_nothing_on_y_and_lack_no_call_there(cohort, write, frequency):
    table, copies = cohort.model(frequency=frequency)
    options = {"parts": 1, "missingness": True, "variance": True, "blank_sparse": True}
    [model] = scored([table], getattr(cohort, write)(), **options).models
    assert_close(model.score, expected(table, copies, cohort.male))
    assert not model.parts["chrY"][~cohort.male].any()
    missing = np.isnan(copies[:10]).sum(axis=0) + np.isnan(copies[10:]).sum(axis=0) * cohort.male
    assert_close(model.missing_share, missing / 20)
    assert not model.missing_variance[missing == 0].any()


def test_a_stray_call_makes_no_man_and_stated_sex_comes_before_calls(cohort):
    woman, man = np.flatnonzero(~cohort.male)[0], np.flatnonzero(cohort.male)[0]
    cohort.calls[10, woman], cohort.calls[10:, man] = 2, np.nan
    table, copies = cohort.model(frequency=0.3)
    [by_fam] = scored([table], cohort.bed()).models
    assert_close(by_fam.score, expected(table, copies, cohort.male))
    cohort.calls[10:] = 0  # as when gaps are filled with the reference
    table, copies = cohort.model(frequency=0.3)
    [stated] = scored([table], cohort.vcf(), male=cohort.male, female=~cohort.male).models
    assert_close(stated.score, expected(table, copies, cohort.male))


def test_uncalled_y_rows_are_lost_only_where_somebody_has_a_y(cohort):
    women = cohort.people(~cohort.male)
    table, _ = women.model()
    assert scored([table], women.bed()).models[0].coverage.scored == 20
    men = replace(women, male=~women.male)
    assert scored([table], men.bed()).models[0].coverage.statuses["no_calls"] == 10


def test_absent_y_rows_are_missing_calls_only_for_men(cohort):
    table, copies = cohort.model(frequency=0.3)
    copies[10:] = np.nan
    files = cohort.variants(slice(10)).bed()
    [model] = scored([table], files, absent="missing", missingness=True).models
    assert_close(model.score, expected(table, copies, cohort.male))
    assert_close(model.missing_share, np.isnan(copies[:10]).mean(axis=0) / 2 + cohort.male / 2)
