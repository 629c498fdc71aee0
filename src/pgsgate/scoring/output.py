"""The tables that scoring leaves: everybody's sums, each weight row's fate, coverage, and any z."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError, PgsgateError
from pgsgate.evidence.coverage import Coverage
from pgsgate.io.destination import Destination, OutputKind, destination
from pgsgate.io.files import whole_file
from pgsgate.io.spill import Spill
from pgsgate.io.table_writer import write_table
from pgsgate.parallel.workers import Progress
from pgsgate.scoring.engine import CohortScores, ModelScores
from pgsgate.scoring.fates import Fates

SCORES, FATES, COVERAGE, NORMALIZED = (
    "scores.tsv",
    "variants.tsv.gz",
    "coverage.tsv",
    "normalized.tsv",
)
_FATES_MARK = rb"\Amodel\tline\trsid\t"
_KINDS = {
    SCORES: OutputKind("a table of scores", _FATES_MARK, marked_in=FATES),
    FATES: OutputKind("a table of the weight rows' fates", _FATES_MARK),
    COVERAGE: OutputKind("a table of coverage", rb"\Amodel\tstatus\trows\tscored\trow_share"),
    NORMALIZED: OutputKind("a table of z scores", rb"\Asample_id\tmodel\tgroup\tz\tpercentile"),
}
_FIGURES = {
    **dict.fromkeys(["rows", "scored"], "Int64"),
    **dict.fromkeys(["row_share", "variance_share", "imputation_quality"], "float64"),
}
_PLACES = 10  # decimals kept, where the largest weight is from 0.1 to 1


def column_names(names: Iterable[str]) -> list[str]:
    """The names, with `_2` and so on after one that is taken. That never makes another's own."""
    names, taken = list(names), dict.fromkeys(["sample_id"])
    given = set(names)
    for wanted in names:
        name, number = wanted, 1
        while name in taken or (number > 1 and name in given):
            number += 1
            name = f"{wanted}_{number}"
        taken[name] = None
    return list(taken)[1:]


def score_table(scored: CohortScores, names: Sequence[str], spill: Spill) -> pd.DataFrame:
    """The sums, and after them all any missingness and partial sums."""
    models = list(zip(names, scored.models, strict=True))
    places = {name: _places(model) for name, model in spill.each(models)}
    columns = [(name, _rounded(model.score, places[name])) for name, model in models]
    for name, model in models:
        if model.missing_share is not None:
            columns.append((f"{name}_missing", model.missing_share))
        columns += [(f"{name}_{k}", _rounded(v, places[name])) for k, v in model.parts.items()]
    headings, values = zip(*columns, strict=True)
    named = dict(zip(column_names(headings), values, strict=True))
    return pd.DataFrame({"sample_id": scored.ids, **named}, copy=False)


def coverage_table(
    sources: Mapping[str, str | None],
    coverages: Mapping[str, Coverage],
    no_score: Mapping[str, int],
    refusals: Mapping[str, PgsgateError],
) -> pd.DataFrame:
    """A row for each model. One that could not be read or lifted has no figures."""
    names = list(sources)
    figures = pd.DataFrame(
        [[getattr(coverages.get(name), figure, None) for figure in _FIGURES] for name in names],
        columns=[*_FIGURES],
    ).astype(_FIGURES)
    problems = [str(refusals[name]) if name in refusals else None for name in names]
    figures.insert(0, "model", pd.array(names, dtype="str"))
    figures.insert(1, "status", ["refused" if name in refusals else "scored" for name in names])
    return figures.assign(
        no_score=pd.array([*map(no_score.get, names)], dtype="Int64"),
        source=pd.array([*sources.values()], dtype="str"),
        problem=pd.array([p and " ".join(p.split()) for p in problems], dtype="str"),
    )


def files_in(
    folder: Path, overwrite: bool, inputs: Sequence[object], names: Iterable[str]
) -> dict[str, Destination]:
    """Find out before the long pass that the results could not be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(
            "The output folder cannot be made or written here.",
            remedy="Name another folder with -o.",
            file=nearest,
        )
    return {name: destination(folder / name, _KINDS[name], overwrite, inputs) for name in names}


def write(
    files: Mapping[str, Destination],
    tables: Mapping[str, pd.DataFrame | None],
    fates: Fates,
    spill: Spill,
    progress: Progress | None,
) -> dict[str, Path]:
    """None takes its name until all are complete."""
    with ExitStack() as unfinished:
        for name, file in files.items():
            scratch = unfinished.enter_context(whole_file(file))
            if name == FATES:
                fates.write(scratch, spill, progress)
            else:
                write_table(tables[name], scratch, compiled=True)
    for name in _KINDS.keys() - files.keys():
        stale = Destination(files[SCORES].path.with_name(name), _KINDS[name])
        if stale.is_marked():
            stale.path.unlink()  # it is of an earlier run, and would be taken for this one's
    return {name: file.path for name, file in files.items()}


def _places(model: ModelScores) -> int | None:
    """Further digits are only floating-point noise, as in 0.30000000000000004."""
    largest = model.table.largest_weight(model.harmonization.scored) / 2
    return _PLACES - int(np.ceil(np.log10(largest))) if 1e-12 < largest < 1e12 else None


def _rounded(sums: np.ndarray, places: int | None) -> np.ndarray:
    """In place, as a catalogue's sums can be most of the memory."""
    if places is not None:
        sums.round(places, out=sums)
        sums += 0.0  # never -0
    return sums
