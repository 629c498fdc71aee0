"""The page in a real browser."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from pgsgate.evidence.batch import BatchCheck, BatchSummary
from pgsgate.prediction.standing import Standing
from pgsgate.report import batch
from pgsgate.report.page import render_page, template
from tests.report.firefox import firefox
from tests.report.support import HOSTILE, with_text
from tests.support import program

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = 1280, 320
SECTIONS = ["verdict", "checks", "production", "plots", "fate", "record"]
# What is wrong with the layout of a window's page. Both browsers run it.
FAULTS = """view => {
    const all = selector => [...view.document.querySelectorAll(selector)];
    const boxes = scale => [...scale.querySelectorAll('text')].map(t => t.getBoundingClientRect());
    const touch = row => row.some((box, at) => at && box.left - row[at - 1].right <= 4);
    return [
        ...all('html, .table').filter(e => e.scrollWidth > e.clientWidth).map(e => e.innerText),
        ...all('img').filter(image => !image.naturalWidth).map(image => image.alt),
        ...all('.scale svg').filter(scale => touch(boxes(scale))).map(scale => scale.textContent),
    ].map(text => text.slice(0, 60));
}"""
# As MLflow shows a run's HTML file.
PREVIEW = """page => new Promise(loaded => {
    document.body.innerHTML = '<iframe sandbox="allow-scripts" width="900" height="600"></iframe>';
    const frame = document.querySelector('iframe');
    frame.onload = () => loaded(true);
    frame.src = URL.createObjectURL(new Blob([page], {type: 'text/html'}));
})"""


@pytest.fixture(scope="module")
def _tab():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        tab, events = browser.new_page(), []
        for kind in ("console", "pageerror", "dialog"):
            tab.on(kind, lambda event: events.append(repr(event)))
        tab.on("request", lambda request: events.append(request.url))
        yield tab, events
        browser.close()


@pytest.fixture
def visit(_tab):
    tab, events = _tab

    def visit(path, width):
        events.clear()
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.absolute().as_uri())
        assert events == [path.absolute().as_uri()]
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return tab

    return visit


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
@pytest.mark.parametrize(
    ("status", "state"),
    [("pass", "AWAITING APPROVAL"), ("fail", "FAILED"), ("inconclusive", "INCONCLUSIVE")],
)
def test_it_opens_with_the_standing_and_asks_for_nothing(project, visit, status, state, width):
    tab = visit(project.folder / f"{status}.html", width)
    assert tab.inner_text(".verdict .word")[2:] == tab.title().partition(":")[0] == state
    assert tab.locator(".verdict .headline").bounding_box()["y"] < 300
    assert tab.evaluate("[...document.querySelectorAll('section')].map(s => s.id)") == SECTIONS
    marks = tab.locator(".mark").all_inner_texts()
    assert len(marks) > 10
    assert all(re.match(r"\S (pass|fail|inconclusive|not assessable)", mark) for mark in marks)
    assert tab.locator("img").count() >= 4
    assert tab.locator(".verdict code").first.bounding_box()["y"] < 600  # the next step
    assert tab.evaluate(f"({FAULTS})(window)") == []


def test_firefox_lays_the_page_out_and_follows_its_links_in_a_sandbox(project, tmp_path):
    page = (project.folder / "fail.html").read_text()
    # In a frame, as its window cannot be as narrow as a phone.
    framed = f"""const frame = document.body.appendChild(document.createElement('iframe'));
        [frame.srcdoc, frame.width] = arguments;
        return new Promise(done => frame.onload = () => done(({FAULTS})(frame.contentWindow)))"""
    with firefox(tmp_path) as ask:
        (blank := tmp_path / "blank.html").write_text("<!doctype html>")
        ask("Navigate", url=blank.as_uri())
        for width in (DESKTOP, PHONE):
            assert ask("ExecuteScript", script=framed, args=[page, width]) == []
        ask("ExecuteScript", script=f"return ({PREVIEW})(arguments[0])", args=[page])
        ask("SwitchToFrame", id=0)
        (link,) = ask("FindElement", using="css selector", value="[for=to-plots]").values()
        ask("ElementClick", id=link)
        top = "return document.querySelector('#plots h2').getBoundingClientRect().top"
        assert 0 <= ask("ExecuteScript", script=top) < 100


def test_section_links_work_in_a_sandbox_like_mlflows_preview(project, visit):
    tab = visit(project.folder / "fail.html", DESKTOP)
    page = tab.content()
    tab.goto("about:blank")
    tab.evaluate(PREVIEW, page)
    frame = tab.frame_locator("iframe")
    frame.locator("nav").get_by_text("Plots").click()
    assert 0 <= frame.locator("#plots h2").bounding_box()["y"] < 100


def test_a_stopped_batch_leads_with_its_cause_and_fits_a_phone(visit):
    failed = [
        BatchCheck(check=name, status="fail", message=f"The fault of {name}.")
        for name in ("strand", "heterozygosity")
    ]
    page = template("batch.html").render(
        summary=BatchSummary(people=384, checks=failed),
        model=Standing(reference="m/1", digest="a" * 64),
        batch=batch,
        plots=[],
        made="2027-01-01T00:00:00Z",
    )
    Path("batch.html").write_text(page, encoding="utf-8")
    top = visit(Path("batch.html"), PHONE).inner_text(".verdict")
    assert ("The fault of strand." in top, "Correct the genotypes" in top) == (True, True)


def test_it_prints_on_a_few_sheets(project, visit):
    printed = visit(project.folder / "fail.html", DESKTOP).pdf(format="A4")
    assert 2 <= len(re.findall(rb"/Type /Page\b", printed)) <= 6


def test_every_printed_sheet_names_the_standing_and_the_model(project, visit):
    tab = visit(project.folder / "fail.html", DESKTOP)
    footer = tab.evaluate("[...document.styleSheets[0].cssRules].at(-1).cssText")
    assert f'@bottom-left {{ content: "FAILED, model {tab.inner_text("header code")}"' in footer


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_users_text_adds_no_element_and_does_not_widen_the_page(visit, width):
    tags = "[...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames())"
    for name, text in [("plain", "plain"), ("hostile", HOSTILE + "W" * 200)]:
        Path(f"{name}.html").write_text(render_page(with_text(text)), encoding="utf-8")
    plain = visit(Path("plain.html"), width).evaluate(tags)
    tab = visit(Path("hostile.html"), width)
    assert tab.evaluate(tags) == plain
    assert "<script>alert(1)</script>" in tab.inner_text("h1")
    assert "\\u202e" in tab.inner_text("h1")
