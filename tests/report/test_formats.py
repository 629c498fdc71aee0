"""The summary, the model card and the PGS Catalog's columns."""

import csv
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import pgsgate
from pgsgate.report import markdown
from pgsgate.report.card import TO_SUPPLY, render_card
from pgsgate.report.card_answers import answers
from pgsgate.report.output import write
from pgsgate.report.standards import PRS_RS, TRIPOD_AI
from pgsgate.report.wording import visible
from tests.gate import made_up
from tests.report.support import HOSTILE, dossier, with_text

PARSER = MarkdownIt().enable(["table", "strikethrough"])


def structure(text):
    tokens = (each for token in PARSER.parse(text) for each in (token, *(token.children or ())))
    return [token.type for token in tokens if token.type != "text"]


@given(st.text(" \n\\`*_[]()<>|&~#$!-+=.:/@1a", min_size=1).filter(str.strip))
@example(HOSTILE)
@example("1. a")
@example("---")
def test_any_text_reads_back_from_a_list_and_a_table(text):
    escaped = markdown.text(text)
    for block in (f"- {escaped}", f"| {escaped} |\n| --- |"):
        (inline,) = (token for token in PARSER.parse(block) if token.type == "inline")
        assert {child.type for child in inline.children} == {"text"}
        read = "".join(child.content for child in inline.children)
        assert read.replace("\u2060", "") == " ".join(visible(text).split())


@pytest.mark.parametrize("render", [markdown.render_summary, render_card])
def test_a_users_text_adds_no_markup_link_or_mention(render):
    written = render(with_text(HOSTILE))
    assert structure(written) == structure(render(with_text("plain")))
    assert not re.search(r"@team|#1|www\.example|(?<!\\)\$", written)


def test_the_summary_leads_with_what_blocks(project):
    found = pgsgate.write_report("m/2", format="summary")
    shown, _, folded = found.text.partition("<details>")
    assert "## ✗ FAILED: m/2" in shown
    assert all(c.message.rpartition("in production: ")[2] in shown for c in found.verdict.blocking)
    assert all(check.message in folded for check in found.verdict.checks)
    assert "would change quintile" in shown


def test_the_card_has_every_item_and_asks_a_person_for_what_the_evidence_lacks(project):
    def items(version):
        lines = pgsgate.write_report(version, format="card").text.splitlines()
        return {line.split("|")[1].strip(): line for line in lines if line.startswith("|")}

    tested, untested = items("m/1"), items("untested/1")
    assert (len(PRS_RS), len(TRIPOD_AI)) == (22, 52)
    assert {int(re.match(r"\d+", item.name)[0]) for item in TRIPOD_AI} == set(range(1, 28))
    assert all(item.name in tested for item in (*PRS_RS, *TRIPOD_AI))
    auroc = pgsgate.show("m/1").evidence[0].evidence.evaluation.strata["ancestry"]["AFR"].auroc
    assert f"AFR AUROC {auroc.value:.3f}" in tested["23a Performance"]
    assert TO_SUPPLY not in tested["23a Performance"]
    assert TO_SUPPLY in untested["23a Performance"]
    assert TO_SUPPLY in tested["17 Ethics"]


def test_every_item_names_an_answer_that_exists():
    asked = {item.answer for item in (*PRS_RS, *TRIPOD_AI)} - {None}
    assert asked == set(answers(dossier(made_up.evidence())))


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_the_catalog_gets_adjusted_and_unadjusted_figures_on_separate_rows(project):
    pgsgate.write_report("m/1", "metrics.tsv")
    headings, alone, adjusted, *others = rows_of("metrics.tsv")
    figures = pgsgate.show("m/1").evidence[0].evidence.evaluation.strata["ancestry"]["EUR"]

    def read(cell):
        found = re.fullmatch(r"(\S+) \[(\S+) - (\S+)\]", cell)
        return pytest.approx([float(number) for number in found.groups()], abs=5e-5)

    assert (len(headings), len(others)) == (12, 2)
    assert alone[:3] == adjusted[:3] == ["m_v1", "large EUR", "Disease"]
    for cell, found in [
        (alone[4], figures.or_per_sd),
        (alone[6], figures.auroc),
        (adjusted[4], figures.or_per_sd_adjusted),
    ]:
        assert read(cell) == [found.value, found.low, found.high]
    assert (alone[10], adjusted[6]) == ("", "")
    assert adjusted[10].startswith("sex, age, pc1")


def test_no_cell_for_the_catalog_is_a_formula():
    write(with_text(HOSTILE), "catalog", "metrics.tsv")
    rows = rows_of("metrics.tsv")
    assert {len(row) for row in rows} == {12}
    assert rows[1][2].startswith("'=1+1 <script>")
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
