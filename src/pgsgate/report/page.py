"""The reviewer's page: one HTML file, with no script and nothing to fetch."""

import base64
import pickle
from collections.abc import Mapping
from functools import cache

import jinja2
from markupsafe import Markup

from pgsgate import __version__
from pgsgate.core.populations import spelled_out
from pgsgate.gate.policy import CHECKS
from pgsgate.gate.verdict import CheckResult
from pgsgate.report import (
    charts,
    forests,
    lineage,
    monitoring,
    opening,
    over_time,
    records,
    tables,
    wording,
)
from pgsgate.report.banner import banner_of
from pgsgate.report.dossier import Dossier
from pgsgate.report.drawing import Chart, svg
from pgsgate.report.standing import VersionStanding

_QUESTIONS = CHECKS | {"evidence": "Is there all the evidence that the policy needs?"}


def render_page(dossier: Dossier, drawn: dict[bytes, str] | None = None) -> str:
    """`drawn` keeps the charts, which are most of the work, for another page that has the same."""
    images = {} if drawn is None else drawn

    def image(chart: Chart) -> str:
        if (key := pickle.dumps(chart)) not in images:
            images[key] = _image(chart)
        return images[key]

    checks = _by_cohort_and_group(dossier)
    return template().render(dossier=dossier, banner=banner_of(dossier), checks=checks, image=image)


def render_home(
    models: Mapping[str, Mapping[int, VersionStanding | None]], problem: str = ""
) -> str:
    """A server's front page: the standings, by model and version number."""
    return template("home.html").render(models=models, problem=problem)


@cache
def template(name: str = "page.html") -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pgsgate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    modules = (charts, forests, monitoring, lineage, over_time, records, opening, tables, wording)
    environment.globals |= {module.__name__.rpartition(".")[2]: module for module in modules}
    environment.globals |= {"version": __version__, "image": _image, "questions": _QUESTIONS}
    environment.globals["spelled_out"] = spelled_out
    return environment.get_template(name)


def _visible(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.visible(str(value)) if is_text else value


def _image(chart: Chart) -> str:
    """As an image, an SVG can neither run a script nor restyle the page."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg(chart)).decode()}"


def _by_cohort_and_group(dossier: Dossier) -> dict[str, dict[str, list[CheckResult]]]:
    """The policy's own demands come first, then each cohort's checks, then its groups'."""
    found: dict[str, dict[str, list[CheckResult]]] = {}
    order = ["", *(study.evidence.cohort.name for study in dossier.studies)]
    order += [check.cohort or "" for check in dossier.verdict.checks]  # of inherited failures
    for check in sorted(
        dossier.verdict.checks,
        key=lambda check: (order.index(check.cohort or ""), bool(check.group)),
    ):
        found.setdefault(check.cohort or "", {}).setdefault(check.group or "", []).append(check)
    return found
