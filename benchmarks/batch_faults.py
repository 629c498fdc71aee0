"""How often `predict`'s checks stop spoiled and sound batches, and whom they take for a stranger.

    python -m benchmarks.batch_faults [faults] [sound] [strangers] [--repeats N] [--first N]

Each of four models is profiled on some people, and batches are drawn from others. A result is
whether someone is in the top fifth of their own ancestry group.
"""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import genomes
from benchmarks.laboratory_faults import FAULTS, OTHER_FAULTS, Run, well_imputed
from benchmarks.timing import print_table
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.parallel.workers import Compute
from pgsgate.prediction.apply import apply_models
from pgsgate.prediction.batch import Batch, check_batch
from pgsgate.prediction.no_result import too_sparse
from pgsgate.prediction.scored import ScoredCohort
from pgsgate.prediction.standing import Standing
from pgsgate.prediction.subjects import from_frame
from pgsgate.privacy.profiling import profiles_of
from pgsgate.scoring.engine import score_cohort
from pgsgate.weights.read import read_weights
from pgsgate.weights.table import WeightTable

SIZES = (1, 24, 96, 1000)
MATERIAL = 0.02  # of results changed
_TOP_FIFTH = 0.8416  # SDs
_DATA = Path(os.environ.get("PGSGATE_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"


@dataclass(frozen=True, eq=False)
class Setting:
    name: str
    table: WeightTable
    copies: np.ndarray  # (rows, people), of ALT
    people: pd.DataFrame  # ancestry, population, sex, and whether each is `profiled`

    def scored(
        self, who: np.ndarray, copies: np.ndarray | None = None, calls="everybody"
    ) -> ScoredCohort:
        model = PgsModel(ModelSpec(build=self.table.build), {"all": self.table})
        copies = self.copies[:, who] if copies is None else copies
        frame = pd.DataFrame(copies.T, self.people.index[who], self.table.rows["rsid"])
        frame = pd.concat([frame, self.people.iloc[who][["sex", "ancestry"]]], axis=1)
        return apply_models(
            [model], from_frame(frame, model, Compute(1)), variance=True, calls=calls
        )[0]

    def release(self, *groups: str, imputed: bool = False) -> Standing:
        """For these ancestry groups, which alone are profiled; or for all."""
        groups = groups or tuple(self.people["ancestry"].unique())
        who = np.flatnonzero(self.people["profiled"] & self.people["ancestry"].isin(groups))
        copies = self.imputed(who, np.random.default_rng(0)) if imputed else None
        return Standing(
            groups=groups, profiles=profiles_of(self.scored(who, copies, "sample"), "x")
        )

    def imputed(self, who: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return well_imputed(Run(self.copies[:, who], self.table.rows, rng)).astype(np.float32)

    def z(self, who: np.ndarray, copies: np.ndarray) -> np.ndarray:
        filled = np.where(
            np.isnan(copies), 2 * self.table.rows[["frequency"]].to_numpy(np.float32), copies
        )
        score, people = (
            self.table.rows["weight"].to_numpy(np.float32) @ filled,
            self.people.iloc[who],
        )
        return ((score - people["mean"]) / people["sd"]).to_numpy()

    def new_people(self, rng: np.random.Generator, among: object = True) -> np.ndarray:
        return rng.permutation(np.flatnonzero(~self.people["profiled"] & among))


def _setting(
    name: str, rows: pd.DataFrame, copies: np.ndarray, people: pd.DataFrame, build: str
) -> Setting:
    frequency = (np.nanmean(copies[:, people["profiled"]], axis=1) / 2).clip(0.002, 0.998)
    table = WeightTable.from_columns(
        name,
        build,
        rsid=[f"rs{n + 1}" for n in range(len(rows))],
        **{k: rows[k].to_numpy() for k in ("chrom", "position", "weight")},
        effect_allele=rows["alt"].to_numpy(),
        other_allele=rows["ref"].to_numpy(),
        frequency=frequency,
    )
    score = pd.Series(rows["weight"].to_numpy(np.float32) @ np.nan_to_num(copies), people.index)
    groups = score.groupby(people["ancestry"])
    people = people.assign(mean=groups.transform("mean"), sd=groups.transform("std"))
    people["z"] = (score - people["mean"]) / people["sd"]
    return Setting(name, table, copies.astype(np.float32), people)


def simulated() -> Iterator[Setting]:
    pool = genomes.load_pool()
    trait = genomes.draw_trait(pool, genomes.POLYGENIC)
    gwas = genomes.run_gwas(genomes.draw_people(pool, 100_000, {"EUR": 1}, seed=1), trait)
    drawn = genomes.draw_people(pool, 9000, genomes.WITH_ADMIXED, seed=2)
    people = drawn.table.set_index("sample_id")
    people = people.assign(population=people["ancestry"], profiled=np.arange(len(people)) < 4000)
    dense = genomes.ldpred_inf(pool, gwas)
    dense[np.abs(dense) < np.sort(np.abs(dense))[-5000]] = 0
    for name, weights in (("clumped", genomes.clumped(pool, gwas, 1e-3)), ("LDpred", dense)):
        used = np.flatnonzero(weights)
        rows = pool.variants.assign(weight=weights).iloc[used]
        yield _setting(
            f"Simulated, {name}, {len(used):,} rows", rows, drawn.dosages(used), people, "GRCh37"
        )


def real() -> Iterator[Setting]:
    """The 2,504 unrelated people of 1000 Genomes, three fifths of whom are profiled."""
    rng, folder = np.random.default_rng(0), _DATA / "genotypes"
    people = pd.read_csv(folder / "1kg_panel/labels.tsv", sep="\t", index_col=0)
    people = people.rename(columns={"group": "ancestry"})
    people["profiled"] = rng.permutation(len(people)) >= max(SIZES)

    def setting(name: str, genotypes, rows: pd.DataFrame, build: str) -> Setting:
        blocks = genotypes.only(people.index).read(rows)
        copies = np.vstack([block.dosages(len(people)).dosage.copy() for block in blocks])
        return _setting(f"1000 Genomes, {name}, {len(rows):,} rows", rows, copies, people, build)

    genotypes = open_genotypes(folder / "1kg_PGS000586/PGS000586_GRCh38.vcf.gz")
    table = read_weights(_DATA / "scores/catalog/PGS000586_hmPOS_GRCh38.txt.gz")[0].table
    found = score_cohort([table], genotypes, "GRCh38")
    matched = found.models[0].harmonization
    weight = (table.rows["weight"] * np.where(matched.counts_alt, 1, -1))[matched.scored]
    rows = found.variants.iloc[matched.variant[matched.scored]].assign(weight=weight.to_numpy())
    yield setting("PGS000586", genotypes, rows.sort_index(), "GRCh38")
    genotypes = open_genotypes(folder / "1kg_panel/1kg_panel.bed")
    rows = genotypes.find(None).sample(5000, random_state=0).sort_index()
    yield setting("random weights", genotypes, rows.assign(weight=rng.laplace(size=5000)), "GRCh37")


def checked(
    setting: Setting, standing: Standing, who: np.ndarray, copies: np.ndarray
) -> tuple[Batch, np.ndarray]:
    """The batch, and who gets no result if it is not stopped. No label is used."""
    scored = setting.scored(who, copies)
    batch = check_batch(scored, standing, pd.Series("", scored.people.index), {})
    withheld = [
        batch.unlike,
        too_sparse(scored.scores.missing_share),
        *(r.who for r in batch.spoiled),
    ]
    return batch, np.any(withheld, axis=0)


def _failures(batch: Batch) -> str:
    return ", ".join(check.check for check in batch.checks if check.status == "fail")


def fault_trials(setting: Setting, repeats: range, sizes: Sequence[int]) -> Iterator[dict]:
    standing = setting.release()
    for number, (name, spoil) in enumerate((FAULTS | OTHER_FAULTS).items()):
        for repeat in repeats:
            rng = np.random.default_rng([number, repeat])
            who = setting.new_people(rng)[: max(SIZES)]
            copies = spoil(Run(setting.copies[:, who], setting.table.rows, rng)).astype(np.float32)
            before, after = setting.people["z"].to_numpy()[who], setting.z(who, copies)
            changed = (before > _TOP_FIFTH) != (after > _TOP_FIFTH)
            for size in sizes if changed.mean() > MATERIAL else ():
                batch, withheld = checked(setting, standing, who[:size], copies[:, :size])
                stopped = bool(_failures(batch))
                yield {
                    "setting": setting.name,
                    "fault": name,
                    "size": size,
                    "changed": changed.mean(),
                    "stopped": stopped,
                    "caught": stopped or withheld.all(),
                    "wrong": 0 if stopped else (changed[:size] & ~withheld).mean(),
                }


def sound_trials(setting: Setting, repeats: range, sizes: Sequence[int]) -> Iterator[dict]:
    people, everybody, europeans = setting.people, setting.release(), setting.release("EUR")
    of_dosages = setting.release(imputed=True)
    for repeat in repeats:
        rng = np.random.default_rng(repeat)
        group, population = (rng.choice(people[k].unique()) for k in ("ancestry", "population"))
        kinds = {
            "Mixed ancestry": (everybody, True),
            "One ancestry group": (everybody, people["ancestry"] == group),
            "One population": (everybody, people["population"] == population),
            "Top fifth of risk": (everybody, people["z"] > _TOP_FIFTH),
            "Imputed, with a profile of imputed people": (of_dosages, True),
            "Mixed, with a profile of Europeans": (europeans, True),
            "One group, with a profile of Europeans": (europeans, people["ancestry"] == group),
            "Mixed, with no profile": (Standing(), True),
            "One group, with no profile": (Standing(), people["ancestry"] == group),
        }
        for kind, (standing, among) in kinds.items():
            pool = setting.new_people(rng, among)
            # A kind with too few people for a size gives all that it has, if that is half or more.
            for size in (size for size in sizes if len(pool) >= size / 2):
                who = pool[:size]
                lost = rng.random((len(setting.copies), len(who)), np.float32) < 0.005
                imputed = standing is of_dosages
                copies = setting.imputed(who, rng) if imputed else setting.copies[:, who]
                batch, withheld = checked(setting, standing, who, np.where(lost, np.nan, copies))
                yield {
                    "setting": setting.name,
                    "kind": kind,
                    "size": size,
                    "stopped": bool(_failures(batch)),
                    "by": _failures(batch),
                    "group": group,
                    "population": population,
                    "withheld": withheld.mean(),
                }


def stranger_rows(setting: Setting) -> Iterator[list[object]]:
    for groups in (("EUR",), ("AFR",), ("EAS",), ("EUR", "AFR", "EAS")):
        covered = setting.people["ancestry"].isin(groups)
        who = np.flatnonzero(~(setting.people["profiled"] & covered))[-5000:]
        batch, _ = checked(setting, setting.release(*groups), who, setting.copies[:, who])
        refused = pd.Series(batch.unlike).groupby(setting.people["ancestry"].to_numpy()[who]).mean()
        shares = (refused.get(group) for group in _GROUPS)
        yield [setting.name, ", ".join(groups), *("" if x is None else f"{x:.1%}" for x in shares)]


_GROUPS = ("EUR", "AFR", "EAS", "SAS", "AMR", genomes.ADMIXED)


def _by_size(trials: pd.DataFrame, column: str) -> list[str]:
    found = trials.groupby("size")[column].agg(["sum", "size"])
    return [f"{found['sum'][n]}/{found['size'][n]}" if n in found.index else "" for n in SIZES]


def print_faults(material: pd.DataFrame) -> None:
    rows = [
        [
            name,
            f"{own['changed'].median():.0%}",
            *_by_size(own, "caught"),
            f"{own.query('size == 96')['wrong'].mean():.1%}",
        ]
        for name, own in material.groupby("fault", sort=False)
    ]
    print_table(["Fault", "Results changed", *map(str, SIZES), "Still wrong, of 96"], rows)
    of_batches = material[material["fault"].isin(FAULTS)]
    groups = [*of_batches.groupby("setting", sort=False), ("All", of_batches)]
    groups.append(("All that change over 5%", of_batches[of_batches["changed"] > 0.05]))
    print_table(
        ["Stopped", *map(str, SIZES)], [[k, *_by_size(own, "stopped")] for k, own in groups]
    )
    print(of_batches.query("size >= 96 and not stopped").to_string())


def print_sound(trials: pd.DataFrame) -> None:
    groups = [*trials.groupby("kind", sort=False), ("All", trials)]
    rows = [
        [kind, *_by_size(own, "stopped"), f"{own['withheld'].mean():.1%}"] for kind, own in groups
    ]
    print_table(["Sound batches stopped", *map(str, SIZES), "No result"], rows)
    if trials["stopped"].any():
        print(trials[trials["stopped"]].to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["strangers", "faults", "sound"])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--first", type=int, default=0, help="the first repeat, which is its seed")
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, choices=SIZES)
    asked, settings = parser.parse_args(), [*simulated(), *real()]
    repeats = range(asked.first, asked.first + asked.repeats)
    if "strangers" in asked.parts:
        rows = [row for setting in settings for row in stranger_rows(setting)]
        print_table(["Model", "Profiled", *_GROUPS], rows)
    for part, run, show in (
        ("faults", fault_trials, print_faults),
        ("sound", sound_trials, print_sound),
    ):
        if part in asked.parts:
            show(pd.DataFrame([t for each in settings for t in run(each, repeats, asked.sizes)]))


if __name__ == "__main__":
    main()
