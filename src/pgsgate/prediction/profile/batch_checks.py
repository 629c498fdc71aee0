"""Checks of what a batch's people have in common: heterozygosity, dosages, scores and sex."""

from collections.abc import Iterator, Sequence

import numpy as np

from pgsgate.evidence.batch import BatchCheck, BatchStatus
from pgsgate.prediction.profile.comparison import BatchComparison
from pgsgate.prediction.profile.samples import are_strangers

_FEWEST = 8  # with fewer, each sample answers for itself
_SURE, _SURE_AT_WORST = 4.5, 3  # standard errors; the second beyond an allowance at its largest
_MEDIAN_ERROR = 1.25  # a median's standard error, over a mean's
# Each limit with a profile, and then with only a model's frequencies.
_TOO_HETEROZYGOUS, _TOO_HOMOZYGOUS, _DOSAGE_LOSS = (0.025, 0.06), (0.03, 0.2), (0.04, 0.2)
_BEYOND_HARDY_WEINBERG = 0.012  # about what a 2.5% excess of heterozygotes leaves
_CLOSEST_KINSHIP = 0.25  # of brothers and sisters
_DRIFT_OF_STRANGERS = 0.2  # where half of the people differ by F, frequencies differ by F / 4
_HETEROZYGOSITY_BY_DRIFT = 0.8  # the most for each unit of √drift
_HETEROZYGOSITY_BY_LOSS = 1.5  # the loss is understated where frequencies are near a half
_WIDEST_ERROR, _WIDEST_FOR_ANCESTRY = 0.3, 0.045  # of one person's F: about 15 and 600 markers
_OTHER_ANCESTRY, _OTHER_CONTINENT = 0.02, 0.03  # drift; Finns have 0.02 from other Europeans
_DRIFT_ERROR = 2.3  # of a median of n chi-squares, over that median, times √n
_UNUSUAL_MEAN, _UNUSUAL_SD = 0.25, 1.3
_MOST_MEAN, _MOST_SD = 4, 2.5
_MOST_OF_OTHER_SEX, _FEWEST_OF_OTHER_SEX = 0.1, 5


def check_people(batch: BatchComparison) -> Iterator[BatchCheck]:
    checks = {"imputation": _imputation, "heterozygosity": _heterozygosity, "scores": _scores}
    for name, check in checks.items():
        too_few: tuple[BatchStatus, str] = "not assessable", f"It needs at least {_FEWEST} people."
        status, message = check(batch) if len(batch.z) >= _FEWEST else too_few
        yield BatchCheck(check=name, status=status, message=message)
    yield _ancestry(batch)


def with_one_cause(checks: Sequence[BatchCheck]) -> list[BatchCheck]:
    """One fault fails several checks. The first names it, and the others keep their findings."""
    first = next((check for check in checks if check.status == "fail"), None)

    def finding(check: BatchCheck) -> BatchCheck:
        if first is None or check is first or check.status not in ("fail", "warn"):
            return check
        found = check.message.partition(". ")[0]
        message = f"{found}. That may follow from the fault under “{first.check}”."
        return check.model_copy(update={"message": message})

    return [finding(check) for check in checks]


def _limit(batch: BatchComparison, limits: tuple[float, float]) -> float:
    return limits[not batch.expected.cohorts]


def _imputation(batch: BatchComparison) -> tuple[BatchStatus, str]:
    loss = np.median(batch.likeness.dosage_loss)
    if loss > _limit(batch, _DOSAGE_LOSS):
        return "fail", (
            f"The dosages have lost about {loss:.0%} more of their variance than expected. They "
            "were probably imputed from too few variants, or from a distant reference panel."
        )
    return "pass", "The dosages are as certain as expected."


def _heterozygosity(batch: BatchComparison) -> tuple[BatchStatus, str]:
    found = batch.likeness
    if (error := np.median(found.homozygosity_se)) > _WIDEST_ERROR:
        return "not assessable", "The model has too few variants."
    # The profile's own figure is from a few hundred people.
    chance = _SURE * error * (_MEDIAN_ERROR**2 / len(batch.z) + 0.003) ** 0.5
    chance += error**2  # F is skewed, so its median is not its mean
    usual = found.shares.mean(axis=0) @ batch.expected.by_subgroup("homozygosity")
    excess, lack = -np.median(found.homozygosity + found.mixing), np.median(found.homozygosity)
    allowed = max(_limit(batch, _TOO_HETEROZYGOUS), chance) + max(usual, 0) / 2
    # Contamination also adds minor alleles, which hides part of it in F. So does some admixture.
    counted = batch.counted_excess
    # A dosage between two calls counts as partly heterozygous.
    loss = found.dosage_loss + found.shares @ batch.expected.by_subgroup("dosage_loss")
    by_dosages = _HETEROZYGOSITY_BY_LOSS * np.median(loss)
    by_ancestry = np.median(found.mixing) + _HETEROZYGOSITY_BY_DRIFT * batch.drift**0.5
    beyond, se, by_parents = batch.beyond_hardy_weinberg()
    limit = max(_BEYOND_HARDY_WEINBERG, _SURE * se, by_parents + _SURE_AT_WORST * se)
    # Relatives' frequencies stray from the profile's, and leave room for that many fewer
    # heterozygotes. And of a foreign batch, it is the most heterozygous who were not refused.
    by_kinship = batch.drift / (1 - min(batch.drift, _CLOSEST_KINSHIP))
    unbalanced = beyond > limit + by_kinship + by_dosages
    profiled = bool(batch.expected.cohorts)
    too_many = counted > allowed + by_ancestry + by_dosages
    if excess > allowed or (profiled and (unbalanced or too_many)):
        cause = "The samples are probably contaminated."
        if profiled and counted < beyond:  # contamination would add minor alleles as well
            cause = "The calls were probably rounded from uncertain dosages."
        most = max(excess, counted, beyond)
        return "fail", f"The typical sample has {most:.0%} too many heterozygous calls. {cause}"
    if lack > max(_limit(batch, _TOO_HOMOZYGOUS), chance, batch.drift / _DRIFT_OF_STRANGERS):
        return "fail", (
            f"The typical sample has more homozygous calls than ancestry explains (F = {lack:.2f})."
            " Heterozygotes were probably called as homozygotes, as at low depth or with too "
            "little DNA."
        )
    return "pass", "The share of heterozygous calls is as expected."


def _scores(batch: BatchComparison) -> tuple[BatchStatus, str]:
    """A clinic's patients may truly be at high risk, so only the implausible stops a batch."""
    if not batch.expected.cohorts or batch.drift > _OTHER_ANCESTRY:
        return "not assessable", "It needs a profile of people like these."
    mean, sd, people = batch.z.mean(), batch.z.std(ddof=1), len(batch.z)
    found = f"The normalized scores have a mean of {mean:.1f} and an SD of {sd:.1f}."
    sd_chance = np.exp(_SURE / np.sqrt(2 * people))
    if abs(mean) > _MOST_MEAN or sd > _MOST_SD * sd_chance:
        return "fail", f"{found} No choice of patients explains that: check how alleles are coded."
    shifted = abs(mean) > max(_UNUSUAL_MEAN, _SURE / people**0.5)
    if shifted or max(sd, 1 / max(sd, 1e-9)) > max(_UNUSUAL_SD, sd_chance):
        return "warn", f"{found} That is sound only if these people were chosen for their risk."
    return "pass", "The normalized scores have the expected mean and spread."


def _ancestry(batch: BatchComparison) -> BatchCheck:
    """It stops no batch, and says whether a stranger would have shown."""
    status: BatchStatus = "not assessable"
    if not batch.expected.cohorts:
        message = "It needs a profile."
    elif _has_unseen_strangers(batch):
        status = "warn"
        message = (
            "The people who pass one by one have, taken together, allele frequencies unlike those "
            "behind the version. Unless they are relatives, any who get a result may be of another "
            "ancestry, which the model has too few variants to show. A reference panel would."
        )
    elif np.median(batch.likeness.homozygosity_se) > _WIDEST_FOR_ANCESTRY:
        message = "The model has too few variants to show most people of another ancestry."
    else:
        status, message = "pass", "Each person was held against the profiled ancestries."
    return BatchCheck(check="ancestry", status=status, message=message)


def _has_unseen_strangers(batch: BatchComparison) -> bool:
    if len(batch.z) < _FEWEST or are_strangers(batch.likeness).any():
        return False
    markers = max(batch.common_weights.sum(), 1)
    chance = _SURE * _DRIFT_ERROR * np.median(batch.sampling) / markers**0.5
    return bool(batch.drift > _OTHER_CONTINENT + chance)


def check_blanks(checks: Sequence[BatchCheck], blank: np.ndarray) -> Sequence[BatchCheck]:
    """Where most samples are blank, that is the cause of whatever else fails, so it comes first."""
    if blank.sum() <= len(blank) / 2:
        return checks
    message = (
        "The typical sample has hardly any heterozygous calls. Failed or missing calls were "
        "probably written as homozygous."
    )
    first = BatchCheck(check="heterozygosity", status="fail", message=message)
    return [first, *(check for check in checks if check.check != first.check)]


def check_sexes(stated: np.ndarray, by_x: np.ndarray) -> BatchCheck:
    """Samples that are out of order show in those whose sex differs, and all are then in doubt."""
    known = ~np.isnan(stated + by_x)
    wrong = int((stated != by_x)[known].sum())
    status: BatchStatus = "pass"
    message = "Calls on X do not suggest that the samples are out of order."
    if not known.any():
        status, message = "not assessable", "It needs stated sexes, and enough variants on X."
    elif wrong >= max(_FEWEST_OF_OTHER_SEX, _MOST_OF_OTHER_SEX * known.sum()):
        status = "fail"
        cause = (
            "Samples or their IDs are probably out of order, or sex is coded the other way round."
        )
        if not (by_x[known] == 1).any():
            cause = (
                "No sample has a man's calls, so a man's one X is probably written as "
                "heterozygous, or else the sexes are wrong."
            )
        message = f"In {wrong:,} samples, the calls on X do not fit the stated sex. {cause}"
    return BatchCheck(check="sex", status=status, message=message)
