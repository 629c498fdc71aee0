"""Weights from wherever a command's WEIGHTS points: a file, a DataFrame or a registered version."""

import glob
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pgsgate.core.errors import DATA_FRAME, InputError, Refused
from pgsgate.core.genome import Build, parse_build
from pgsgate.io.cache import cached_score
from pgsgate.io.files import natural_order
from pgsgate.io.frames import Tabular
from pgsgate.model.reference import ModelReference, parse_reference
from pgsgate.validators.artifact.inspection import inspect
from pgsgate.weights.columns import ColumnNames, parse_columns
from pgsgate.weights.faults import KINDS, ZERO_WEIGHTS, Fault, Findings, parse_allow
from pgsgate.weights.read import UNNAMED, UncheckedScore, read_weights
from pgsgate.weights.table import WeightTable


def each_source(weights: Tabular | Iterable[Tabular]) -> list[Tabular]:
    """One or several, as a list. Among several, a DataFrame with no name is named by its place."""
    sources = [weights] if isinstance(weights, str | PathLike | pd.DataFrame) else list(weights)
    known = all(isinstance(source, str | PathLike | pd.DataFrame) for source in sources)
    # A dictionary's keys would be taken for files.
    if not sources or not known or isinstance(weights, Mapping):
        remedy = "Give a weight file, a pandas DataFrame or a model, or a list of them."
        raise InputError("No weights were given in a form that can be read.", remedy=remedy)
    sources = [each for source in sources for each in _matching(source)]
    for place, source in enumerate(sources):
        if isinstance(source, pd.DataFrame) and len(sources) > 1:
            sources[place] = named = source.copy(deep=False)
            named.attrs.setdefault("pgs_name", f"{UNNAMED}_{place + 1}")
    return sources


def _matching(source: Tabular) -> list[Tabular]:
    """The files of a glob, which can be more than a shell would pass. Anything else is itself."""
    if isinstance(source, pd.DataFrame) or os.path.lexists(source):
        return [source]
    found = glob.glob(str(Path(source).expanduser()), recursive=True)  # noqa: PTH207
    return [*sorted((f for f in found if not Path(f).is_dir()), key=natural_order)] or [source]


def source_name(source: Tabular) -> str:
    """For one that cannot be read, and so has no score to be named after."""
    return str(source.attrs.get("pgs_name") if isinstance(source, pd.DataFrame) else source)


@dataclass(frozen=True)
class LoadedScores:
    tables: list[WeightTable]
    # Each bad score's name and why. The code is `zero-weights` for one that is merely empty.
    refused: list[tuple[str, Refused]]

    def sound(self) -> list[WeightTable]:
        for _, refusal in self.refused:
            if refusal.code != ZERO_WEIGHTS or not self.tables:
                raise refusal
        return self.tables


def load_each(
    source: Tabular,
    *,
    build: str | None = None,
    allow: Iterable[str] = (),
    columns: ColumnNames = None,
    registry: str | None = None,
) -> LoadedScores:
    """Each score in `source`, read and checked. One with a fault does not stop the others.

    `source` is a file, a DataFrame, `NAME/V`, `NAME@production`, or a fetched score's ID.
    """
    allowed, loaded = parse_allow(allow), LoadedScores([], [])
    for score in read_source(source, build=build, columns=columns, registry=registry):
        found = inspect(score.table, score.findings, allowed)
        if faults := [fault for fault in found.faults if not fault.waived]:
            loaded.refused.append((found.table.name, _refusal(faults, found.table)))
        elif found.table.lacks_build:
            raise InputError(
                "Nothing says which genome build the positions are on.",
                remedy="Pass --build GRCh37 or --build GRCh38.",
                file=source,
                code="build",
            )
        else:
            loaded.tables.append(found.table)
    return loaded


def load_weights(source: Tabular, **options: Any) -> list[WeightTable]:
    """As `load_each`, but raises `Refused` at a fault. An empty score among others is left out."""
    return load_each(source, **options).sound()


def load_one(source: Tabular, **options: Any) -> WeightTable:
    """As `load_weights`, for a task that takes exactly one score."""
    loaded = load_each(source, **options)
    tables = loaded.sound()
    names = [table.name for table in tables] + [name for name, _ in loaded.refused]
    if len(names) > 1:
        raise InputError(
            f"The table holds {len(names)} scores: {', '.join(names[:30])}.",
            remedy=f"Choose one, as in --columns score={tables[0].name}.",
            file=source,
        )
    return tables[0]


def read_source(
    source: Tabular, *, build: str | None, columns: ColumnNames, registry: str | None
) -> list[UncheckedScore]:
    """Not yet checked. A file of that name comes before a version or a fetched score."""
    on = parse_build(build) if build else None
    if isinstance(source, str) and not Path(source).exists():
        if reference := parse_reference(source):
            return _registered(reference, on, parse_columns(columns).get("score"), registry)
        source = cached_score(source, on) or source
    return read_weights(source, build=on, columns=columns)


def _refusal(faults: list[Fault], table: WeightTable) -> Refused:
    """One message: the first fault, and how many more there are."""
    first = min(faults, key=lambda fault: fault.code == ZERO_WEIGHTS)
    totals = {fault.code: fault.total for fault in faults}
    remedy = first.remedy
    if KINDS[first.code].waiver:
        remedy += f" To accept the fault, pass --allow {first.code}."
    if (count := sum(totals.values())) > 1:
        remedy += f" `pgsgate check` lists all {count:,} faults ({', '.join(totals)})."
    if table.source == DATA_FRAME and table.name != UNNAMED:
        remedy += f" The score is {table.name}."
    return Refused(
        f"{first.problem} [{first.code}]",
        remedy=remedy,
        file=first.file,
        line=first.line,
        column=first.column,
        code=first.code,
    )


def _registered(
    reference: ModelReference, build: Build | None, wanted: list[str] | None, registry: str | None
) -> list[UncheckedScore]:
    from pgsgate.registry.location import open_registry

    model = open_registry(registry).load(reference).model
    if build and model.spec.build not in (None, build):
        raise InputError(
            f"{reference} is on {model.spec.build}, and --build says {build}.",
            remedy="Leave --build out: a version knows its own.",
        )
    scores = []
    for component, weights in model.weights.items():
        name = str(reference) if len(model.weights) == 1 else f"{reference}:{component}"
        if not wanted or {name, component} & set(wanted):
            table = replace(weights, name=name, source=str(reference), waived=model.spec.waived)
            findings = Findings(str(reference), table.rows["line"].to_numpy())
            scores.append(UncheckedScore(table, findings, "registered version"))
    if not scores:
        raise InputError(
            f"{reference} holds no such score.", remedy=f"Choose from: {', '.join(model.weights)}."
        )
    return scores
