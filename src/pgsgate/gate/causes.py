"""What probably went wrong, read from the pattern of checks that were not met."""

import math
from collections.abc import Iterator, Sequence

from pgsgate.evidence.document import Evidence
from pgsgate.gate.calibration import calibration_slope
from pgsgate.gate.discrimination import headline
from pgsgate.gate.groups import Group, gated_groups
from pgsgate.gate.intervals import widened
from pgsgate.gate.policy import Policy
from pgsgate.gate.prospective import as_followed
from pgsgate.gate.recalibration import ranks_well_in
from pgsgate.gate.verdict import CheckResult
from pgsgate.model.spec import ModelSpec

# An estimate must be this sure before a cause is named on the strength of it.
_SURE = 0.002
_RECALIBRATE = "validate it again with --recalibrate."
_TOO_GOOD = 0.99  # an AUROC or r
_OTHER_LOGARITHMS = {"base-10": math.log(10), "base-2": math.log(2)}


def likely_causes(
    evidence: Evidence, checks: Sequence[CheckResult], spec: ModelSpec, policy: Policy
) -> Iterator[str]:
    unmet = [check for check in checks if check.unmet]
    names = {check.check for check in unmet}
    if "coverage" in names:
        for coverage in evidence.coverage.values():
            yield from coverage.likely_causes
        return
    if "chromosomes" in names:
        yield (
            "A chromosome's rows were left out when the weight file was put together. "
            "If that was meant, a reviewer can waive the check."
        )
    if any(check.check == "ancestry" and check.value is not None for check in unmet):
        yield (
            "The score tracks ancestry that the cohort file does not account for. Check that its "
            "labels and PCs are these people's, or give more PCs."
        )
        return
    if "frequencies" in names:
        yield (
            "Some rows have 1 minus the cohort's allele frequency: their effect and other alleles "
            "have changed places, they are palindromic SNPs on the other strand, or the frequency "
            "column is not the effect allele's."
        )
    groups = [as_followed(group, evidence) for group in gated_groups(evidence, spec, policy)]
    overall = evidence.evaluation.overall
    if overall.cases == 0:
        yield "There are no cases. Check the outcome's column, its coding or its definition."
    elif overall.cases and overall.cases == overall.n:
        yield "There are no controls. An empty outcome is missing: give controls a 0."
    if not groups or any(c.check == "size" and c.group == groups[0].name for c in unmet):
        return
    cause = _from_outcomes(evidence, groups, unmet)
    if cause:
        yield cause


def _from_outcomes(evidence: Evidence, groups: list[Group], unmet: list[CheckResult]) -> str:
    main = groups[0]
    figure = headline(main)
    if figure is None:
        return ""
    chance = 0.5 if main.binary else 0.0
    sure = widened(figure, _SURE)
    in_main = {check.check: check for check in unmet if check.group in (None, main.name)}
    failed_groups = sorted({c.group for c in unmet if c.group and c.status == "fail"})

    if sure.high < chance:
        return (
            "The score points the wrong way: the weights' signs are reversed, the effect and "
            "other alleles have changed places, or the outcome is coded the wrong way round."
        )
    if "discrimination" in in_main and figure.value > _TOO_GOOD:
        return "The score all but determines the outcome. Was one made from the other?"
    if "discrimination" in in_main and sure.low <= chance:
        pooled = evidence.evaluation.overall.auroc
        if evidence.prospective:
            pooled = evidence.prospective.overall.harrell_c
        if pooled and widened(pooled, _SURE).low > max(figure.value, chance):
            return "The score separates cases only between ancestry groups: it tracks ancestry."
        return (
            "The variants match, but the score says little or nothing about this outcome: the "
            "weights are shifted against their rows, the sample IDs are out of step with the "
            "genotypes, or the phenotype is another trait."
        )
    if "discrimination" in in_main and _covariates_explain_it(main):
        return "The score's signal goes once covariates are allowed for: it tracks sex, age or PCs."
    if "parts" in in_main and in_main["parts"].status == "fail":
        return (
            "One part of the score opposes the rest: its signs or alleles were reversed, or its "
            "palindromic SNPs are on the other strand."
        )
    if "parts" in in_main and in_main["parts"].value is not None:
        return (
            "One part of the score is at odds with the rest: its signs, alleles or strand were "
            "reversed, its weights are on the wrong rows, or its genotype file has the people in "
            "another order."
        )
    if "claim" in in_main or "discrimination" in in_main:
        return (
            "The score is weaker than it should be: some weights are lost, zeroed, misplaced or "
            "reversed, some sample IDs or outcomes are wrong, or the claim is too high."
        )
    if "calibration-slope" in in_main and in_main["calibration-slope"].status == "fail":
        return _wrong_scale(main)
    if "observed-expected" in in_main and in_main["observed-expected"].status == "fail":
        return f"The level of risk is wrong for this population: {_RECALIBRATE}"
    if weaker := [name for name in ranks_well_in(evidence, unmet) if name in failed_groups]:
        return f"The score ranks well in {', '.join(weaker)}, on the wrong scale: {_RECALIBRATE}"
    if failed_groups and main.name not in failed_groups:
        return (
            f"The model works in {main.name} but not in {', '.join(failed_groups)}. "
            "A reviewer can release it for the other groups, with `pgsgate approve --groups`."
        )
    if "incumbent" in in_main and in_main["incumbent"].status == "fail":
        return "The model in production is better: see what changed with `pgsgate diff`."
    return ""


def _covariates_explain_it(group: Group) -> bool:
    raw, adjusted = group.performance.or_per_sd, group.performance.or_per_sd_adjusted
    if raw is None:
        return False
    return adjusted is None or adjusted.low <= 1 < raw.low or adjusted.value**2 < raw.value


def _wrong_scale(group: Group) -> str:
    slope = calibration_slope(group)
    if slope is None:
        return ""
    hints = (
        f", as if they were {base} logarithms"
        for base, factor in _OTHER_LOGARITHMS.items()
        if slope.low <= factor <= slope.high and abs(slope.value / factor - 1) < 0.1
    )
    return (
        f"The score ranks well, but its weights need multiplying by about {slope.value:.2g}"
        f"{next(hints, '')}. The weights are on another scale, or overfitted: "
        f"{_RECALIBRATE}"
    )
