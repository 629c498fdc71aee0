"""From a biobank's tables and a definition to cases and controls."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.cohort.flow import Flow
from pgsgate.cohort.phenotypes.check import PhenotypeCheck, check_phenotype
from pgsgate.cohort.phenotypes.columns import CriterionCount
from pgsgate.cohort.phenotypes.definition import read_definition
from pgsgate.cohort.read_phenotypes import read_phenotypes
from pgsgate.cohort.settings import PhenotypeSettings, Selection, one_or_many
from pgsgate.core.errors import Refused
from pgsgate.core.record import InMemory, Record
from pgsgate.evidence.flow import FlowStep
from pgsgate.io.destination import OutputKind, destination
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.io.id_lists import IdList
from pgsgate.io.settings import from_options
from pgsgate.io.table_writer import write_table

_CASES = OutputKind("a table of cases and controls")  # no mark: a cohort's own table looks the same


class Phenotyped(Record):
    definition: str
    output: Path | None
    cases: int
    controls: int
    columns: tuple[str, ...]
    single_ancestry: bool
    flow: tuple[FlowStep, ...]
    matches: tuple[CriterionCount, ...]  # in the whole table, before anybody is left out
    check: PhenotypeCheck
    notes: tuple[str, ...]
    table: InMemory[pd.DataFrame]  # as written, with the index `sample_id`


def phenotype(
    table: Tabular,
    definition: StrPath,
    output: StrPath | None = None,
    overwrite: bool = False,
    *,
    join: Tabular | Sequence[Tabular] = (),
    codes: Tabular | Sequence[Tabular] = (),
    icd9_codes: Tabular | Sequence[Tabular] = (),
    code_column: str | None = None,
    vocabulary_column: str | None = None,
    id: str | None = None,
    sex: str | None = None,
    sex_coding: Mapping[str, object] | None = None,
    age: str | None = None,
    ancestry: str | None = None,
    pcs: Sequence[str] = (),
    covariates: Sequence[str] = (),
    missing: Sequence[object] | None = None,
    skip_filters: Sequence[str] = (),
    keep: IdList = (),
    exclude: IdList = (),
    withdrawn: IdList = (),
    relatives: Tabular | None = None,
    max_kinship: float | None = None,
) -> Phenotyped:
    """Find the cases and controls of `definition`, a built-in name or a TOML file, in `table`.

    `table` has one row for each person. `join` adds more such tables, and `codes` and
    `icd9_codes` add long tables of diagnoses. The other options are a cohort file's keys.
    Any table may be a DataFrame, and a list of people their IDs or several files.

    The result's `table` holds the people included. `output` gets them as a TSV, even if the
    result's `check` is `contradicted`.
    """
    long_tables = {"icd10": codes, "icd9": icd9_codes}
    keys = {
        "file": table,
        "definition": str(definition),
        "tables": [{"file": each} for each in one_or_many(join)],
        "codes": [
            {"file": each, "system": system, "code": code_column, "vocabulary": vocabulary_column}
            for system, given in long_tables.items()
            for each in one_or_many(given)
        ],
        "id": id,
        "sex": sex,
        "sex_coding": sex_coding,
        "age": age,
        "ancestry": ancestry,
        "pcs": pcs,
        "covariates": covariates,
        "missing": missing,
        "skip_filters": skip_filters,
    }
    stated = from_options(PhenotypeSettings, keys)
    lists = {"keep": keep, "exclude": exclude, "withdrawn": withdrawn, "relatives": relatives}
    selection = from_options(Selection, {**lists, "max_kinship": max_kinship})
    output = destination(output, _CASES, overwrite, [*stated.inputs, *selection.inputs])

    found = read_phenotypes(stated)
    flow = Flow(found, "In the table", stated.file)
    flow.narrow(selection)
    labels = {} if found.ancestry is None else {"ancestry": found.ancestry}
    people = pd.DataFrame({**found.in_order(), **labels}, found.ids, copy=False)[flow.kept]

    cases = int(people["outcome"].sum())
    if cases in (0, len(people)):
        met = "; ".join(f"{m.criterion} in {m.source}: {m.people:,}" for m in found.matches)
        raise Refused(
            f"{'All' if cases else 'None'} of the {len(people):,} people included "
            f"{'are cases' if cases else 'is a case'}. In the whole table, {met}.",
            remedy="Check the definition's codes, and that the table's fields are filled.",
            file=table,
        )
    correlates = [values[flow.kept] for values in found.correlates]
    check = check_phenotype(people, read_definition(definition).expect, correlates)
    written = _for_writing(people)
    if output is not None:
        write_table(written, output)
    lacking = people.isna().any(axis=1).sum()
    incomplete = [f"People who lack a covariate, and whom an analysis will leave out: {lacking:,}."]
    return Phenotyped(
        definition=str(definition),
        output=None if output is None else Path(output),
        cases=cases,
        controls=len(people) - cases,
        columns=("sample_id", *written.columns),
        single_ancestry=found.single_ancestry,
        flow=tuple(flow.steps),
        matches=tuple(found.matches),
        check=check,
        notes=(*found.notes, *(incomplete if lacking else ())),
        table=written,
    )


def _for_writing(people: pd.DataFrame) -> pd.DataFrame:
    """Sex goes in words, which need no stated coding when they are read again."""
    written = people.astype({"outcome": int})
    if "sex" in people:
        codes = np.nan_to_num(people["sex"].to_numpy(), nan=-1).astype(int)
        written["sex"] = pd.Categorical.from_codes(codes, ["female", "male"])
    return written
