"""Find every fault in weight files."""

from collections.abc import Iterable

import pandas as pd

from pgsgate.core.errors import DATA_FRAME, InputError
from pgsgate.core.genome import Build, parse_build
from pgsgate.core.record import InMemory, Record
from pgsgate.io.fasta import Reference
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.registry.sources import each_source, read_source
from pgsgate.validators.artifact.gaps import describe_missing, missing_autosomes
from pgsgate.validators.artifact.inspection import inspect
from pgsgate.validators.artifact.schema import is_number_coded
from pgsgate.weights.columns import ColumnNames, parse_columns
from pgsgate.weights.faults import ZERO_WEIGHTS, Fault, parse_allow
from pgsgate.weights.history import unmapped
from pgsgate.weights.read import UncheckedScore
from pgsgate.weights.table import WeightTable

_LINES_SHOWN = 10


class Unscorable(Record):
    """Rows that no genotypes can score. They are no fault, and count against coverage."""

    reason: str
    rows: int
    lines: tuple[int, ...]  # the first few


class CheckedScore(Record):
    file: str
    name: str
    ok: bool
    faults: tuple[Fault, ...]  # the first few of each code; `Fault.total` counts them all
    layout: str | None = None
    build: Build | None = None
    rows: int = 0
    columns: dict[str, str] = {}  # role: the file's name for it
    unscorable: tuple[Unscorable, ...] = ()
    notes: tuple[str, ...] = ()
    table: InMemory[WeightTable | None] = None  # only if ok, and not an empty score among others


class CheckedWeights(Record):
    ok: bool
    scores: tuple[CheckedScore, ...]

    @property
    def faults(self) -> list[Fault]:
        """Of all the scores, waived or not. One that several scores share is listed once."""
        return list(dict.fromkeys(fault for score in self.scores for fault in score.faults))

    def to_frame(self, field: str | None = None) -> pd.DataFrame:
        """A row for each of the "scores", or for each of their "faults"."""
        if field != "faults":
            return super().to_frame(field)
        rows = [{"score": one.name, **dict(fault)} for one in self.scores for fault in one.faults]
        return pd.DataFrame(rows, columns=["score", *Fault.model_fields]).astype({"line": "Int64"})


def check(
    weights: Tabular | Iterable[Tabular],
    *,
    build: str | None = None,
    allow: Iterable[str] = (),
    columns: ColumnNames = None,
    reference: StrPath | None = None,
    registry: str | None = None,
) -> CheckedWeights:
    """Check weight files, DataFrames or registered versions.

    Faults are returned, not raised: look at `.ok`, and at `.to_frame("faults")`.
    `reference` is a FASTA to hold the alleles against. A file that cannot be read at all gets
    the fault `unreadable`, unless that is so of every file: then the first error is raised.
    """
    sources = each_source(weights)
    allowed, on = parse_allow(allow), parse_build(build) if build else None
    asked, genome = parse_columns(columns), Reference(reference) if reference else None
    scores, errors = [], []
    for source in sources:
        try:
            found = read_source(source, build=on, columns=asked, registry=registry)
        except InputError as error:
            errors.append(error)
            scores.append(_unreadable(source, error))
        else:
            scores += _excusing_empty([_checked(score, allowed, genome) for score in found])
    if len(errors) == len(sources):
        raise errors[0]
    return CheckedWeights(ok=all(score.ok for score in scores), scores=tuple(scores))


def _excusing_empty(scores: list[CheckedScore]) -> list[CheckedScore]:
    """In a grid of scores, a strict threshold or penalty can leave no variant at all."""
    empty = [{f.code for f in score.faults if not f.waived} == {ZERO_WEIGHTS} for score in scores]
    if all(empty):
        return scores
    note = "Every weight is zero or empty, so `score` leaves this one out."
    excused = {"ok": True, "faults": (), "notes": (note,)}
    return [
        score.model_copy(update=excused) if is_empty else score
        for score, is_empty in zip(scores, empty, strict=True)
    ]


def _checked(
    score: UncheckedScore, allow: tuple[str, ...], genome: Reference | None
) -> CheckedScore:
    found = inspect(score.table, score.findings, allow, genome)
    table, notes = found.table, [*score.notes, *found.notes]
    ok = all(fault.waived for fault in found.faults)
    if "positions_from" in table.header:
        notes.append(f"Positions are the harmonized ones, in {table.header['positions_from']}.")
    if table.lacks_build and not any(fault.code == "build" for fault in found.faults):
        notes.append("No build is stated: `score` and `register` will need --build.")
    if ok and (by_id := (table.scorable() & (table.rows["position"] == 0)).sum()):
        notes.append(f"Matched by ID, for want of a position: {by_id:,} of {len(table):,} rows.")
    if ok and (missing := missing_autosomes(table)):
        notes.append(f"{describe_missing(missing)} The gate will fail it.")
    if is_number_coded(table):
        notes.append("Alleles are numbers, which match only genotypes that are coded the same way.")
    if ok and (left_out := unmapped(table.header)).rows:
        notes.append(
            f"Left out by liftover, and counted against coverage: {left_out.rows:,} of "
            f"{len(table) + left_out.rows:,} rows, {left_out.variance_share:.2%} of the variance."
        )
    if "waived" in table.header:
        notes.append(f"Waived before the file was written: {table.header['waived']}.")
    if score.table.waived:
        notes.append(f"Waived when the version was registered: {', '.join(score.table.waived)}.")
    if "license" in table.header:
        notes.append(f"License: {table.header['license']}")
    aside = table.rows.loc[table.rows["unscorable"] != "", ["unscorable", "line"]]
    return CheckedScore(
        file=table.source,
        name=table.name,
        ok=ok,
        faults=tuple(found.faults),
        layout=score.layout,
        build=table.build,
        rows=len(table),
        columns=score.findings.columns,
        unscorable=tuple(
            Unscorable(reason=reason, rows=len(lines), lines=lines.head(_LINES_SHOWN).tolist())
            for reason, lines in aside.groupby("unscorable", observed=True)["line"]
        ),
        notes=tuple(notes),
        table=table if ok else None,
    )


def _unreadable(weights: Tabular, error: InputError) -> CheckedScore:
    source = DATA_FRAME if isinstance(weights, pd.DataFrame) else str(weights)
    fault = Fault(
        code="unreadable",
        problem=error.problem,
        remedy=error.remedy,
        file=source,
        line=error.line,
        column=error.column,
    )
    return CheckedScore(file=source, name=source, ok=False, faults=(fault,))
