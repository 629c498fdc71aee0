import pytest

from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world


@pytest.fixture(scope="session")
def world():
    return make_world(600, causal=25, sd=0.8, ancestries={"EUR": 0.6, "AFR": 0.36, "SAS": 0.04})


@pytest.fixture(scope="session")
def small(world):
    return draw_cohort(world, 3000, prevalence=0.3, missing=0.002, seed=5)
