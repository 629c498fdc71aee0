"""Coverage, with the likely causes when it is low."""

from pathlib import Path

from pgsgate.core.coverage import Coverage
from pgsgate.core.weights import WeightTable
from pgsgate.validators.coverage import measure_coverage
from pgsgate.validators.harmonization import Harmonization
from pgsgate.validators.harmonize import Find


def assess_overlap(
    table: WeightTable,
    harmonization: Harmonization,
    find: Find,
    *,
    original: WeightTable | None = None,
    chain: Path | None = None,
) -> Coverage:
    return measure_coverage(table, harmonization)
