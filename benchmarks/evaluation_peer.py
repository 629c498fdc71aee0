"""The figures of `pgsgate evaluate`, from plain pandas, scikit-learn, statsmodels and scipy calls.

Usage: python evaluation_peer.py TABLE OUTPUT.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import rankdata
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.contingency_tables import Table2x2
from statsmodels.stats.proportion import proportion_confint

COVARIATES = ["age", "sex", "pc1", "pc2", "pc3", "pc4", "pc5"]


def fit(y, X, **options):
    return sm.Logit(y, sm.add_constant(X), **options).fit(disp=False)


def placements(y, score):
    """No library has DeLong's variance; this is the usual route to it, by mid-ranks."""
    rank, case = rankdata(score), y == 1
    return (
        (rank[case] - rankdata(score[case])) / (~case).sum(),
        1 - (rank[~case] - rankdata(score[~case])) / case.sum(),
    )


def delong_se(cases, controls):
    return np.sqrt(cases.var(ddof=1) / len(cases) + controls.var(ddof=1) / len(controls))


def quintiles(y, risk):
    groups = pd.DataFrame({"y": y, "risk": risk}).groupby(pd.qcut(risk, 5, labels=False))
    low, _ = proportion_confint(groups.y.sum(), groups.size(), method="wilson")
    return (groups.y.mean() / groups.risk.mean()).iloc[-1], low.iloc[-1]


def figures(people):
    y, score, old, risk = (people[name].to_numpy() for name in ("case", "pgs", "old", "risk"))
    z = (score - score.mean()) / score.std(ddof=1)
    adjusters = people[[name for name in COVARIATES if people[name].nunique() > 1]].to_numpy()
    alone, base, full = fit(y, z), fit(y, adjusters), fit(y, np.c_[adjusters, z])
    ours, theirs = placements(y, score), placements(y, old)
    cut = dict(
        zip(
            (5, 40, 60, 80, 90, 95, 99),
            np.percentile(score, (5, 40, 60, 80, 90, 95, 99)),
            strict=True,
        )
    )
    tails = []
    for reference in ((score > cut[40]) & (score <= cut[60]), score <= cut[5]):
        for top in (99, 95, 90, 80):
            counts = [[y[who].sum(), (1 - y[who]).sum()] for who in (score > cut[top], reference)]
            table = Table2x2(np.array(counts))
            tails.append((table.oddsratio_confint()[0], table.riskratio_confint()[0]))
    centred = score - score.mean()
    reset = brentq(lambda a: expit(a + centred).mean() - y.mean(), -10, 5)
    null = y.sum() * np.log(y.mean()) + (1 - y).sum() * np.log(1 - y.mean())
    r2 = [np.expm1(2 * (null - m.llf) / len(y)) / np.expm1(2 * null / len(y)) for m in (base, full)]
    level = sm.Logit(y, np.ones(len(y)), offset=logit(risk)).fit(disp=False)
    return {
        "auroc.value": roc_auc_score(y, score),
        "auroc.se": delong_se(*ours),
        "comparison.other.value": theirs[0].mean(),
        "comparison.difference.se": delong_se(ours[0] - theirs[0], ours[1] - theirs[1]),
        "or_per_sd.value": np.exp(alone.params[1]),
        "or_per_sd_adjusted.low": np.exp(full.conf_int()[-1, 0]),
        "tails.1.odds_ratio.low": tails[1][0],
        "tails.5.risk_ratio.low": tails[5][1],
        "reset.intercept": reset,
        "reset.calibration.slope.value": alone.params[1] / score.std(ddof=1),
        "reset.calibration.brier": brier_score_loss(y, expit(reset + centred)),
        "reset.calibration.quintiles.4.observed.low": quintiles(y, expit(reset + centred))[1],
        "r2.nagelkerke_incremental": r2[1] - r2[0],
        "r2.observed_scale": np.corrcoef(y, score)[0, 1] ** 2,
        "calibration.intercept.value": level.params[0],
        "calibration.slope.value": fit(y, logit(risk)).params[1],
        "calibration.observed_over_expected.value": y.sum() / risk.sum(),
        "calibration.brier": brier_score_loss(y, risk),
        "calibration.quintiles.4.observed_over_expected.value": quintiles(y, risk)[0],
    }


def main(table, output):
    people = pd.read_csv(table, sep="\t", engine="pyarrow")
    assert people.sample_id.is_unique
    people["decade"] = (people.age // 10).map(lambda ten: f"{ten}0-{ten}9")
    found = {"overall": figures(people)}
    for name in ("ancestry", "sex", "decade"):
        found |= {f"strata.{name}.{label}": figures(rows) for label, rows in people.groupby(name)}
    Path(output).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
