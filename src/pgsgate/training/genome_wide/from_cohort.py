"""The genome-wide candidate of `train --cohort`: the cohort's GWAS, shrunk with its own LD."""

from functools import cached_property

import numpy as np
import pandas as pd

from pgsgate.io.people_ids import are_among
from pgsgate.training.association import group_tests, pool
from pgsgate.training.fit import Trait
from pgsgate.training.genome_wide.ld import Ld
from pgsgate.training.genome_wide.reference import LdReference, along_genome
from pgsgate.training.genome_wide.shrink import rounded, shrink
from pgsgate.training.gwas import Effects
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.settings import TrainingSettings


class CohortShrinkage:
    """`associated` is the meta-analysis, whose own part is of `people`."""

    def __init__(
        self,
        source: GenotypeSource,
        people: pd.DataFrame,
        trait: Trait,
        associated: pd.DataFrame,
        settings: TrainingSettings,
    ) -> None:
        self._source, self._tested, self._settings = source, people.index, settings
        options, covariates = settings.genome_wide, _covariates(people, trait)
        self._reference = reference = LdReference.of(source, people, options.ld_people, covariates)
        measured = reference.measure(associated.dropna(subset="beta"))
        measured = measured.assign(
            n=np.nan, z_of_p=np.nan, study_frequency=associated["frequency"], counts_alt=True
        )
        common = measured[~reference.is_too_rare(measured)]
        self._estimates = along_genome(common, options.max_variants)
        # Exact frequencies at so many variants would tell whether a given person was in the cohort.
        frequency = associated["frequency"]
        minor = rounded(np.minimum(frequency, 1 - frequency), 2)
        self._frequency = (1 - pd.Series(minor, frequency.index)).where(frequency > 0.5, minor)

    @cached_property
    def _ld(self) -> Ld:
        return self._reference.ld(self._estimates)

    def fit(self, people: pd.DataFrame, trait: Trait) -> pd.DataFrame:
        """The variants with their `weight`. Any people new to the meta-analysis are added to it."""
        estimates, settings = self._estimates, self._settings
        new = ~are_among(people.index, self._tested)
        if new.any() and settings.gwas.own:
            adjusters, in_files = _covariates(people, trait)[new], estimates.sort_index()
            groups = group_tests(self._source, people[new], adjusters, trait.binary).values()
            runs = self._source.scan(in_files, lambda calls: [g.score_test(calls) for g in groups])
            so_far = in_files[["beta", "se"]].to_numpy().T
            pooled = pool([Effects(*found) for found in (so_far, *np.concatenate(runs, axis=2))])
            estimates = in_files.assign(beta=pooled.beta, se=pooled.se).loc[estimates.index]
        size, options, threads = len(self._reference), settings.genome_wide, self._source.threads
        variants = shrink(
            estimates, size, lambda: self._ld, options, settings.seed, threads
        ).variants
        return variants.assign(
            weight=rounded(variants["weight"]), frequency=self._frequency.round(6)
        )


def _covariates(people: pd.DataFrame, trait: Trait) -> pd.DataFrame:
    """Columns that span the trait's covariates, each with a variance of 1."""
    return pd.DataFrame(trait.basis[1:].T * np.sqrt(len(people)), people.index).add_prefix("term ")
