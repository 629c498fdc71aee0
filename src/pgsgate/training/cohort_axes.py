"""The PCs on which finished weights are recalibrated."""

import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.training.fitting import Axes, choose_axes
from pgsgate.training.pca import compute_loadings, enough_for_pca
from pgsgate.training.rare_alleles import with_rare_alleles
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.settings import TrainingSettings
from pgsgate.training.variants import VariantFilter


def cohort_axes(cohort: Cohort, settings: TrainingSettings) -> tuple[Cohort, Axes]:
    """Those that the cohort gives, or else a new PCA of everybody in it."""

    def pca() -> pd.DataFrame:
        source, ids = GenotypeSource.of(cohort), cohort.people.index
        passed, count = VariantFilter(source, settings.variants), settings.pcs.in_recalibration
        variants = enough_for_pca(passed, cohort.people)
        loadings = compute_loadings(source, variants, ids, cohort.build, count, settings.seed)
        return with_rare_alleles(loadings, source, passed.of_any_frequency, ids)

    return choose_axes(cohort, settings.pcs, pca)
