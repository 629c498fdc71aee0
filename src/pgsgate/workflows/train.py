"""Train a model on a cohort and register it: the white paper's steps 1 to 9."""

from collections.abc import Callable

import pandas as pd

from pgsgate.cohort.settings import CohortSource
from pgsgate.core.record import InMemory
from pgsgate.external_validation.claims import claims_from, held_out_performance
from pgsgate.io.destination import OutputKind, destination
from pgsgate.io.files import StrPath
from pgsgate.io.table_writer import write_table
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.profile.stored import with_profiles
from pgsgate.privacy.profiling import CALIBRATION, profiles_of
from pgsgate.registry.fitted import USED_IDS
from pgsgate.risk.recalibration import check_target_age
from pgsgate.training.association import StudySummary, find_associations
from pgsgate.training.covariates import AgeSex, correlates_of, other_covariates
from pgsgate.training.fit import Trait
from pgsgate.training.fitting import choose_axes, open_for_fitting, require_enough
from pgsgate.training.pca import compute_loadings
from pgsgate.training.quality_control import quality_control
from pgsgate.training.rare_alleles import with_rare_alleles
from pgsgate.training.reading import GenotypeSource
from pgsgate.training.search import Candidate, Fitter, fit_candidates
from pgsgate.training.selection import choose
from pgsgate.training.settings import SettingsSource
from pgsgate.training.splits import split
from pgsgate.training.trends import Trends, check_trends
from pgsgate.training.variants import VariantStep
from pgsgate.training.winners import as_run, assemble, fit_warnings
from pgsgate.workflows._training import TrainedOnCohort, TrainingRun

_GWAS = OutputKind("a meta-analysis", rb"\Achrom\t.*\tlog10_p\trefitted\n")


class Trained(TrainedOnCohort):
    trends: Trends
    variants: tuple[VariantStep, ...]
    studies: tuple[StudySummary, ...]
    candidates: tuple[Candidate, ...]
    gwas: InMemory[pd.DataFrame]


def train(
    cohort: CohortSource,
    name: str,
    *,
    config: SettingsSource = None,
    seed: int | None = None,
    used_ids: StrPath | None = None,
    gwas_output: StrPath | None = None,
    overwrite: bool = False,
    key: StrPath | None = None,
    threads: int | None = None,
    registry: str | None = None,
    progress: Callable[[str], None] = lambda _stage: None,
) -> Trained:
    """Train a score on `cohort`, recalibrate it, and register it as the next version of `name`.

    `cohort` and `config` are TOML files, or dictionaries of their keys, in which a DataFrame can
    stand for any table. The IDs of the people used are in the result's `sample_ids` and in the file
    `used_ids`, for a validation cohort to exclude. The meta-analysis is in `gwas`, and in the file
    `gwas_output` if that is given. Nothing is registered on a refusal.
    """
    run = TrainingRun.start(name, config, seed, key, registry)
    settings, used = run.settings, open_for_fitting(cohort, threads)
    inputs = [*used.inputs, *settings.inputs, config, key]
    used_ids = destination(used_ids, USED_IDS, overwrite, inputs)
    gwas_output = destination(gwas_output, _GWAS, overwrite, [*inputs, used_ids])

    # Steps 2 and 4: the people, their sets, the variants, and PCs from the training set.
    progress("Checking people and variants")
    used, passed = quality_control(used, settings)
    sets = split(used.people, used.binary, settings.split, settings.seed)
    source, variants, count = GenotypeSource.of(used), passed.variants, settings.pcs.count
    in_pca = sets.index[sets == "training"]

    def pca() -> pd.DataFrame:
        loadings = compute_loadings(source, variants, in_pca, used.build, count, settings.seed)
        return with_rare_alleles(loadings, source, passed.of_any_frequency, in_pca)

    used, axes = choose_axes(used, settings.pcs, pca)
    require_enough(used, settings.people.min_cases, settings.people.min_people)
    people, sets = used.people, sets[used.people.index]
    training, validation, test = (people[sets == s] for s in ("training", "validation", "test"))

    # Step 1, which needs those PCs: does the outcome behave as it should?
    others, correlates = other_covariates(used), correlates_of(used)
    trends = check_trends(people, correlates, axes.columns, used.binary, settings.expect)
    age_sex = AgeSex.of(training, settings.fit.age_degree)
    check_target_age(age_sex.terms(pd.Series()), settings.results.target_age)

    # Step 3: a GWAS in each ancestry group, and the meta-analysis.
    progress("Testing each variant")
    adjusters = training[[*correlates, *axes.columns]]
    association = find_associations(used, variants, adjusters, settings)

    # Steps 5 to 7: prune and threshold, fit each set of variants, and select.
    progress("Fitting the candidates")

    def fitter(who: pd.DataFrame, final: bool) -> Fitter:
        covariates = age_sex.design(who, [*axes.columns, *others])
        trait = Trait(who["outcome"].to_numpy(), covariates, used.binary)
        return Fitter(source, who, trait, used.build, settings, final)

    fitted = fit_candidates(fitter(training, final=not settings.fit.refit), association.table)
    candidates = choose(used, list(fitted), validation, axes, settings)
    winners = [(c.selected_for, c.fitted) for c in candidates if c.selected_for and c.fitted]
    if settings.fit.refit:
        final = fitter(people[sets != "test"], final=True)
        winners = [(groups, final.refit(winner)) for groups, winner in winners]

    # Steps 8 and 9: the recalibration and the reference model, in the test set.
    progress("Recalibrating")
    components, weights, score = assemble(used, winners, test, axes, age_sex, settings)
    performance = held_out_performance(used, test, score, axes, correlates)
    claims, doubts = claims_from(used, performance)

    spec = ModelSpec(
        trait=settings.trait,
        trait_type=used.trait_type,
        build=used.build,
        claims=claims,
        components=components,
    )
    gwas = association.as_study()
    if gwas_output is not None:
        write_table(gwas, gwas_output)
    model = PgsModel(spec, weights, axes.tables)
    (scored,) = apply_models([PgsModel(spec, weights).uncalibrated()], used, calls="sample")
    model = with_profiles(model, profiles_of(scored, CALIBRATION))
    by_use = {"training": training, "validation": validation, "test": test}
    result = Trained(
        **run.register(model, used, by_use, used_ids),
        test=performance,
        pc_source=axes.source,
        notes=(*used.notes, *fit_warnings(candidates, components), *doubts),
        trends=trends,
        variants=tuple(passed.steps),
        studies=association.studies,
        candidates=tuple(candidates),
        gwas=gwas,
    )
    version = f"{name}/{result.version}"
    run.store.log_candidates(name, [as_run(found, used.binary, version) for found in candidates])
    return result
