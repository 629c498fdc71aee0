"""Read a weight file or DataFrame into one WeightTable for each score that it holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgsgate.core.errors import DATA_FRAME, InputError
from pgsgate.core.genome import Build
from pgsgate.io.frames import Tabular, as_text
from pgsgate.io.text.delimited import Cells, uneven_row
from pgsgate.weights.cells import RoleCells, by_label, names_of
from pgsgate.weights.columns import ColumnNames, NamedColumns, parse_columns
from pgsgate.weights.faults import ZERO_WEIGHTS, Findings
from pgsgate.weights.header import PositionChoice, author_build, choose_positions
from pgsgate.weights.history import ALLELES_FROM
from pgsgate.weights.layouts import normal
from pgsgate.weights.rows import read_rows
from pgsgate.weights.source import WeightSource, open_source
from pgsgate.weights.table import COLUMNS, WeightTable
from pgsgate.weights.values import effect_type

MAX_SCORES = 10_000
UNNAMED = "score"  # a DataFrame's, unless its `attrs` or its columns give a name
_FEWEST_TO_TELL = 20  # rows
_SUFFIXES = re.compile(r"(\.(txt|tsv|csv|parquet|prs|score|gz|bgz|zst))+$", re.I)
_FILLER = r"^(NA|[-+]?0*[.,]?0*([eE][-+]?0+)?)$"
_HARMONIZED = {"hm_chrom": "chrom", "hm_position": "position"}


@dataclass(frozen=True)
class UncheckedScore:
    """A score as it was read: not yet fit for use until `validators.artifact` has seen it."""

    table: WeightTable
    findings: Findings
    layout: str
    notes: tuple[str, ...] = ()


def read_weights(
    weights: Tabular, *, build: Build | None = None, columns: ColumnNames = None
) -> list[UncheckedScore]:
    """Raises only where the file cannot be read as weights at all."""
    asked = parse_columns(columns)
    source = open_source(weights, asked)
    roles, positions = _locate(source, asked, build)
    cells = source.read([*dict.fromkeys([*roles.values(), *source.columns.scores])])
    cells = _without_repeated_headers(cells, roles["effect_allele"])
    header = dict(source.header.values)
    if positions.harmonized:
        header["positions_from"] = roles["position"]
    moved = positions.harmonized and author_build(source.header) != positions.build
    # The Catalog's tools write harmonized positions in this layout, and say nothing of it.
    if moved or {"accession", "effect_type"} <= set(roles):
        header[ALLELES_FROM] = "author"
    notes = []
    if "ratio" in roles and "weight" not in roles:
        header["weight_type"] = f"log({roles['ratio']})"
        notes.append(f"The weights are the natural logarithm of {roles['ratio']}.")
    if source.columns.scores:
        unused = [n for n in source.names if n and n not in {*roles.values(), *cells.columns}]
        if unused:
            notes.append(f"Not taken for scores: {', '.join(unused)}.")

    file_faults = list(_file_faults(source, cells, positions))
    covariates = _covariate_rows(_select(source, cells, roles))
    if covariates.any():
        notes.append(f"{covariates.sum():,} rows test a covariate, and are left out.")
        cells = cells.take(~covariates)

    scores = []
    for name, own, own_cells in _scores(source, cells, roles, asked.get("score", [])):
        selected = _select(source, own_cells, own)
        for code, problem, line, column in file_faults:
            selected.findings.add(code, problem, line=line, column=column)
        if len(cells) and not len(selected):
            selected.findings.add(ZERO_WEIGHTS, "Every weight is zero or empty.", column="weight")
        if len(selected):
            read = read_rows(selected, harmonized=positions.harmonized)
        else:
            read = {k: WeightTable.from_columns(name, None, line=[]).column(k) for k in COLUMNS}
        on = positions.build if read["position"].any() else None
        # Catalog format 1 states the type of weight on each row.
        types = [kind for kind in names_of(selected.labels("weight_type", str)) if kind]
        stated = {"weight_type": types[0]} if len(types) == 1 else {}
        table = WeightTable.of_arrays(name, read, on, str(source.path), stated | header)
        scores.append(UncheckedScore(table, selected.findings, source.columns.layout, tuple(notes)))
    return scores


def _without_repeated_headers(cells: Cells, probe: str) -> Cells:
    """One file for each chromosome, joined end to end, has a header above each part."""

    def is_header(name: str) -> np.ndarray:
        return pc.is_in(cells[name].cast(pa.string()), pa.array([name, f"#{name}"])).to_numpy()

    longest = pc.max(pc.binary_length(cells[probe].cast(pa.string()))).as_py() or 0
    if longest < len(probe) or not is_header(probe).any():
        return cells
    return cells.take(~np.logical_and.reduce([is_header(name) for name in cells.columns]))


def _locate(
    source: WeightSource, asked: NamedColumns, build: Build | None
) -> tuple[dict[str, str], PositionChoice]:
    """The roles, with only one set of positions left among them."""
    roles = dict(source.columns.roles)
    if named_harmonized := normal(roles.get("position", "")) == "hm_pos":
        roles["hm_position"] = roles.pop("position")
        if "chrom" in roles:
            roles.setdefault("hm_chrom", roles.pop("chrom"))
    positions = choose_positions(
        source.header,
        build,
        original={"chrom", "position"} <= set(roles),
        harmonized=set(_HARMONIZED) <= set(roles) and (named_harmonized or "position" not in asked),
    )
    if positions.harmonized:
        own = {role: roles.pop(harmonized) for harmonized, role in _HARMONIZED.items()}
        return roles | own, positions
    return {role: name for role, name in roles.items() if not role.startswith("hm_")}, positions


def _scores(
    source: WeightSource, cells: Cells, roles: dict[str, str], wanted: list[str]
) -> Iterator[tuple[str, dict[str, str], Cells]]:
    """Each score's name, roles and rows."""
    values, accession, path = source.header.values, roles.get("accession"), source.path
    stem = UNNAMED if str(path) == DATA_FRAME else _SUFFIXES.sub("", path.name)
    if source.columns.scores:
        names = list(source.columns.scores)
    elif accession and len(cells):
        coded = as_text(cells[accession]).dictionary_encode().combine_chunks()
        names = coded.dictionary.to_pylist()
    else:
        names = [values.get("pgs_id") or values.get("pgs_name") or stem]
    for name in wanted:
        if name not in names:
            raise InputError(
                f"The table holds no score named {name!r}.",
                remedy=f"Choose from: {', '.join(names[:30])}.",
                file=path,
            )
    if len(wanted or names) > MAX_SCORES:
        raise InputError(
            f"The table holds {len(names):,} scores, and the limit is {MAX_SCORES:,}.",
            remedy="Choose with --columns score=NAME.",
            file=path,
        )
    if source.columns.scores:
        for name in wanted or names:
            own = roles | {"weight": name}
            its = replace(cells, columns={column: cells[column] for column in own.values()})
            yield name, own, its.take(_has_weight(cells[name])) if len(names) > 1 else its
    elif len(names) > 1:
        # Sorted once, so that the time does not grow with scores times rows.
        codes = coded.indices.to_numpy()
        cells = cells.take(np.argsort(codes, kind="stable"))
        parts = dict(zip(names, pairwise([0, *np.cumsum(np.bincount(codes))]), strict=True))
        for name in wanted or names:
            yield name or stem or path.name, roles, cells.take(slice(*parts[name]))
    else:
        yield names[0] or stem or path.name, roles, cells


def _covariate_rows(cells: RoleCells) -> np.ndarray:
    """An association program follows each variant's own test with one for each covariate."""
    if not {"test", "id"} <= set(cells.cells) or not len(cells):
        return np.zeros(len(cells), bool)
    own = by_label(cells.labels("test"), effect_type) >= 0
    return ~own & pc.is_in(cells.text("id"), cells.text("id").filter(own)).to_numpy()


def _has_weight(column: pa.ChunkedArray) -> np.ndarray:
    """Side by side, scores fill in the variants that they lack with nothing or with zero."""
    return ~pc.match_substring_regex(as_text(column), _FILLER).to_numpy()


def _select(source: WeightSource, cells: Cells, roles: dict[str, str]) -> RoleCells:
    columns = {role: cells[name] for role, name in roles.items()}
    findings = Findings(str(source.path), cells.lines, dict(roles))
    return RoleCells(columns, source.delimiter, findings)


def _ends_short(column: pa.ChunkedArray) -> bool:
    """Cut anywhere, `1.25e-05` is still a number. Whole files often lack the last line break."""
    if len(column) < _FEWEST_TO_TELL or not re.fullmatch(r"[-+\d.,eE]+", column[-1].as_py()):
        return False
    digits = pc.binary_length(pc.ascii_ltrim(column, "+-")).to_numpy()
    above = digits[:-1][digits[:-1] > 0]
    return bool(len(above) and digits[-1] < above.min())


def _file_faults(
    source: WeightSource, cells: Cells, positions: PositionChoice
) -> Iterator[tuple[str, str, int | None, str | None]]:
    """The code, problem, line and column of each fault that all the file's scores share."""
    if positions.problem:
        yield "build", positions.problem, positions.line, None
    for line, width in cells.uneven.items():
        yield "cell-count", uneven_row(width, len(source.names)), line, None
    if source.open_ended in cells.columns and _ends_short(cells[source.open_ended]):
        problem = "The file ends with no line break, in a number that is shorter than any above it."
        yield "cut-off", problem, int(cells.lines[-1]), source.open_ended
    declared = source.header.values.get("variants_number")
    if declared and re.sub(r"\.0$|[,. ]", "", declared).lstrip("0") != str(len(cells) or ""):
        problem = (
            f"The header declares {declared[:20]} variants, and the file has {len(cells)} rows."
        )
        yield "row-count", problem, source.header.lines.get("variants_number"), None
