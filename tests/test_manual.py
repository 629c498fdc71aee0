"""The manual is true: its commands run, its links lead somewhere, and nothing is left out."""

import gzip
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest

import pgsgate
from pgsgate.cli import COMMANDS, main
from pgsgate.core.files import read_toml
from pgsgate.formats.weight_writers import write_catalog
from pgsgate.gate.policy import CHECKS, PolicyFile
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from tests.pages import DOCS, blocks, command_lines, follow
from tests.support import program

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


def test_commands_that_are_only_shown_have_real_options():
    lines = (x for page in PAGES for _, text in blocks(page) for x in command_lines(text))
    shown = [
        found[1] for x in lines if (found := re.match(r"(?:\$ )?(?:\w+=\S+ )?pgsgate (.*)", x))
    ]
    assert len(shown) > 30
    for line in shown:
        name, *arguments = shlex.split(line, comments=True)
        main.get_command(click.Context(main), name).make_context(name, arguments)


def test_the_reference_has_every_command_function_and_check():
    reference, gate = (DOCS / "commands.md").read_text(), (DOCS / "gate.md").read_text()
    functions = [name for name in pgsgate.__all__ if name.islower()]
    assert [name for name in (*COMMANDS, *functions) if f"`{name}" not in reference] == []
    assert [name for name in CHECKS if f"| `{name}` |" not in gate] == []
    Path("pgsgate.toml").write_text(blocks("gate.md")[0][1])
    assert read_toml("pgsgate.toml", PolicyFile).for_model("breast-cancer").approvals == 2


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """Simulated files, under the names that the pages use."""
    world = make_world(200, sd=0.9, ancestries={"EUR": 1}, seed=5)
    drawn = draw_cohort(world, 12_000, prevalence=0.3, seed=5)
    drawn.write(tmp_path)
    for name in ("biobank.toml", "customers.toml"):  # with no named axes, models carry loadings
        Path(name).write_text(Path("cohort.toml").read_text().replace("pc_axes", "# pc_axes"))
    draw_cohort(world, 4_000, prevalence=0.3, seed=6).write(tmp_path / "fresh", "fresh")
    for name in ("weights.txt", "weights.txt.gz", "PGS000004.txt", "PGS000004.txt.gz"):
        write_catalog(world.weights(), name)
    names = {"chrom": "CHR", "position": "BP", "effect_allele": "A1", "other_allele": "A2"}
    mine = world.weights().rows.rename(columns=names | {"weight": "B"})
    mine[[*names.values(), "B"]].to_csv("mine.csv", index=False)
    chain = gzip.compress(Path("simulated.chain").read_bytes())
    Path("GRCh37_to_GRCh38.chain.gz").write_bytes(chain)
    people = drawn.people.rename(columns={"true_score": "pgs", "outcome": "case"})
    people.assign(old_pgs=people["pgs"].round()).to_csv("people.tsv", sep="\t", index=False)

    calls = [
        f"{v.rsid}\t{v.chrom}\t{v.position}\t{v.ref}{v.alt}\n"
        for v in world.variants.itertuples()
        if len(v.alt) == 1
    ]
    Path("genome.txt").write_text("# rsid\tchromosome\tposition\tgenotype\n" + "".join(calls))
    Path("imputed").mkdir()
    export = ["--export", "bgen-1.2", "bits=8", "id-paste=iid", "--out", "imputed/chr1"]
    plink = [program("plink2"), "--bfile", "fresh/genotypes", *export]
    subprocess.run(plink, check=True, capture_output=True)

    monkeypatch.setenv("HOME", str(tmp_path))
    subprocess.run([program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", "key"], check=True)
    Path(".ssh").mkdir()
    shutil.copy("key", ".ssh/id_ed25519")


def test_a_reader_can_follow_the_pages_in_turn(readers_files, run):
    def read(page):
        return "".join(follow(page, run, python=True).values())

    assert "breast-cancer/1 is in production" in read(README)
    assert "OK: mine.csv" in read("weights.md")
    assert "Lifted 200 of 200 rows" in read("matching.md")
    assert "Gain over old_pgs" in read("statistics.md")
    pgsgate.register("weights.txt", name="breast-cancer", slope=1.01)
    assert "rejected breast-cancer/2" in read("review.md")
    pgsgate.register("weights.txt", name="breast")
    assert "breast/2" in read("training.md")
    read("scoring.md")
    assert len(Path("scores/scores.tsv").read_text().splitlines()) == 4_001

    assert pgsgate.validate("t2d/1", cohort="fresh/cohort.toml").passed
    pgsgate.approve("t2d/1", key="key")
    pgsgate.promote("t2d/1")
    read("prediction.md")
    assert len(Path("results.tsv").read_text().splitlines()) == 12_001
