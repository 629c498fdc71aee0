"""Which build a file's positions are on."""

from pathlib import Path

import pytest

from pgsgate.core.errors import InputError, Refused
from pgsgate.registry.sources import load_one
from tests.weights.files import COLUMNS, codes, records, write

HARMONIZED = f"{COLUMNS} rsID hm_chr hm_pos hm_inferOtherAllele"


def test_a_harmonized_file_never_mixes_its_builds():
    rows = [
        "1 1000 A _ 0.1 rs1 1 1500 G",
        "2 2000 C _ 0.2 rs2 _ _ _",
        "3 3000 G _ 0.3 rs3 3 3500 A/C",
    ]
    path = write(rows, HARMONIZED, HmPOS_build="GRCh38")
    shown = "position other_allele unscorable"
    harmonized, original = load_one(path), load_one(path, build="GRCh37")
    assert (harmonized.build, original.build) == ("GRCh38", "GRCh37")
    assert load_one(path, columns="chrom=hm_chr,position=hm_pos").build == "GRCh38"
    assert load_one(path, columns="position=chr_position").build == "GRCh37"
    assert records(harmonized, shown) == [
        (1500, "G", ""),
        (0, "", "not harmonized"),
        (3500, "", ""),
    ]
    assert records(original, shown) == [(1000, "", ""), (2000, "", ""), (3000, "", "")]


def test_harmonized_positions_do_not_borrow_the_author_s_build():
    path = write(["1 1000 A G 0.1 rs1 1 1500 _"], HARMONIZED)
    assert load_one(path).rows["position"][0] == 1000
    unstated = write(["1 1000 A G 0.1 rs1 1 1500 _"], HARMONIZED, genome_build="NR")
    assert codes(unstated, build="GRCh38") == {"build"}


def test_a_build_is_never_guessed_or_overridden():
    with pytest.raises(InputError, match="--build"):
        load_one(write(genome_build="NR"))
    assert load_one(write(genome_build="NR"), build="hg38").build == "GRCh38"
    with pytest.raises(Refused, match="genome_build=GRCh37, and --build says GRCh38"):
        load_one(write(), build="GRCh38")
    assert codes(write(genome_build="hg19/hg38")) == {"build"}


def test_an_old_build_can_be_matched_by_rsid():
    path = write(["1 5 A G 0.1 rs1"], f"{COLUMNS} rsID", genome_build="hg18")
    assert codes(path, build="GRCh37") == {"build"}
    table = load_one(path, columns="position=")
    assert (table.build, records(table, "rsid position")) == (None, [("rs1", 0)])


@pytest.mark.parametrize(
    "line", ["#genome_build,GRCh38,,,", "##reference=GRCh38", "Assembly: hg38"]
)
def test_a_build_that_is_stated_in_other_words_is_not_overridden(line):
    Path("w").write_text(f"{line}\n#reference=Smith 2020\nchr,pos,ea,oa,beta\n1,5,A,G,0.1\n")
    assert (load_one("w").build, codes("w", build="GRCh37")) == ("GRCh38", {"build"})
