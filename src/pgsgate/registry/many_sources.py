"""All the weights of one job: read on threads, set aside as they come, and cached if large."""

import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from pgsgate.core.errors import InputError, PgsgateError, Refused, with_the_others
from pgsgate.core.genome import parse_build
from pgsgate.core.public import BACKGROUND_IMPORT
from pgsgate.io import work_cache
from pgsgate.io.cache import cached_score
from pgsgate.io.frames import Tabular
from pgsgate.io.spill import Spill
from pgsgate.parallel.progress import counted
from pgsgate.parallel.workers import Progress, each_on_threads
from pgsgate.registry.sources import LoadedScores, load_each, source_name
from pgsgate.scoring.output import column_names
from pgsgate.weights.columns import parse_columns
from pgsgate.weights.faults import ZERO_WEIGHTS, parse_allow
from pgsgate.weights.table import WeightTable

_ROW_BYTES = 5  # fewer than a row of weights takes, even compressed
_SMALL_BYTES = 200_000
_in_turn = threading.Lock()


class NamedScores(NamedTuple):
    """A score that is left out keeps its name, so that no other is taken for it."""

    # By name, in the order given, for all but `all_zero`: the file or version, if it has one.
    sources: dict[str, str | None]
    sound: dict[str, WeightTable]
    unread: dict[str, PgsgateError]
    all_zero: list[str]  # the columns of a grid that hold no weight


def load_all(
    sources: Sequence[Tabular],
    spill: Spill,
    threads: int | None,
    progress: Progress | None,
    **options: Any,
) -> NamedScores:
    """`options` are `load_each`'s. Raises the first error if no score is sound."""
    found: list[tuple[str, WeightTable | PgsgateError]] = []
    origins: list[str | None] = []
    all_zero = []

    def set_aside(source: Tabular) -> LoadedScores | PgsgateError:
        loaded = _loaded(options, source)
        if isinstance(loaded, PgsgateError) or len(sources) == len(loaded.tables) == 1:
            return loaded
        return LoadedScores(
            [spill.put(table, len(table)) for table in loaded.tables], loaded.refused
        )

    with each_on_threads(set_aside, sources, threads, _is_small) as each:
        for source, loaded in zip(sources, counted(each, len(sources), progress), strict=True):
            if isinstance(loaded, PgsgateError):
                found.append((source_name(source), loaded))
            else:
                found += [(table.name, table) for table in loaded.tables]
                for name, refusal in loaded.refused:
                    if refusal.code == ZERO_WEIGHTS and loaded.tables:
                        all_zero.append(name)
                    else:
                        found.append((name, refusal))
            origin = None if isinstance(source, pd.DataFrame) else str(source)
            origins += [origin] * (len(found) - len(origins))
    named = dict(zip(column_names(n for n, _ in found), (x for _, x in found), strict=True))
    sound = {name: table for name, table in named.items() if isinstance(table, WeightTable)}
    unread = {name: error for name, error in named.items() if isinstance(error, PgsgateError)}
    if not sound:
        raise with_the_others(*unread.values())
    return NamedScores(dict(zip(named, origins, strict=True)), sound, unread, all_zero)


def _is_small(source: Tabular) -> bool:
    if isinstance(source, pd.DataFrame):
        return len(source) < work_cache.FEWEST_ROWS
    with suppress(OSError):
        return Path(source).stat().st_size < _SMALL_BYTES
    return False


def _loaded(options: dict[str, Any], source: Tabular) -> LoadedScores | PgsgateError:
    def work() -> LoadedScores:
        _import_schema()
        return load_each(source, **options)

    try:
        build = parse_build(options["build"]) if options["build"] else None
        if isinstance(source, pd.DataFrame):
            return work()
        path = Path(source) if Path(source).exists() else cached_score(str(source), build)
        if path is None:
            with _in_turn:  # a registry is opened by one thread at a time
                return work()
        if not path.is_file() or path.stat().st_size < _ROW_BYTES * work_cache.FEWEST_ROWS:
            return work()
        settings = (
            str(path),
            build,
            parse_allow(options["allow"]),
            parse_columns(options["columns"]),
        )
        return work_cache.remembered(["weights", path, settings], work, _to_entry, _from_entry)
    except (InputError, Refused) as error:
        traceback.clear_frames(error.__traceback__)  # which would hold all the file's cells
        return error


@cache
def _import_schema() -> None:
    """pandera is imported while Arrow reads the first file."""
    schema = "pgsgate.validators.artifact.schema"
    threading.Thread(target=import_module, args=[schema], name=BACKGROUND_IMPORT).start()


def _to_entry(loaded: LoadedScores) -> work_cache.Entry | None:
    """Only tables that have passed the schema and every check."""
    if loaded.refused or sum(map(len, loaded.tables)) < work_cache.FEWEST_ROWS:
        return None
    stated = [(t.name, t.build, t.source, dict(t.header), t.waived) for t in loaded.tables]
    return stated, [table.rows for table in loaded.tables]


def _from_entry(stated: list[Any], frames: list[pd.DataFrame]) -> LoadedScores:
    tables = [
        WeightTable(name, rows, build, source, header, tuple(waived))
        for (name, build, source, header, waived), rows in zip(stated, frames, strict=True)
    ]
    return LoadedScores(tables, [])
