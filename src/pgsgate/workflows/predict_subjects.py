"""Who gets a result: the people of a cohort file, or one person with their own file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError
from pgsgate.core.files import StrPath
from pgsgate.core.flow import FlowStep
from pgsgate.core.genome import parse_build
from pgsgate.core.model import PgsModel
from pgsgate.external_validation.cohort_file import (
    CohortFile,
    GenotypeSettings,
)
from pgsgate.external_validation.people import People, load_people
from pgsgate.genotypes.cohort import Genotypes, open_genotypes
from pgsgate.risk import projection
from pgsgate.risk.dosages import frame_people


@dataclass(frozen=True, eq=False)
class Subjects:
    settings: GenotypeSettings
    genotypes: Genotypes
    table: pd.DataFrame  # in genotype order; NaN where someone lacks a value
    pcs: tuple[str, ...]
    pc_axes: str | None
    inputs: list[Path]
    flow: tuple[FlowStep, ...] = ()


def cohort_subjects(file: CohortFile, model: PgsModel) -> Subjects:
    """Everyone in the table and the genotypes whom no list leaves out.

    Relatives and people with no age or covariate get results like anyone else. Someone without an
    input that the model needs is told so in their row, not dropped.
    """
    genotypes, stated = open_genotypes(file.genotypes.files), file.phenotypes
    everyone = file.people.model_copy(update={"relatives": None})

    def load(**unread: object) -> People:
        unread = {"age": None, "covariates": (), "factors": ()} | unread
        phenotypes = stated and stated.model_copy(update=unread)
        narrowed = file.model_copy(update={"people": everyone, "phenotypes": phenotypes})
        return load_people(narrowed, genotypes.ids, need_outcome=False)

    listed = load(sex=None, sex_coding=None, pcs=())
    takes_pcs = projection.pc_count(model) and projection.LOADINGS not in model.tables
    known = load() if takes_pcs else load(pcs=())
    table = known.table.reindex(listed.table.index).assign(**listed.table.filter(["ancestry"]))
    if model.spec.hazard and stated:
        aged = load(sex=None, sex_coding=None, pcs=(), age=stated.age)
        table = table.assign(**aged.table.filter(["age"]))
    inputs = [*file.inputs, *genotypes.inputs]
    return Subjects(file.genotypes, genotypes, table, known.pcs, known.pc_axes, inputs, listed.flow)


def one_subject(
    path: StrPath | None,
    build: str | None,
    chain: StrPath | None,
    sex: str | None,
    ancestry: str | None,
    pcs: Sequence[float],
    pc_axes: str | None,
) -> Subjects:
    if path is None or build is None:
        raise InputError(
            "There is nobody to give a result to."
            if path is None
            else "The file's build is not given.",
            remedy="Give --cohort FILE, or one person's --genotypes FILE with --genotypes-build.",
        )
    if not np.isfinite(pcs).all():
        raise InputError("A PC is not a finite number.", remedy="Correct --pcs.")
    lift = None if chain is None else Path(chain)
    settings = GenotypeSettings(files=(str(path),), build=parse_build(build), chain=lift)
    genotypes = open_genotypes(settings.files)
    if len(genotypes.ids) != 1:
        raise InputError(
            f"It holds {len(genotypes.ids):,} people, and --genotypes is for one.",
            remedy="Name it in a cohort file, and use --cohort.",
            file=path,
        )
    given = {name: value for name, value in (("sex", sex), ("ancestry", ancestry)) if value}
    columns = {f"pc{k}": value for k, value in enumerate(pcs, 1)}
    table = frame_people(pd.DataFrame(given, genotypes.ids.rename("sample_id"))).assign(**columns)
    inputs = [*genotypes.inputs, *filter(None, [lift])]
    return Subjects(settings, genotypes, table, tuple(columns), pc_axes, inputs)
