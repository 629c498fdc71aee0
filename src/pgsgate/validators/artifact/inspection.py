"""Every check of a weight table, in one pass, and what waiving one does to the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgsgate.io.fasta import Reference
from pgsgate.validators.artifact.duplicates import check_duplicates
from pgsgate.validators.artifact.reference_alleles import check_reference
from pgsgate.validators.artifact.scale import check_scale
from pgsgate.weights.cells import choose, relabelled
from pgsgate.weights.faults import (
    DROP_FREQUENCIES,
    KINDS,
    SKIP_ROWS,
    ZERO_WEIGHTS,
    Fault,
    Findings,
    quoted,
)
from pgsgate.weights.history import UNMAPPED_ROWS, UNMAPPED_SHARE, unmapped
from pgsgate.weights.rows import is_catalog_id
from pgsgate.weights.table import NOT_ONE_VARIANT, WeightTable


@dataclass(frozen=True)
class Inspection:
    table: WeightTable  # with the waivers applied; fit for use only if every fault is waived
    faults: list[Fault]
    notes: list[str]


def check_table(table: WeightTable) -> list[Fault]:
    """The faults of a table made in memory, less those that it records as waived."""
    findings = Findings(table.source or None, np.asarray(table.rows.get("line", ())))
    if table.lacks_build:
        findings.add("build", "The table has positions and no build.")
    return [fault for fault in inspect(table, findings).faults if not fault.waived]


def inspect(
    table: WeightTable,
    findings: Findings,
    allow: Sequence[str] = (),
    reference: Reference | None = None,
) -> Inspection:
    """Add to the `findings` of the reader, and apply `allow` and the table's own waivers."""
    from pgsgate.validators.artifact.schema import check_schema  # pandera is slow to import

    rows = table.rows
    if not len(rows) and ZERO_WEIGHTS not in findings:
        findings.add("no-rows", "The table has no rows of weights.")
    if not len(rows) or not check_schema(table, findings):
        return Inspection(table, findings.faults(), [])
    _check_header(table, findings)
    check_scale(table, findings)
    _check_located(table, findings)
    _check_rsids(table, findings)
    skipping = [code for code, kind in KINDS.items() if kind.waiver == SKIP_ROWS]
    usable = table.scorable() & ~findings.rows_with(*skipping)
    duplicated = check_duplicates(table, usable, findings)
    notes = [] if reference is None else [check_reference(table, usable, reference, findings)]
    faults = findings.faults([*allow, *table.waived])
    return Inspection(_waive(table, faults, findings, duplicated), faults, notes)


def _check_header(table: WeightTable, findings: Findings) -> None:
    try:
        unmapped(table.header)
    except ValueError:
        problem = f"{UNMAPPED_ROWS} and {UNMAPPED_SHARE} are not a count and a share from 0 to 1."
        findings.add("header", problem)


def _check_located(table: WeightTable, findings: Findings) -> None:
    """Some rows with no place count against coverage. A table with none at all is at fault."""
    placed = (table.column("position") > 0) & (table.column("chrom") > 0)
    if placed.any() or findings.rows_with("chromosome", "position").any():
        return
    named = (table.column("rsid") != "") & table.scorable()
    # A score made of haplotypes alone is sound, though no cohort's genotypes will cover it.
    if not named.any() and not table.column("unscorable").isin(NOT_ONE_VARIANT).all():
        findings.add("no-location", "No row has a position or an rsID that can be used.")


def _check_rsids(table: WeightTable, findings: Findings) -> None:
    """In a Catalog file. A column of other names is a choice; a few among rsIDs are slips."""
    if "format_version" not in table.header or findings.columns.get("id", "").lower() != "rsid":
        return
    ids = table.column("rsid")
    odd = ~is_catalog_id(ids)
    if odd.any() and odd.sum() < (ids != "").sum() / 2:
        odd &= table.scorable()
        findings.add_rows("rsid", "id", odd, lambda row: f"{quoted(ids[row])} is not an rsID.")


def _waive(
    table: WeightTable, faults: list[Fault], findings: Findings, duplicated: np.ndarray
) -> WeightTable:
    """A waiver never makes a doubtful row count: the row is set aside, against coverage."""
    waived = sorted({fault.code for fault in faults if fault.waived})
    # A file written from waived weights says so. That is a record, and excuses nothing.
    recorded = table.header.get("waived", "").split(",")
    earlier = [code for code in recorded if code in KINDS and KINDS[code].waiver]
    if not waived and not earlier:
        return table
    rows = table.rows
    for code in waived:
        if KINDS[code].waiver == DROP_FREQUENCIES:
            # Percentages under 1 look like shares, so none of the column can be trusted.
            rows = rows.assign(frequency=np.nan)
        elif KINDS[code].waiver == SKIP_ROWS:
            wrong = duplicated if code == "duplicate" else findings.rows_with(code)
            reason = relabelled(np.zeros(len(rows), int), [f"waived {code}"])
            rows = rows.assign(unscorable=choose(wrong, reason, rows["unscorable"].array))
    return replace(table, rows=rows, waived=tuple(sorted({*waived, *earlier, *table.waived})))
