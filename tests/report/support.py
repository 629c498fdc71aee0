import html
import re

from pgsgate.evidence.coverage import Coverage, LostVariant
from pgsgate.evidence.flow import FlowStep
from pgsgate.evidence.performance import Band
from pgsgate.gate.decide import decide
from pgsgate.gate.decisions import Author, Decision, Decisions
from pgsgate.gate.policy import Policy
from pgsgate.model.changes import ChangedVariant, SettingChange, VersionChanges, WeightChanges
from pgsgate.model.spec import ModelSpec
from pgsgate.report.dossier import Dossier
from tests.gate import made_up

HOSTILE = (
    "=1+1 <script>alert(1)</script></td>\"'><img src=x> $\\frac{$ {{7*7}} | [a](//b) *c* `d` "
    "@team #1 www.example.org ]]> &amp; %0A,:: ##[error]\n::error::x\r\x1b[31m\x00\u202e 漢"
)


def words(page):
    """What a reader sees, with single spaces."""
    body = page[page.index("<body>") :]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def dossier(*evidence, spec=None, policy=None, waivers=(), **more):
    spec, policy = spec or ModelSpec(), policy or Policy()
    production = more.get("production_digest")
    fields = {
        "reference": "m/2",
        "digest": "a" * 64,
        "variants": 1000,
        "made": "2027-01-01T00:00:00Z",
        "verdict": decide(evidence, spec, policy, production_digest=production, waivers=waivers),
        "recorded": {found.content_digest(): found for found in evidence},
        "obstacles": ("The version needs 1 approval, and has none.",),
        "decisions": Decisions(author=Author(name="author"), approvals_needed=1),
    }
    return Dossier(spec=spec, policy=policy, **fields | more)


def with_text(text):
    """A failing version in two cohorts, with `text` wherever a user's own words can reach."""
    bands = tuple(Band(upper=u, n=100, cases=u // 5, risk=u / 500) for u in (25, 50, 100))
    group = made_up.performance(auroc=(0.5, 0.005), percentiles=bands, difference=(0, 0.01))
    lost = LostVariant(line=3, variant=text, status=text, variance_share=0.5)
    coverage = Coverage(
        rows=10, scored=5, row_share=0.5, variance_share=0.5, statuses={text: 10}
    ).model_copy(update={"heaviest_lost": (lost,), "likely_causes": (text,)})

    def evidence(name):
        found = made_up.evidence(
            {text: group}, name, coverage={text: coverage, "b": coverage}, incumbent_digest="b" * 64
        )
        flow = (FlowStep(reason=text, excluded=10, remaining=30_000),)
        return found.model_copy(
            update={
                "tool_version": text,
                "cohort": found.cohort.model_copy(update={"flow": flow, "notes": (text,)}),
                "evaluation": found.evaluation.model_copy(update={"covariates": (text,)}),
            }
        )

    variant = ChangedVariant(variant=text, effect_allele=text, old=1, new=2)
    rejection = Decision(
        action="reject", entry=3, time="2027-01-01T00:00:00Z", reviewer=text, key="k", reason=text
    )
    return dossier(
        evidence(text),
        evidence(f"{text}2"),
        spec=ModelSpec(trait=text, populations=(text,)),
        reference=text,
        production="m/1",
        production_digest="b" * 64,
        changes=VersionChanges(
            old="m/1",
            new="m/2",
            same_content=False,
            weights=(WeightChanges(component=text, added=1, removed=0, largest=(variant,)),),
            settings=(SettingChange(setting=text, old=text, new=None),),
            tables=(text,),
            metrics=(),
        ),
        decisions=Decisions(author=Author(name=text), approvals_needed=1, rejections=(rejection,)),
    )
