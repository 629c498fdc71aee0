"""The figures in docs/privacy.md: what subtraction shows, what noise costs, and overlap."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from pgsgate.cohort.cohort import Cohort
from pgsgate.cohort.opening import open_cohort
from pgsgate.cohort.recognition import shared_with_fit, with_sketch
from pgsgate.evidence.document import Evidence
from pgsgate.external_validation.evidence import gather_evidence
from pgsgate.external_validation.judged import Judged, judged
from pgsgate.external_validation.performance.evaluation import groups_by
from pgsgate.external_validation.repeats import headcount
from pgsgate.gate.decide import decide_alone
from pgsgate.gate.policy import Policy
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import apply_models
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import World, make_world
from pgsgate.stats.quantiles import quintile_of

STRATA = ("sex", "ancestry", "decade")


def true_model(world: World) -> PgsModel:
    return PgsModel(ModelSpec(build="GRCh37"), {"all": world.weights()})


def scored(world: World, size: int, **options: Any) -> Judged:
    with tempfile.TemporaryDirectory() as folder:
        path = draw_cohort(world, size, **options).write(Path(folder))
        cohort = open_cohort(path, Compute(threads=1))
        return judged(apply_models([true_model(world)], cohort, parts=True))


def evidence_of(people: Judged, *earlier: Evidence, gate_only: bool = False) -> Evidence:
    named: dict[str, Any] = {"model_digest": "m", "incumbent_digest": None, "artifact_faults": ()}
    return gather_evidence(people, earlier=map(headcount, earlier), gate_only=gate_only, **named)


def without(people: Judged, person: int) -> Judged:
    gone = np.arange(len(people.candidate.people)) == person
    cohort = people.candidate.cohort.without(gone, "On a withdrawal list")
    return replace(people, candidate=people.candidate.narrowed_to(cohort, ~gone))


def truth(people: Judged) -> pd.DataFrame:
    table = people.candidate.people
    labels = {name: np.asarray(groups_by(table, name).astype(str)) for name in STRATA}
    quintile = quintile_of(people.candidate.score)
    return pd.DataFrame({"outcome": table["outcome"].to_numpy(), **labels, "quintile": quintile})


def base_rates(people: Judged) -> pd.Series:
    """How often the commonest value of each fact is right."""
    return truth(people).apply(lambda fact: fact.value_counts(normalize=True).max())


def subtracted(first: Evidence, second: Evidence) -> dict[str, Any]:
    """Who withdrew, going by the counts that fell most."""
    one, two = first.evaluation, second.evaluation
    guess: dict[str, Any] = {"outcome": (one.overall.cases or 0) > (two.overall.cases or 0)}
    for name in one.strata:
        before, after = one.strata[name], two.strata[name]
        fell = {k: (before[k].n or 0) - (after[k].n or 0) for k in before if k in after}
        guess[name] = max(fell, key=lambda label: fell[label])
    return guess


def numbers(node: Any, place: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(node, dict | list | tuple):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from numbers(item, f"{place}.{key}")
    elif isinstance(node, int | float):
        yield place, float(node)


def learned(stored: pd.DataFrame, known: pd.Series, tested: int) -> np.ndarray:
    """Which of the first rows are guessed, by ridge regression on every number of the others."""
    from sklearn.linear_model import RidgeClassifierCV

    stored = stored.dropna(axis=1)
    stored = stored.loc[:, stored.std() > 1e-12]
    scaled = ((stored - stored.mean()) / stored.std()).to_numpy()
    labels = known.to_numpy(str)
    fit = RidgeClassifierCV(np.logspace(-2, 6, 9)).fit(scaled[tested:], labels[tested:])
    return np.asarray(fit.predict(scaled[:tested]) == labels[:tested])


@click.group()
def main() -> None:
    """Each command prints a table."""


@main.command()
@click.option("--size", default=4000)
@click.option("--prevalence", default=0.1)
@click.option("--practice", default=400, help="Withdrawals with known answers, to learn from.")
def subtraction(size: int, prevalence: float, practice: int) -> None:
    """How often each fact about 200 people who withdraw is guessed."""
    people, tested = scored(make_world(200), size, prevalence=prevalence), 200
    first = evidence_of(people)
    facts = truth(people).sample(tested + practice, random_state=0)
    rows = {"base rates": base_rates(people)}
    for name, earlier in (("exact", ()), ("with noise", (first,))):
        later = [evidence_of(without(people, person), *earlier) for person in facts.index]
        guesses = pd.DataFrame([subtracted(first, e) for e in later[:tested]], facts.index[:tested])
        rows[f"{name}, counts"] = (guesses == facts[:tested][guesses.columns]).mean()
        stored = pd.DataFrame([dict(numbers(found.model_dump())) for found in later])
        right = {fact: learned(stored, facts[fact], tested).mean() for fact in facts}
        rows[f"{name}, every figure"] = pd.Series(right)
    click.echo(pd.DataFrame(rows).T[facts.columns].round(3).to_string())


@main.command()
@click.option("--cohorts", default=100)
def verdicts(cohorts: int) -> None:
    """Exact against noisy evidence of the same people, for scores from weak to good."""
    for size in (2000, 5000, 20_000):
        moved, changes = [], Counter[str]()
        for seed in range(cohorts):
            world = make_world(100, sd=0.1 + 0.6 * seed / cohorts, seed=seed)
            people = scored(world, size, seed=seed)
            exact = evidence_of(people, gate_only=True)
            noisy = evidence_of(without(people, 0), exact, gate_only=True)
            spec = people.candidate.model.spec
            before, after = (decide_alone(e, spec, Policy(), None) for e in (exact, noisy))
            one, two = (found.groups["EUR"].auroc for found in (exact, noisy))
            assert one and two
            moved.append((two.value - one.value) / one.se)
            if before.status != after.status:
                changes[f"{before.status} to {after.status}"] += 1
        click.echo(f"{size:,} people: AUROC moved {np.std(moved):.2f} SE; {dict(changes)}")


@main.command()
@click.option("--trials", default=40)
@click.option("--variants", default=300)
@click.option("--missing", default=0.005, help="The share of calls missing, in each cohort.")
def overlap(trials: int, variants: int, missing: float) -> None:
    """How often Independence fails, by the share of a cohort that the model was fitted on."""
    world, rng, everyone = make_world(variants), np.random.default_rng(0), 24_000
    drawn = draw_cohort(world, everyone, missing=0)

    def with_missing_calls(folder: Path) -> Cohort:
        lost = rng.random((len(world.variants), everyone // 4, 4)) < missing
        masks = (lost << np.arange(0, 8, 2)).sum(axis=2).astype(np.uint8)
        copy = replace(drawn, packed=drawn.packed & ~(masks * 3) | masks)
        return open_cohort(copy.write(folder), Compute(threads=1))

    with tempfile.TemporaryDirectory() as folder:
        one, other = (with_missing_calls(Path(folder, name)) for name in "ab")
        for fitted, analysed in [(500, 500), (1000, 1000), (20_000, 2000), (2000, 20_000)]:
            caught = dict.fromkeys((0, 0.02, 0.05, 0.1), 0)
            for _ in range(trials):
                order = rng.permutation(everyone)
                own = replace(one, people=one.people.iloc[order[:fitted]])
                model = with_sketch(true_model(world), own)
                assert model
                for share in caught:
                    start = fitted - round(share * analysed)
                    rows = other.people.iloc[order[start : start + analysed]]
                    found = shared_with_fit(model, replace(other, people=rows))
                    caught[share] += bool(found and found[0].share)
            click.echo(f"fitted on {fitted:,}, validated on {analysed:,}: {caught} of {trials}")


if __name__ == "__main__":
    main()
