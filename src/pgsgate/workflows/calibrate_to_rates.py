"""Give a registered score a population's rates, or move it to another population's."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pgsgate.core.errors import InputError, Refused, require
from pgsgate.core.limits import SMALLEST
from pgsgate.core.populations import UNLABELLED, named
from pgsgate.core.record import Record
from pgsgate.core.traits import Sex
from pgsgate.evidence.prospective import Outlook
from pgsgate.io.files import StrPath
from pgsgate.io.frames import Tabular
from pgsgate.io.settings import from_options
from pgsgate.io.tables import ID_NAMES, find_column, open_table
from pgsgate.model.hazard import FACTORS, RATES, Hazard
from pgsgate.model.spec import ModelSpec
from pgsgate.prediction.sentinels import SENTINELS
from pgsgate.registry.fitted import check_can_register
from pgsgate.registry.location import open_registry
from pgsgate.registry.overview import standing_now
from pgsgate.report.standing import VersionStanding
from pgsgate.risk.factors import WEIGHT, factor_columns
from pgsgate.risk.model_rates import ModelRates
from pgsgate.risk.options import risk_factors
from pgsgate.risk.outlook import outlook
from pgsgate.risk.rates import read_rates

_MOST_KINDS = 5000  # of people, in a stored reference


class RateCalibration(Record):
    name: str
    version: int
    digest: str
    standing: VersionStanding
    source: str  # the version whose weights these are
    hazard: Hazard
    ages: str  # that the rates cover
    log_risk_sd: float  # of the score, in the population
    outlook: Outlook
    ancestry: str | None = None  # the only one that gets risks, where the weights are bare


def calibrate_to_rates(
    model: str,
    *,
    incidence: Tabular,
    mortality: Tabular,
    population: str | None = None,
    age: float | None = None,
    years: float | None = None,
    threshold: float | None = None,
    sex: Sex | None = None,
    reference_mean: float | None = None,
    reference_sd: float | None = None,
    reference_frequencies: bool = False,
    ancestry: str | None = None,
    reference: Tabular | None = None,
    effects: Tabular | Mapping[str, float] | None = None,
    family_history: str | None = None,
    family_history_rr: float | None = None,
    family_history_share: float | None = None,
    incidence_per: float | None = None,
    mortality_per: float | None = None,
    key: StrPath | None = None,
    registry: str | None = None,
) -> RateCalibration:
    """A new version of `model` (NAME/V), whose risks are of onset within `years` of `age`.

    By default that is ten years from each person's own age. The options are those of
    `absolute_risk`, with the reference's mean and SD those of the raw score. If `model` has rates
    already, whatever is not given stays as it was. Every table is a file or a DataFrame.

    Bare weights give risks only to one `ancestry`. Its mean and SD must be stated, or with
    `reference_frequencies` follow from the weights' frequencies, as if there were no LD.
    """
    store = open_registry(registry)
    source = store.load(model)
    check_can_register(store, source.name, key)
    spec, earlier = source.model.spec, ModelRates.by(source.model)
    if spec.use == "ranking" or spec.trait_type == "quantitative":
        raise Refused(f"{source} can give no risk of a disease.", remedy="Use a model that can.")
    fitted = spec.components[0].recalibration
    require(
        fitted is None
        or (reference_mean is reference_sd is ancestry is None and not reference_frequencies),
        f"{source} already knows its score's spread, from the cohort it was fitted to.",
        "Leave out --ancestry, and the options for the reference's mean, SD and frequencies.",
    )
    if fitted is None:
        stated_spread = reference_frequencies or None not in (reference_mean, reference_sd)
        ancestry = _one_ancestry(spec, ancestry, stated_spread=stated_spread)
        spec = spec.model_copy(update={"populations": (ancestry,)})
    rates = read_rates(incidence, mortality, incidence_per, mortality_per)
    sexes = [*earlier.rates.sexes] if earlier else []
    if only := sex or (fitted and fitted.only_sex) or (len(sexes) == 1 and sexes[0]):
        rates = rates.only_for(only)

    stated = {"age": age, "years": years, "threshold": threshold}
    stated |= {"score_mean": reference_mean, "score_sd": reference_sd}
    settings = earlier.hazard.model_dump() if earlier else {"years": 10}
    if reference_frequencies:
        settings |= {"score_mean": None, "score_sd": None}
    settings |= {name: value for name, value in stated.items() if value is not None}
    tables = {**source.model.tables, RATES: rates.to_frame()}
    tables.pop(SENTINELS, None)
    history = (family_history, family_history_rr, family_history_share)
    if any(option is not None for option in (effects, reference, *history)):
        terms, mix, relative = _factors(earlier, effects, reference, *history)
        settings |= {"effects": terms, "family_history": relative}
        tables[FACTORS] = mix
    hazard = from_options(Hazard, settings | {"population": population})
    for row in rates.sexes.values():
        start = np.array([rates.span(row)[0] if hazard.age is None else hazard.age])
        rates.require_filled(np.array([row]), start, start + hazard.years)
        reached = rates.reaches(np.array([row]), start, start + hazard.years)[0]
        require(reached, rates.out_of_reach, "Change --age or --years, or extend both tables.")
    origin = spec.weights_from or source.digest
    spec = spec.model_copy(
        update={"hazard": hazard, "trait_type": "binary", "weights_from": origin}
    )
    calibrated = replace(source.model, spec=spec, tables=tables)
    first, *_ = map(ModelRates(calibrated, hazard, rates).risk_model, spec.components)
    curves = outlook(first, hazard.years, hazard.threshold)

    version = store.add_version(source.name, calibrated, key)
    return RateCalibration(
        name=version.name,
        version=version.number,
        digest=version.digest,
        standing=standing_now(store, version.name, version.number),
        source=str(source),
        hazard=hazard,
        ages=rates.describe(),
        log_risk_sd=first.spread.variance**0.5,
        outlook=curves,
        ancestry=ancestry,
    )


def _one_ancestry(spec: ModelSpec, stated: str | None, *, stated_spread: bool) -> str:
    """Nothing places a person under bare weights, so their centre is that of one named group."""
    ancestry = (stated or "").strip() or (spec.populations[0] if len(spec.populations) == 1 else "")
    if not ancestry or named(ancestry, (UNLABELLED,)):
        raise Refused(
            "Bare weights have another mean in each ancestry, which would be taken for risk.",
            remedy="Run `pgsgate calibrate --cohort` first. Or give --ancestry, for risks in that "
            "group alone, with its --reference-mean and --reference-sd.",
        )
    if not (stated_spread or (spec.hazard and named(ancestry, spec.populations))):
        raise Refused(
            f"Nothing says what the score's mean and SD are in {ancestry}.",
            remedy="Give --reference-mean and --reference-sd, as measured in that group. If the "
            "variants are not in LD and have that group's frequencies, give "
            "--reference-frequencies.",
        )
    return ancestry


def _factors(
    earlier: ModelRates | None,
    effects: Tabular | Mapping[str, float] | None,
    reference: Tabular | None,
    history: str | None,
    relative_risk: float | None,
    share: float | None,
) -> tuple[dict[str, float], pd.DataFrame, str | None]:
    """Only kinds of people and their shares are stored, never a row for someone."""
    if earlier and effects is None:
        history = history or earlier.hazard.family_history
        restated = None if relative_risk is None else earlier.hazard.family_history
        effects = {term: beta for term, beta in earlier.hazard.effects.items() if term != restated}
    terms, mix, history = risk_factors(effects, reference, None, history, relative_risk, share)
    if mix is None:
        raise InputError("There is no risk factor.", remedy="Check --effects.")
    columns = [*factor_columns(terms)]
    kinds = mix.groupby(columns, as_index=False).agg(weight=(WEIGHT, "sum"), rows=(WEIGHT, "size"))
    if reference is not None:
        header = open_table(reference, [*columns, WEIGHT])
        by_person = find_column(header, *ID_NAMES) or not find_column(header, WEIGHT)
        counts = kinds["rows"] if by_person else kinds[WEIGHT][kinds[WEIGHT] % 1 == 0]
        if len(kinds) > _MOST_KINDS or (counts < SMALLEST).any():
            raise Refused(
                f"Some mix of factors is that of fewer than {SMALLEST} people, and a model must "
                "hold nothing about an individual.",
                remedy="Round or band the factors, or give a row for each mix with its share of "
                f"the population as `weight` ({_MOST_KINDS:,} rows at most).",
                file=reference,
            )
    shares = (kinds[WEIGHT] / kinds[WEIGHT].sum()).map(lambda share: float(f"{share:.12g}"))
    return terms, kinds[columns].assign(weight=shares), history
