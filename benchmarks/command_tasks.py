"""What `commands` times: each task as a command line and as a Python call, in a workable order."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pgsgate

PEOPLE, VARIANTS = "people", "variants"
BOTH = (PEOPLE, VARIANTS)
COHORT, BED, CHAIN = "cohort.toml", "genotypes.bed", "simulated.chain"
SIGNED = {"key": "key", "reason": "Timing"}
RATES = {"incidence": "rates.csv", "mortality": "deaths.csv"}
_GRCH37 = "--genotypes-build GRCh37"
_SIGNED, _RATES = "--key key --reason Timing", "--incidence rates.csv --mortality deaths.csv"


@dataclass(frozen=True)
class Task:
    line: str
    call: partial[Any]
    grows_with: tuple[str, ...] = ()
    label: str = ""
    before: Callable[[], object] = lambda: None  # not timed

    @property
    def name(self) -> str:
        return self.label or self.line.split()[0]


class Listening(Exception):
    """Ends `serve` once it accepts connections."""


def _listening(_served: object) -> None:
    raise Listening


def _release_another() -> None:
    pgsgate.register("w.txt", name="m", slope=1.01)
    pgsgate.export("m/4", "enclave.zip")
    pgsgate.validate("enclave.zip", cohort=COHORT, key="key", output="evidence.json")


def _promote_another() -> None:
    pgsgate.approve("m/4", key="key")
    pgsgate.promote("m/4")


def _fail_one() -> None:
    pgsgate.register("w.txt", name="m", claimed_auroc=0.95)
    pgsgate.validate("m/5", cohort=COHORT)


def _copy_platform() -> None:
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(f"genotypes.{suffix}", f"copy.{suffix}")
    settings = Path(COHORT).read_text().replace(BED, "copy.bed")
    Path("copy.toml").write_text(settings.replace('name = "', 'name = "copy of ', 1))


def run_call(task: Task) -> None:
    with suppress(Listening):
        task.call()


# They need nothing of one another, and their input has no size.
ALONE = [
    Task("demo tour", partial(pgsgate.demo, "tour")),
    Task("init", partial(pgsgate.init)),
    Task("schema validate", partial(pgsgate.schema, "validate")),
    Task("completion bash", partial(pgsgate.completion, "bash")),
    Task("serve --port 0", partial(pgsgate.serve, port=0, ready=_listening), label="serve (start)"),
]

# They touch no registry.
ON_FILES = [
    Task("fetch PGS000001", partial(pgsgate.fetch, "PGS000001"), (VARIANTS,)),
    Task("check w.txt", partial(pgsgate.check, "w.txt"), (VARIANTS,)),
    Task(
        f"liftover w.txt --to GRCh37 --chain {CHAIN} -o lifted.txt",
        partial(pgsgate.liftover, "w.txt", "lifted.txt", to="GRCh37", chain=CHAIN),
        (VARIANTS,),
    ),
    Task(
        f"score w.txt --genotypes {BED} --genotypes-build GRCh37 --chain {CHAIN} -o out",
        partial(pgsgate.score, "w.txt", BED, genotypes_build="GRCh37", chain=CHAIN, out="out"),
        BOTH,
    ),
    Task(
        f"compare w.txt lifted.txt --cohort {COHORT}",
        partial(pgsgate.compare, ["w.txt", "lifted.txt"], cohort=COHORT),
        BOTH,
    ),
    Task(
        f"panel --genotypes {BED} {_GRCH37} --labels phenotypes.tsv --group ancestry -o p.panel",
        partial(
            pgsgate.panel,
            BED,
            genotypes_build="GRCh37",
            labels="phenotypes.tsv",
            group="ancestry",
            output="p.panel",
        ),
        BOTH,
    ),
    Task(
        f"ancestry --panel p.panel --genotypes {BED} {_GRCH37} -o ancestry.tsv",
        partial(
            pgsgate.ancestry,
            panel="p.panel",
            genotypes=BED,
            genotypes_build="GRCh37",
            output="ancestry.tsv",
        ),
        BOTH,
    ),
    Task(
        "phenotype ukb.csv --definition breast-cancer -o breast.tsv",
        partial(pgsgate.phenotype, "ukb.csv", "breast-cancer", "breast.tsv"),
        (PEOPLE,),
    ),
    Task(
        "evaluate people.tsv --score pgs --outcome outcome --by ancestry",
        partial(pgsgate.evaluate, "people.tsv", score="pgs", outcome="outcome", by="ancestry"),
        (PEOPLE,),
    ),
    Task(
        f"absolute-risk people.tsv --log-rr pgs {_RATES} --age age --years 10 "
        "--reference-sd 0.55 -o risks.tsv",
        partial(
            pgsgate.absolute_risk,
            "people.tsv",
            log_rr="pgs",
            **RATES,
            age="age",
            years=10,
            reference_sd=0.55,
            output="risks.tsv",
        ),
        (PEOPLE,),
    ),
]

# Each builds on those before it.
IN_REGISTRY = [
    Task(
        "reviewer add r key.pub", partial(pgsgate.add_reviewer, "r", "key.pub"), (), "reviewer add"
    ),
    Task("register w.txt --name m", partial(pgsgate.register, "w.txt", name="m"), (VARIANTS,)),
    Task(f"validate m/1 --cohort {COHORT}", partial(pgsgate.validate, "m/1", cohort=COHORT), BOTH),
    Task(
        f"power m/1 --cohort {COHORT} --defect lost-signs",
        partial(pgsgate.power, "m/1", cohort=COHORT, defects=["lost-signs"]),
        BOTH,
    ),
    Task("report m/1 -o page.html", partial(pgsgate.write_report, "m/1", "page.html"), (VARIANTS,)),
    Task("approve m/1 --key key", partial(pgsgate.approve, "m/1", key="key"), (VARIANTS,)),
    Task("promote m/1", partial(pgsgate.promote, "m/1"), (VARIANTS,)),
    Task(f"calibrate m/1 --cohort {COHORT}", partial(pgsgate.calibrate, "m/1", COHORT), BOTH),
    Task(
        f"calibrate m/2 {_RATES} --years 10",
        partial(pgsgate.calibrate_to_rates, "m/2", **RATES, years=10),
        (VARIANTS,),
        "calibrate (to rates)",
    ),
    Task(
        f"predict m/2 --cohort {COHORT} -o results.tsv --unreleased",
        partial(pgsgate.predict, "m/2", cohort=COHORT, output="results.tsv", unreleased=True),
        BOTH,
    ),
    Task(
        f"bridge m/1 --reference {COHORT} --candidate copy.toml",
        partial(pgsgate.bridge, "m/1", reference=COHORT, candidate="copy.toml"),
        BOTH,
        before=_copy_platform,
    ),
    Task(
        f"train --cohort {COHORT} --name t --config train.toml",
        partial(pgsgate.train, COHORT, "t", config="train.toml"),
        BOTH,
    ),
    Task(
        f"train --cohort {COHORT} --combine w.txt --combine m/1 --name c",
        partial(pgsgate.train_combined, COHORT, "c", combine=["w.txt", "m/1"]),
        BOTH,
        label="train --combine",
    ),
    Task("diff m/1 m/2", partial(pgsgate.diff, "m/1", "m/2"), (VARIANTS,)),
    Task("export m/2 -o m.zip", partial(pgsgate.export, "m/2", "m.zip"), (VARIANTS,)),
    Task("verify", partial(pgsgate.verify), (VARIANTS,)),
]

# No later task needs it. With 50,000 causal variants the study is too weak for the sampler's chains
# to agree, and is refused: `shrinkage` times large models.
FROM_A_STUDY = [
    Task(
        f"train --gwas study.tsv --build GRCh37 --ld {COHORT} --name g",
        partial(pgsgate.train_from_gwas, "study.tsv", "g", build="GRCh37", ld=COHORT),
        (PEOPLE,),
        label="train --gwas",
        before=partial(pgsgate.train, COHORT, "t", config="train.toml", gwas_output="study.tsv"),
    ),
]

# They read aggregates and the log, whose size is the business of the `registry` benchmark.
ON_THE_LOG = [
    Task(
        "import evidence.json",
        partial(pgsgate.import_evidence, "evidence.json"),
        before=_release_another,
    ),
    Task("rollback m", partial(pgsgate.rollback, "m"), before=_promote_another),
    Task(
        f"waive m/5 --check claim {_SIGNED}",
        partial(pgsgate.waive, "m/5", check="claim", **SIGNED),
        before=_fail_one,
    ),
    Task(f"withdraw m/5 {_SIGNED}", partial(pgsgate.withdraw, "m/5", **SIGNED)),
    Task(f"reject m/5 {_SIGNED}", partial(pgsgate.reject, "m/5", **SIGNED)),
    Task("show m/1", partial(pgsgate.show, "m/1")),
    Task("list", partial(pgsgate.list_models)),
    Task("history", partial(pgsgate.history)),
    Task("reviewer list", partial(pgsgate.list_reviewers), label="reviewer list"),
    Task("retire m --reason wrong", partial(pgsgate.retire, "m", reason="wrong")),
    Task("reviewer remove r", partial(pgsgate.remove_reviewer, "r"), label="reviewer remove"),
]

TASKS = [*ON_FILES, *IN_REGISTRY, *FROM_A_STUDY, *ON_THE_LOG, *ALONE]
