"""A claim against the most that the trait's heritability allows."""

import pytest

from pgsgate.gate.prospective import check_ceiling
from pgsgate.model.hazard import Heritability
from pgsgate.model.spec import Claim, ModelSpec


@pytest.mark.parametrize(("claim", "status"), [(0.75, "pass"), (0.85, "inconclusive")])
def test_a_claim_above_the_ceiling_is_flagged(claim, status):
    spec = ModelSpec(
        claims=[Claim(value=claim)], heritability=Heritability(value=0.3, prevalence=0.1)
    )
    assert [check.status for check in check_ceiling(spec)] == [status]
