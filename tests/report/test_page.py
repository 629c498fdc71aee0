import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgsgate
from pgsgate.evidence import prospective
from pgsgate.evidence.document import Changes, Evidence
from pgsgate.evidence.flow import FlowStep
from pgsgate.evidence.performance import Band, Calibration, Comparison, Performance, Quintile
from pgsgate.gate.decisions import Author, Decision, Decisions
from pgsgate.gate.policy import Policy
from pgsgate.model.recalibration import Linear, Recalibration
from pgsgate.model.spec import Component, ModelSpec
from pgsgate.report import charts, forests, opening, tables
from pgsgate.report.dossier import CohortValidation
from pgsgate.report.drawing import Axis, Chart, Series, svg
from pgsgate.report.page import render_page
from pgsgate.simulate.cohort import draw_cohort
from tests.gate import made_up
from tests.report.support import HOSTILE, dossier, words


def validation(project, version):
    return next(found for command, found in project.printed if f"validate {version}" in command)


def stored_pages():
    return [path.read_text(encoding="utf-8") for path in Path(".pgsgate").rglob("report.html")]


def test_it_gives_every_check_and_what_would_change(project):
    text, result = words((project.folder / "fail.html").read_text()), validation(project, "m/2")
    for check in result["verdict"]["checks"]:
        assert f"{check['message']} {check['threshold']}".strip() in text
        found = check["message"].rpartition("in production: ")[2]  # the reason says the rest
        assert (found in text[: text.index("At a glance")]) == check["blocks"]
    assert f"{result['evidence']['changes']['quintile']:,} of 10,000 people" in text
    assert "This version would replace m/1." in text
    assert "Reweighted 200" in text
    assert result["evidence_digest"] in text
    assert not re.search(r"S3-\d", text)


def test_the_charts_are_the_cohorts_own_figures(project):
    study = dossier(Evidence.model_validate(validation(project, "m/1")["evidence"])).studies[0]
    roc, by_percentile, spread = charts.separation_charts(study)
    people = project.drawn.people
    group = people.query("ancestry == 'EUR'").sort_values("true_score")
    fifths = [part.mean() for part in np.array_split(group["outcome"].to_numpy(), 5)]
    assert_allclose(next(charts.calibration_charts(study)).series[1].y, fifths, atol=0.002)
    top = group["outcome"].tail(len(group) // 100).mean()
    assert by_percentile.series[0].x[-1] == 99.5
    assert by_percentile.series[0].y[-1] == pytest.approx(top, abs=0.015)
    ranks = group["true_score"].rank()[group["outcome"] == 1]
    auroc = (ranks.mean() - (len(ranks) + 1) / 2) / (len(group) - len(ranks))
    assert np.trapezoid(roc.series[1].y, roc.series[1].x) == pytest.approx(auroc, abs=0.002)
    z = (people["true_score"] - people["true_score"].mean()) / people["true_score"].std()
    for series, outcome in zip(spread.series, (0, 1), strict=True):
        edges = np.array(series.x)
        shares = np.diff(edges) * series.y
        assert series.label == ("Controls", "Cases")[outcome]
        assert shares.sum() == pytest.approx(1)
        mean = z[people["outcome"] == outcome].mean()
        assert shares @ (edges[1:] + edges[:-1]) / 2 == pytest.approx(mean, abs=0.04)


def test_a_forest_places_values_on_its_ticks_and_one_wide_interval_does_not_set_the_scale():
    rows = [forests.ForestRow("", "", made_up.estimate(1, se)) for se in (0.1, 0.1, 50)]
    (found,) = forests.forest("", "", rows, ".2f", 1)
    assert (found.at(found.ticks[0]), found.at(1), found.at(99)) == ("4.0%", "50.0%", "100.0%")
    assert found.ticks[-1] <= 2


def test_the_page_is_stored_with_the_evidence_and_a_repeat_is_shown_once(own_project):
    again = pgsgate.validate("m/2", cohort="large/cohort.toml")
    (stored,) = (page for page in stored_pages() if again.evidence_digest in page)
    assert "<title>FAILED ON 20" in stored
    assert re.findall("<img.*", stored) == re.findall("<img.*", again.page) != []
    assert words(again.page).count("No schema error.") == 1
    assert words(again.page).count("ROC curve") == 1


def test_no_page_of_a_released_version_says_that_it_waits(own_project):
    (stored,) = (page for page in stored_pages() if "<h1>m/1</h1>" in page)
    Path("pgsgate.toml").write_text("[discrimination]\nauroc = 0.56")  # so the approval lapses
    for page in (stored, pgsgate.write_report("m/1").text):
        assert not re.search(r"(?i)await|\b0 of (the )?1\b|(nothing|no version) is in", words(page))


def test_evidence_is_recorded_even_if_its_page_cannot_be_drawn(own_project, monkeypatch):
    monkeypatch.setattr("pgsgate.report.page.render_page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pgsgate.validate("untested/1", cohort="small/cohort.toml")
    assert len(pgsgate.show("untested/1").evidence) == 1


def test_an_enclave_draws_its_own_page_and_import_stores_one(own_project, run):
    pgsgate.export("m/2", "m.bundle")
    arguments = "m.bundle --cohort small/cohort.toml --key key -o out.json --report out.html"
    assert run("validate", *arguments.split()).exit_code == 1
    text = words(Path("out.html").read_text())
    assert "Made in an enclave" in text
    assert "Reweighted 200" in text
    before = stored_pages()
    digest = pgsgate.import_evidence("out.json").evidence_digest
    (page,) = set(stored_pages()) - set(before)
    assert digest in page
    assert "Pooled, random effects" in page
    assert "Made in an enclave" not in page


def test_a_quantitative_trait_has_means_and_no_cases(own_project):
    cohort = draw_cohort(own_project.world, 3000, seed=5).write(Path("q"), outcome="quantitative")
    result = pgsgate.validate("untested/1", cohort=cohort)
    r = result.evidence.evaluation.strata["ancestry"]["EUR"].quantitative.r_adjusted
    assert f"{r.value:.3f} ({r.low:.3f} to {r.high:.3f})" in words(result.page)
    assert "Observed mean against predicted mean" in result.page
    assert not re.search("AUROC|Cases", words(result.page))
    for format in ("summary", "card", "catalog"):
        assert "Cases" not in pgsgate.write_report("untested/1", format=format).text


def test_without_evidence_it_says_so(project, run):
    done = run("report", "untested/1", "-o", "none.html", "--json")
    assert (done.exit_code, json.loads(done.stdout)["verdict"]["status"]) == (0, "inconclusive")
    assert "This version has not been validated" in words(Path("none.html").read_text())
    assert run("report", "untested/1", "-o", "none.tsv").exit_code == 1


def test_a_suppressed_count_is_shown_as_withheld():
    coarse = made_up.performance(n=28_000, coarsened=True)
    found = made_up.evidence(
        {"EUR": coarse, "AFR": Performance()},
        incumbent_digest="b",
        changes=Changes(people=30_000, results_compared=True),
    )
    cohort = found.cohort.model_copy(update={"flow": (FlowStep(reason="Withdrawn"),)})
    found = found.model_copy(update={"cohort": cohort})
    text = words(render_page(dossier(found, production="m/1", production_digest="b")))
    assert "AFR ✗ no withheld withheld" in text
    assert "≥ 28,000 ≥ 3,000" in text
    assert "Withdrawn withheld withheld" in text
    assert text.count("a withheld number of people") == 2


def test_a_comparison_with_an_earlier_production_is_not_shown_as_todays():
    found = made_up.evidence(incumbent_digest="b", changes=Changes(people=100, quintile=50))
    now = dossier(found, production="m/3", production_digest="c")
    assert list(opening.people_affected(now)) == ["No validation has compared the two yet."]


def test_a_failure_keeps_its_plots_when_the_same_cohort_later_passes():
    failed = made_up.evidence({"EUR": made_up.performance(auroc=(0.5, 0.005))})
    found = dossier(failed, made_up.evidence(created="2027-02-01T00:00:00Z"))
    assert [row[:3] for row in tables.at_a_glance(found).rows] == [
        ["biobank-a, validation 2 of 2", "EUR", "✓ yes"],
        ["biobank-a, validation 1 of 2", "EUR", "✗ no"],
    ]


def test_what_a_pass_does_not_cover_is_beside_the_verdict():
    groups = {
        "EUR": made_up.performance(),
        "AFR": made_up.performance(n=9000, slope=(0.3, 0.03)),
        "EAS": made_up.performance(n=8000),
    }
    spec = ModelSpec(populations=("EUR", "AFR", "SAS"))
    found = dossier(made_up.evidence(groups), spec=spec, waivers=["calibration-slope"])
    top = words(render_page(found)).partition("At a glance")[0]
    assert "AWAITING APPROVAL This version passes the gate, with a waiver" in top
    assert "waived by a reviewer: calibration-slope" in top
    assert "Not validated in: African (AFR), East Asian (EAS), South Asian (SAS)" in top
    reasons = opening.not_validated(found)
    assert reasons["African (AFR)"].startswith("calibration-slope: Slope 0.30")
    assert "not meant for" in reasons["East Asian (EAS)"]
    assert reasons["South Asian (SAS)"] == "No cohort has this group."


def test_a_cohort_that_the_policy_requires_is_named():
    found = dossier(made_up.evidence(), policy=Policy(required_cohorts=("b",)))
    assert "requires a pass in the cohort b" in words(render_page(found)).partition("Trait")[0]


def test_risk_curves_and_net_benefit_are_drawn_where_there_are_any():
    curves = tuple(
        prospective.RiskCurve(
            percentile=p, sex=sex, ages=(40, 80), cumulative=(0, p / 500), ahead=()
        )
        for sex in ("female", "male")
        for p in (5, 95)
    )
    points = tuple(
        prospective.NetBenefit(
            threshold=t,
            people_share=0.1,
            cases_share=0.3,
            net_benefit=0.01,
            net_benefit_treat_all=-t,
        )
        for t in (0.05, 0.1)
    )
    found = dossier(
        made_up.evidence(
            outlook=prospective.Outlook(years=10, curves=curves),
            usefulness=prospective.Usefulness(curve=points, stated=points[:1]),
        )
    )
    benefit, women, _ = charts.risk_charts(found.studies[0])
    assert {series.label: series.y[-1] for series in women.series} == {"95": 0.19, "5": 0.01}
    assert {series.label: series.y[-1] for series in benefit.series} == {
        "Act on nobody": 0,
        "Act on everyone": -0.1,
        "This version": 0.01,
    }
    text = words(render_page(found))
    assert "Absolute risk by age: male" in text
    assert "5.00% 10.0% 30.0% 0.0100" in text


@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_charts_text_stays_text_whatever_the_users_matplotlib_style():
    label = HOSTILE.partition("\n")[0]
    chart = Chart("", "", Axis(label), Axis("y"), [Series("line", (0, 1), (0, 1))])
    drawn = svg(chart)
    assert label in [element.text for element in ElementTree.fromstring(drawn).iter()]
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert svg(chart) == drawn


NOTEBOOK = """
import sys, matplotlib
from pgsgate.report.drawing import Axis, Chart, Series, svg, ticks
if sys.argv[1]:
    matplotlib.use(sys.argv[1])
matplotlib.rcParams["font.size"] = 31
# Read raw, as asking for a backend that is not yet chosen would choose one.
before = dict(dict.items(matplotlib.rcParams))
svg(Chart("", "", Axis("x"), Axis("y"), [Series("line", ticks(0, 1), ticks(0, 1))]))
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""


@pytest.mark.parametrize("backend", ["", "pdf"])
def test_drawing_leaves_a_notebooks_matplotlib_as_it_was(backend):
    subprocess.run([sys.executable, "-c", NOTEBOOK, backend], check=True)


@pytest.mark.parametrize(
    ("name", "format"),
    [("notes.md", "summary"), ("card.md", "card"), ("people.tsv", None), ("index.html", None)],
)
def test_a_report_never_replaces_what_a_person_wrote(project, name, format):
    Path(name).write_text("mine")
    with pytest.raises(pgsgate.InputError, match="already there"):
        pgsgate.write_report("m/1", name, format=format)
    assert Path(name).read_text() == "mine"


def test_a_report_replaces_an_earlier_one_but_not_the_registrys(own_project):
    for version in ("m/1", "untested/1"):
        pgsgate.write_report(version, "summary.md")
    assert "untested/1" in Path("summary.md").read_text()
    assert pgsgate.write_report("untested/1", "pass.html").text == Path("pass.html").read_text()
    with pytest.raises(pgsgate.InputError, match="part of the registry"):
        pgsgate.write_report("m/1", next(Path(".pgsgate").rglob("report.html")))
    with pytest.raises(pgsgate.InputError, match=r"End the name in \.html"):
        pgsgate.validate("untested/1", cohort="small/cohort.toml", report="pgsgate.toml")
    assert not pgsgate.show("untested/1").evidence


def test_the_reasons_for_waivers_and_rejections_that_count_are_beside_a_failure_too():
    def signed(action, reason, **more):
        who = {"entry": 1, "time": "2027-01-01T00:00:00Z", "reviewer": "reviewer", "key": "k"}
        return Decision(action=action, reason=reason, **who, **more)

    decisions = Decisions(
        author=Author(name="author"),
        approvals_needed=1,
        waivers=(signed("waive", "Older cases", check="claim"),),
        rejections=(signed("reject", "Old", lapsed="approved since"), signed("reject", "Wrong")),
    )
    failed = made_up.evidence({"EUR": made_up.performance(auroc=(0.5, 0.005))})
    found = dossier(failed, decisions=decisions)
    assert list(opening.cautions(found)) == ["reviewer waived claim: “Older cases”"]
    assert [reason.summary for reason in found.standing.reasons] == [
        "reviewer rejected it: “Wrong”",
        "The score predicts the outcome too weakly in the group European (EUR).",
    ]


def test_with_follow_up_the_gain_over_production_is_the_one_that_the_gate_judges():
    in_c = made_up.estimate(-0.04, 0.01)
    followed = prospective.FollowUpPerformance(comparison=Comparison(difference=in_c))
    found = made_up.evidence({"EUR": made_up.performance(difference=(0.02, 0.01))})
    over_years = prospective.Prospective.model_construct(strata={"ancestry": {"EUR": followed}})
    study = CohortValidation(
        "c", found.model_copy(update={"prospective": over_years}), {"EUR": None}, (), ()
    )
    (gain,) = forests.gain(study)
    assert gain.title.startswith("Harrell's C minus")
    assert [row.estimate for row in gain.rows] == [in_c]


def test_nobody_is_sent_to_approve_what_the_gate_blocks(project, run):
    for version in ("untested/1", "few/1", "m/2", "m/1"):
        said = run("report", version, "-o", "a.html").stderr
        assert said == run("show", version).stderr
        assert "pgsgate approve" not in said + words(Path("a.html").read_text())


def test_a_wrong_scale_still_calls_for_recalibration_after_production_has_changed():
    off_scale = made_up.evidence({"EUR": made_up.performance(slope=(0.4, 0.02))})
    standing = dossier(off_scale, production="m/3", production_digest="c").standing
    assert (standing.state, standing.next_step.endswith("--recalibrate")) == ("failed", True)


def test_calibration_charts_share_their_axes(project):
    study = dossier(Evidence.model_validate(validation(project, "m/1")["evidence"])).studies[0]
    drawn = list(charts.calibration_charts(study))
    ((low, high),) = {axis.limits for chart in drawn for axis in (chart.x, chart.y)}
    ends = [end for chart in drawn for interval in chart.series[1].intervals for end in interval]
    assert len(drawn) > 1
    assert low <= min(ends) < max(ends) <= high


def test_the_top_of_a_released_page_has_its_approver_its_limits_and_its_use(project):
    top = words(pgsgate.write_report("m/1").text).partition("At a glance")[0]
    for said in (
        "RELEASED",
        "Covered: African (AFR), European (EUR).",
        "Approved by reviewer on",
        "Tested in large (10,000 people).",
        "Platform Genotypes of large, on GRCh3",
    ):
        assert said in top


def test_a_calibrated_version_states_its_sex_age_threshold_and_source():
    line = Linear(intercept=0)
    fit = Recalibration(
        baseline=line, slope=line, reference=line, target_age=55, only_sex="female"
    ).model_copy(update={"increased_above": 2})
    spec = ModelSpec(components=(Component(recalibration=fit),), weights_from="b" * 64)
    facts = opening.facts(dossier(spec=spec, calibrated_from="m/1"))
    assert [facts[name] for name in ("Sex", "Target age", "Threshold", "Lineage")] == [
        "Female only",
        "55",
        "“Increased” above an odds ratio of 2",
        "Calibrated from m/1 by author",
    ]


def test_a_group_whose_bands_were_merged_is_not_drawn_as_chance_or_as_calibrated():
    halves = (Band(upper=50, n=1000, cases=40), Band(upper=100, n=1000, cases=110))
    small = made_up.performance(n=9000, percentiles=(Band(upper=100, n=62, cases=8),))
    groups = {"EUR": made_up.performance(percentiles=halves), "AFR": small}
    (study,) = dossier(made_up.evidence(groups)).studies
    roc = next(charts.separation_charts(study))
    assert [series.label for series in roc.series[1:]] == ["EUR 0.650"]
    assert "Some groups have no curve" in roc.caption
    rows = [Quintile.model_construct(predicted=0.1, observed=made_up.estimate(0.1, 0.01))]
    assert [len([*charts._quintiles("", "", rows * n, True)]) for n in (1, 2)] == [0, 1]


def test_why_a_group_is_not_validated_names_each_cohort():
    def evidence(cohort, n):
        groups = {"EUR": made_up.performance(), "AFR": made_up.performance(n=n)}
        return made_up.evidence(groups, cohort)

    why = opening.not_validated(dossier(evidence("a", 500), evidence("b", 600)))["African (AFR)"]
    assert "size in a: " in why
    assert "size in b: " in why


def test_no_check_is_shown_beside_a_threshold_that_says_otherwise():
    rounded = made_up.performance(n=900, cases=64, coarsened=True, problems=("An empty tail.",))
    reset = rounded.reset.model_copy(update={"calibration": Calibration(quintiles=())})
    rounded = rounded.model_copy(update={"reset": reset})
    groups = {"EUR": made_up.performance(slope=(1.34, 0.2), difference=(-0.02, 0.002))}
    found = made_up.evidence(
        groups | {"SAS": rounded}, incumbent_digest="b", incumbent_variance_share=1.0
    )
    verdict = dossier(found, production="m/1", production_digest="b").verdict
    checks = {(check.check, check.group): check for check in verdict.checks}
    slope, incumbent = checks["calibration-slope", "EUR"], checks["incumbent", None]
    assert (slope.status, incumbent.status) == ("pass", "fail")
    assert slope.threshold == "0.8 to 1.25, or interval includes 1; interval inside 0.5 to 2"
    assert incumbent.threshold == "lower limit > −0.03; not clearly worse by over 0.005"
    assert checks["size", "SAS"].message.startswith("At least 64 cases")
    assert checks["quintiles", "SAS"].message.startswith("Withheld")
