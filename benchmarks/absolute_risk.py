"""Absolute risks beside pyicare, and how the statistics of follow-up grow with the cohort.

pyicare needs Python 3.12: name one in PEER_PYTHON if `python3.12` is not on the PATH.
"""

import argparse
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import pgsgate
from benchmarks.timing import PGSGATE, SCRATCH, peer_environment, print_table, timed

VARIANTS, AGE, YEARS = 72, 50, 30

# Each reads the same files. The first call pays for imports; the best later one is reported.
_CALLS = {
    "pgsgate": """
import pgsgate
def call():
    options = {"variants": variants, "incidence": incidence, "mortality": mortality}
    found = pgsgate.absolute_risk(profiles, age=AGE, years=YEARS, method="icare", **options)
    return found.results[["id", "absolute_risk"]]
""",
    "pyicare": """
from icare.absolute_risk_model import AbsoluteRiskModel
def call():
    model = AbsoluteRiskModel(
        AGE, YEARS, incidence, None, variants, None, None, None,
        age_specific_competing_incidence_rates_path=mortality,
        model_family_history_variable_name=None, num_imputations=5, covariate_profile_path=None,
        snp_profile_path=profiles, return_reference_risks=False, seed=1,
    )
    return model.compute_absolute_risks().risk_estimates.rename("absolute_risk").reset_index()
""",
}
_SCRIPT = """
import sys, time
from pathlib import Path
AGE, YEARS = {age}, {years}
profiles, variants, incidence, mortality, output = map(Path, sys.argv[2:])
{call}
times = []
for _ in range(int(sys.argv[1])):
    start = time.perf_counter()
    risks = call()
    times.append(time.perf_counter() - start)
risks.to_csv(output, sep="\\t", index=False)
print(min(times))
"""


def make_profiles(people: int, missing: float) -> list[Path]:
    """Profiles, variants, incidence and mortality."""
    folder = SCRATCH / f"absolute-risk-{people}-{missing}"
    files = [folder / f"{name}.csv" for name in ("profiles", "variants", "incidence", "mortality")]
    if not files[-1].exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng, names = np.random.default_rng(0), [f"rs{k}" for k in range(1, VARIANTS + 1)]
        p, ratios = rng.uniform(0.05, 0.6, VARIANTS), np.exp(rng.normal(0, 0.07, VARIANTS))
        calls = np.array(list("012"))[rng.binomial(2, p, (people, VARIANTS))]
        calls[rng.random(calls.shape) < missing] = ""
        rows = (f"P{k}," + ",".join(row) for k, row in enumerate(calls.tolist()))
        files[0].write_text("\n".join([",".join(["id", *names]), *rows, ""]))
        variants = {"snp_name": names, "snp_odds_ratio": ratios, "snp_freq": p}
        pd.DataFrame(variants).to_csv(files[1], index=False)
        age = np.arange(86)
        for file, rate in zip(files[2:], (7e-7 * age**2, 5e-5 * np.exp(age / 12)), strict=True):
            pd.DataFrame({"age": age, "rate": rate}).to_csv(file, index=False)
    return files


def beside_pyicare(people: int, missing: float, peer: Path) -> list[list[object]]:
    files = make_profiles(people, missing)
    outputs = {tool: files[0].with_name(f"{tool}.tsv") for tool in _CALLS}

    def script(tool: str, calls: int) -> list[object]:
        text = _SCRIPT.format(age=AGE, years=YEARS, call=_CALLS[tool])
        python = sys.executable if tool == "pgsgate" else peer / "python"
        return [python, "-c", text, calls, *files, outputs[tool]]

    def in_process(tool: str, calls: int) -> float:
        return float(subprocess.check_output([*map(str, script(tool, calls))]).split()[-1])

    calls = [in_process("pgsgate", 5), in_process("pyicare", 2 if missing else 4)]
    ours, theirs = (pd.read_csv(path, sep="\t")["absolute_risk"] for path in outputs.values())
    # pyicare simulates its reference population, and draws five imputations for missing calls.
    if not np.median(np.abs(ours / theirs - 1)) < 0.03:
        raise SystemExit("The risks disagree with pyicare's.")
    options = ["--variants", files[1], "--incidence", files[2], "--mortality", files[3]]
    options += ["--age", AGE, "--years", YEARS, "--method", "icare", "-o", outputs["pgsgate"]]
    processes = [
        timed(PGSGATE, "absolute-risk", files[0], *options, repeats=3).seconds,
        timed(*script("pyicare", 1), repeats=1 if missing else 3).seconds,
    ]
    job = f"{people:,} profiles" + f", {missing:.0%} of calls missing" * bool(missing)
    return [
        [job, how, f"{mine:.3f}", f"{other:.2f}", f"{other / mine:.1f}x"]
        for how, (mine, other) in (("Python call", calls), ("whole process", processes))
    ]


def make_follow_up(people: int) -> Path:
    path = SCRATCH / f"follow-up-{people}.csv"
    if not path.exists():
        rng = np.random.default_rng(people)
        score, entry = rng.normal(0, 0.5, people), rng.uniform(40, 70, people)
        onset = rng.exponential(200 * np.exp(-score))
        times = np.array([rng.uniform(8, 16, people), onset, rng.exponential(100, people)])
        columns = {
            "score": score,
            "event": times.argmin(axis=0),
            "entry": entry,
            "exit": entry + times.min(axis=0) + 0.003,
            "risk": -0.95 * np.expm1(-np.exp(score) / 20),
            "sex": rng.integers(0, 2, people),
            "ancestry": rng.choice(list("ABCD"), people, p=[0.85, 0.05, 0.05, 0.05]),
            **{f"pc{k}": rng.normal(size=people) for k in range(1, 6)},
        }
        pd.DataFrame(columns).round(4).to_csv(path, index=False)
    return path


def follow_up(people: int) -> float:
    """All of `evaluate`: Cox models, C, observed risks and net benefit, overall and by ancestry."""
    path, pcs = make_follow_up(people), [f"pc{k}" for k in range(1, 6)]
    options = {"entry": "entry", "exit": "exit", "risk": "risk", "years": 10, "by": "ancestry"}
    start = time.perf_counter()
    found = pgsgate.evaluate(
        path, score="score", outcome="event", covariates="sex", pcs=pcs, **options
    )
    seconds = time.perf_counter() - start
    factor = found.prospective.overall.calibration_factor
    if abs(factor.value - 1) > 4 * factor.se:
        raise SystemExit("The simulated effect was not recovered.")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--only", choices=["profiles", "missing", "follow-up"])
    arguments = parser.parse_args()
    scale, only = arguments.scale, arguments.only
    jobs = {"profiles": (100_000, 0.0), "missing": (500, 0.05)}
    if chosen := [job for name, job in jobs.items() if only in (None, name)]:
        python = os.environ.get("PEER_PYTHON", "python3.12")
        peer = peer_environment("pyicare", "pyicare==1.3.0", python=python)
        rows = [row for n, lost in chosen for row in beside_pyicare(int(n * scale), lost, peer)]
        print_table(["Absolute risk", "Timed as", "pgsgate (s)", "pyicare (s)", "Ratio"], rows)
        print()
    if only in (None, "follow-up"):
        follow_up(2000)  # loads the kernel
        sizes = [int(n * scale) for n in (62_500, 125_000, 250_000, 500_000)]
        seconds = {n: min(follow_up(n) for _ in range(2)) for n in sizes}
        rows = [
            [f"{n:,}", f"{s:.2f}", f"{1e9 * s / (n * math.log2(n)):.0f}"]
            for n, s in seconds.items()
        ]
        print_table(["People with follow-up", "evaluate (s)", "ns per n log2 n"], rows)


if __name__ == "__main__":
    main()
