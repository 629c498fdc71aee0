"""What differs between two models."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pgsgate.core.arrays import blocks
from pgsgate.core.genome import CHROMOSOME_NAMES
from pgsgate.model.changes import (
    ChangedVariant,
    SettingChange,
    VersionChanges,
    WeightChanges,
)
from pgsgate.model.digest import table_digest
from pgsgate.model.spec import ModelSpec
from pgsgate.prediction.sentinels import SENTINELS
from pgsgate.registry.model_files import Version
from pgsgate.registry.pairing import Pairs, pair_rows
from pgsgate.weights.table import WeightTable

_LARGEST = 10


def compare_settings(old: ModelSpec, new: ModelSpec) -> tuple[SettingChange, ...]:
    """Build, use, claims, slopes and calibration: everything in the spec, by dotted name."""
    before, after = (dict(_flattened(spec.model_dump(mode="json"), "")) for spec in (old, new))
    return tuple(
        SettingChange(setting=name, old=before.get(name), new=after.get(name))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    )


def _flattened(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, list) and any(isinstance(item, dict) for item in node):
        node = {item.get("name", place): item for place, item in enumerate(node, 1)}
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _flattened(value, f"{path}.{key}".lstrip("."))
    elif node != []:
        yield path, node


def compare_weights(
    component: str, old: WeightTable | None, new: WeightTable | None
) -> WeightChanges:
    """Rows pair up by site and alleles, in either order. Across builds they pair by rsID."""
    if old is None or new is None:
        added, removed = len(new or ()), len(old or ())
        return WeightChanges(component=component, added=added, removed=removed)
    by_rsid = old.build != new.build or old.build is None
    pairs = pair_rows(old, new, by_rsid=by_rsid)
    parts = (Pairs(*(column[block] for column in pairs)) for block in blocks(len(old)))
    counts = np.sum([_count_changes(old, new, part) for part in parts], axis=0)
    reweighted, swapped, new_frequency, new_indel_type = counts.tolist()
    # For each copy of the new effect allele: at the rows that have gone, and at the new table's.
    gone, was, now = _per_copy(old), np.zeros(len(new)), _per_copy(new)
    was[pairs.after] = np.where(pairs.swapped, -1, 1) * gone[pairs.before]
    gone[pairs.before] = 0
    length = np.sqrt(gone @ gone + was @ was) * np.linalg.norm(now)
    moved = [(old, row, gone[row], None) for row in _largest(gone)] + [
        (new, row, was[row] if row in pairs.after else None, now[row])
        for row in _largest(now - was)
    ]
    moved.sort(key=lambda change: -abs((change[3] or 0) - (change[2] or 0)))
    return WeightChanges(
        component=component,
        paired_by="rsid" if by_rsid else "position",
        added=len(new) - len(pairs.after),
        removed=len(old) - len(pairs.before),
        reweighted=reweighted,
        swapped=swapped,
        unchanged=len(pairs.after) - reweighted - swapped,
        new_frequency=new_frequency,
        new_indel_type=new_indel_type,
        similarity=float(was @ now / length) if length else None,
        largest=tuple(
            ChangedVariant(
                variant=_label(table.rows.iloc[row]),
                effect_allele=table.rows["effect_allele"].iloc[row],
                old=before,
                new=after,
            )
            for table, row, before, after in moved[:_LARGEST]
        ),
    )


def _count_changes(old: WeightTable, new: WeightTable, pairs: Pairs) -> np.ndarray:
    """Reweighted, swapped, with a new frequency, and with a new indel type."""
    weights = old.genotype_weights(pairs.before), new.genotype_weights(pairs.after)
    same = np.isclose(*weights, rtol=1e-12, atol=0, equal_nan=True).all(axis=1)
    was = old.rows["frequency"].to_numpy()[pairs.before]
    now = new.rows["frequency"].to_numpy()[pairs.after]
    new_frequency = ~np.isclose(np.where(pairs.swapped, 1 - was, was), now, equal_nan=True)
    changes = ~same & ~pairs.swapped, pairs.swapped, new_frequency, pairs.new_indel_type
    return np.count_nonzero(changes, axis=1)


def _per_copy(table: WeightTable) -> np.ndarray:
    parts = map(table.genotype_weights, blocks(len(table)))
    return np.concatenate([np.nan_to_num(part[:, 2] - part[:, 0]) / 2 for part in parts])


def _largest(changes: np.ndarray) -> list[int]:
    """Their rows. Of equal changes, the earliest are taken."""
    rows = np.flatnonzero(changes)
    return sorted(pd.Series(np.abs(changes[rows]), rows).nlargest(_LARGEST).index)


def _label(row: pd.Series) -> str:
    return row["rsid"] or f"{CHROMOSOME_NAMES.get(row['chrom'], '?')}:{row['position']}"


def model_changes(old: Version, new: Version) -> VersionChanges:
    """All but the metrics, which take a registry."""
    tables = [
        {(name, table_digest(table)) for name, table in version.model.tables.items()}
        for version in (old, new)
    ]
    return VersionChanges(
        old=str(old),
        new=str(new),
        same_content=old.digest == new.digest,
        weights=tuple(
            compare_weights(name, old.model.weights.get(name), new.model.weights.get(name))
            for name in {**old.model.weights, **new.model.weights}
        ),
        settings=compare_settings(old.model.spec, new.model.spec),
        tables=tuple(sorted({name for name, _ in tables[0] ^ tables[1]} - {SENTINELS})),
        metrics=(),
    )
