"""Markdown in which a user's text stays text, and the summary for a pull request."""

import re
from collections.abc import Iterator

from pgsgate import __version__
from pgsgate.report import opening, records, tables
from pgsgate.report.dossier import Dossier
from pgsgate.report.layout import ReportTable
from pgsgate.report.wording import TONE_SYMBOLS, moment, visible

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|^[-+=]|^\d+[.)](?= |$)")
# GitHub makes links, mentions and emoji of these even when they are escaped.
_LINKED = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=/|[\w+-]+:)|(?<=www)(?=\.)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def text(words: str) -> str:
    line = _LINKED.sub(_WORD_JOINER, " ".join(visible(words).split()))
    return _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", line)


def table(found: ReportTable | None, *, titled: bool = True) -> str:
    if found is None:
        return ""
    rule = ["---" if place < found.words else "---:" for place in range(len(found.headings))]
    rows = [map(text, found.headings), rule, *(map(text, row) for row in found.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return document(f"**{text(found.title)}**" * titled, grid, text(found.note)).rstrip()


def document(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def lead(dossier: Dossier) -> Iterator[str]:
    yield text(dossier.standing.headline)
    standing = dossier.standing
    reasons = (
        text(reason.summary) + "".join(f"\n  - {text(found)}" for found in reason.findings)
        for reason in standing.reasons
    )
    steps = (f"{s.who.capitalize()}: {text(s.task)}: {text(s.command)}" for s in standing.steps)
    lists = {
        opening.reasons_title(dossier): list(reasons),
        "Likely cause": [*map(text, dossier.verdict.likely_causes if standing.reasons else ())],
        "What to do next": list(steps),
        **{title: [*map(text, lines)] for title, lines in opening.lists(dossier).items()},
    }
    for title, items in lists.items():
        if items:
            yield f"**{title}**\n\n" + "\n".join(f"- {item}" for item in items)


def closing(dossier: Dossier) -> str:
    return (
        f"Model `{dossier.digest[:12]}`, policy `{dossier.verdict.policy_digest[:12]}`. "
        f"Made by pgsgate {__version__} at {moment(dossier.made)}."
    )


def render_summary(dossier: Dossier) -> str:
    standing, facts = dossier.standing, opening.facts(dossier)
    production = [opening.against_production(dossier), *opening.people_affected(dossier)]
    return document(
        "<!-- pgsgate summary -->",
        f"## {TONE_SYMBOLS[standing.tone]} {standing.state.upper()}: {text(dossier.reference)}",
        *lead(dossier),
        " · ".join(f"**{name}:** {text(fact)}" for name, fact in facts.items()),
        table(tables.at_a_glance(dossier), titled=False),
        f"**Against production.** {text(' '.join(production))}",
        *map(table, records.changes(dossier.changes)[:1]),
        table(records.signatures(dossier.decisions)),
        f"<details><summary>Every check ({len(dossier.verdict.checks)})</summary>",
        table(records.checks(dossier.verdict, symbols=True), titled=False),
        "</details>",
        closing(dossier),
    )
