"""The manual is true: its commands run, its links lead somewhere, and nothing is left out."""

import re
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

import pgsgate
from pgsgate.cli import COMMANDS
from pgsgate.gate.policy import CHECKS, PolicyFile
from pgsgate.io.settings import read_toml
from pgsgate.simulate.showcase import write_showcase
from tests.genotypes.sequenced import made_up
from tests.pages import DOCS, blocks, follow
from tests.reader import write_readers_files

README = "../README.md"
PAGES = [README, *sorted(path.name for path in DOCS.glob("*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", (DOCS / page).read_text()):
        name, _, anchor = link.partition("#")
        target = (DOCS / page).parent / name if name else DOCS / page
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in slugs):
            broken.append(link)
    assert broken == []


def test_the_readme_links_every_page():
    readme = (DOCS / README).read_text()
    assert [page for page in PAGES[1:] if f"(docs/{page})" not in readme] == []


def _followed_pages():
    """Those named in a test's call of `follow`, or of the `read` below."""
    tests = "".join(path.read_text() for path in Path(__file__).parent.rglob("test_*.py"))
    return {README, *re.findall(r'\b(?:follow|read)\(\s*"([\w-]+\.md)"', tests)}


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_python_example_is_run(page):
    command = re.compile(r"^\W*(\w+=\S+ +)*(\S*/)?pgsgate +[a-z-]", re.M)
    fences = {fence for fence, text in blocks(page) if fence == "python" or command.search(text)}
    assert fences <= {"sh", "console", "python"}, "fence commands as sh, or they are only shown"
    assert not fences or page in _followed_pages(), "no test follows this page"


def test_the_reference_has_every_command_function_and_check():
    reference, gate = (DOCS / "commands.md").read_text(), (DOCS / "gate.md").read_text()
    functions = [name for name in pgsgate.__all__ if name.islower()]
    assert [name for name in (*COMMANDS, *functions) if f"`{name}" not in reference] == []
    assert [name for name in CHECKS if f"| `{name}` |" not in gate] == []
    Path("pgsgate.toml").write_text(blocks("gate.md")[0][1])
    assert read_toml("pgsgate.toml", PolicyFile).for_model("breast-cancer").approvals == 2


class SlurmStandIn(LocalCluster):
    def __init__(self, security, **_slurms_options):
        here = {"host": "127.0.0.1", "protocol": "tls", "dashboard_address": "127.0.0.1:0"}
        super().__init__(n_workers=1, processes=False, security=security, **here)

    def scale(self, n=1, *, jobs=None):
        return super().scale(n)


def test_a_reader_can_follow_the_pages_in_turn(tmp_path, monkeypatch, run):
    write_readers_files(tmp_path, monkeypatch)

    def read(page, **options):
        return "".join(follow(page, run, **options).values())

    assert "breast-cancer/1 is in production" in read(README)
    assert "Lifted 200 of 200 rows" in read("matching.md")
    assert "Gain over old_pgs" in read("statistics.md")
    assert "Registered published/2" in read("published-scores.md")
    read("detection.md", swap={"--recalibrate": "--recalibrate --defect lost-signs"})
    pgsgate.register("weights.txt", name="breast-cancer", slope=1.01)
    assert "rejected breast-cancer/2" in read("review.md", swap={"EUR,EAS": "EUR"})
    pgsgate.register("weights.txt", name="breast")
    assert "breast/2" in read("training.md")
    swap = {"from dask_jobqueue import SLURMCluster": "", "/data/": "imputed/"}
    swap |= {"catalog/*.txt.gz": "[Pw]*[4s].txt.gz", "cohort.bed": "fresh/genotypes"}
    before = {"SLURMCluster(": lambda: Path("scores").rename("on-threads")}
    read("scoring.md", swap=swap, names={"SLURMCluster": SlurmStandIn}, before=before)
    on_threads, on_cluster = (
        pd.read_csv(f"{folder}/scores.tsv", sep="\t") for folder in ("on-threads", "scores")
    )
    assert len(on_threads) == 4_000
    assert on_cluster.iloc[:, 1].tolist() == pytest.approx(on_threads.iloc[:, 1].tolist())

    assert pgsgate.validate("t2d/1", cohort="fresh/cohort.toml").passed
    pgsgate.approve("t2d/1", key="key")
    pgsgate.promote("t2d/1")
    read("prediction.md")
    assert len(Path("results.tsv").read_text().splitlines()) == 12_001


def test_a_reader_can_follow_the_tutorial_and_then_the_python_guide(run):
    write_showcase(Path("pgsgate-demo"))  # the demo has a test of its own
    follow("tutorial.md", run, swap={"pgsgate demo\n": ""})
    results = pd.read_csv("results.tsv", sep="\t")
    assert results["absolute_risk"].notna().mean() > 0.95
    assert Path("bad-batch.html").exists() and not Path("bad-results.tsv").exists()

    stopped = {
        "t2d": "disease",
        "plate-17.toml": "bad-batch/cohort.toml",
        ".html": ".html # exits 1",
    }
    follow("batches.md", run, swap=stopped)

    follow("python.md", run, names=(cells := {}))
    assert cells["checked"].ok and cells["validation"].passed
    in_notebook = cells["prediction"].results["odds_ratio"].reset_index(drop=True)
    assert in_notebook.corr(results["odds_ratio"]) > 0.99  # a second calibration has some noise
    assert cells["reason"] == "batch"


def test_a_reader_can_score_sequenced_people(run):
    cohort = made_up.Cohort(seed=1)
    Path("genome.fa").rename("GRCh38.fa")
    weights = cohort.weights.to_csv(sep="\t", index=False)
    Path("PGS000018.txt").write_text(f"#genome_build=GRCh38\n{weights}")
    Path("people").mkdir()
    Path(made_up.stored_as(cohort.gvcf(0, 50, "<NON_REF>"), "vcf.gz")).rename("people/P0.g.vcf.gz")
    made_up.stored_as(cohort.variants_only(), "vcf.gz")
    follow("sequencing.md", run)
    for folder, expected in {"from-gvcfs": cohort.scores[:1], "from-merge": cohort.scores}.items():
        scores = pd.read_csv(f"{folder}/scores.tsv", sep="\t")
        assert scores.iloc[:, 1].tolist() == pytest.approx(expected)
