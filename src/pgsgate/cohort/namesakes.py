"""Refuse a row that joins a genotyped person by ID, though it is of another family."""

import pandas as pd

from pgsgate.cohort.phenotypes.tables import Tables
from pgsgate.cohort.settings import PhenotypeSettings
from pgsgate.genotypes.fileset import Genotypes
from pgsgate.io.families import id_columns
from pgsgate.io.table_writer import unguarded
from pgsgate.io.tables import read_table


def refuse_namesakes(stated: PhenotypeSettings, genotypes: Genotypes) -> None:
    """Family IDs count where most agree. Otherwise the two files have each their own kind."""
    families = _families(genotypes)
    for source in Tables(stated).sources if len(families) else ():
        if len(columns := id_columns(source.text, str(source.id))) == 1:
            continue
        table = read_table(source.text, columns)
        ids = table.ids(columns[0], unique=False)
        listed = pd.Series(pd.array(unguarded(table.columns[columns[1]]), dtype="str"), ids)
        genotyped = families.reindex(ids)
        compared = (genotyped.notna() & _names_a_family(listed)).to_numpy()
        differs = compared & (listed != genotyped).to_numpy()
        if 2 * differs.sum() <= compared.sum():
            table.refuse(
                differs,
                "The genotypes have this ID in another family, so the row may be another person's.",
                "Remove the row, or correct its family ID.",
                columns[1],
            )


def _families(genotypes: Genotypes) -> pd.Series:
    """By sample ID, where that does not already hold the family."""
    for file in genotypes.files:
        if file.samples.families is not None:
            families = pd.Series(pd.array(file.samples.families, dtype="str"), file.samples.ids)
            return families.iloc[_names_a_family(families).to_numpy()]
    return pd.Series(dtype="str")


def _names_a_family(families: pd.Series) -> pd.Series:
    """PLINK writes 0, or the person's own ID, for someone who has none."""
    return ~families.isin(["", "0"]) & (families != families.index)
