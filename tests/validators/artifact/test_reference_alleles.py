import gzip
import textwrap
from pathlib import Path

import numpy as np
import pytest

import pgsgate
from pgsgate.core.errors import InputError
from pgsgate.core.genome import LENGTHS
from pgsgate.io.fasta import Reference
from tests.weights.files import codes, faults, write

GENOME = "".join(np.random.default_rng(0).choice(list("ACGT"), 500))
TRANSITION = dict(zip("ACGT", "GTAC", strict=True))
OPPOSITE = str.maketrans("ACGT", "TGCA")


def fasta(width=60, newline="\n"):
    body = "\n".join(textwrap.wrap(GENOME[:250] + GENOME[250:].lower(), width))
    whole = f">chrUn_x\nNN\n>chr1 A>G x\n{body}\n\n>X\nACGT"
    Path("g.fa").write_bytes(whole.replace("\n", newline).encode())
    return Path("g.fa")


def snps(shift=0):
    return [
        f"1 {p + shift} {TRANSITION[GENOME[p - 1]]} {GENOME[p - 1]} 0.1" for p in range(5, 400, 9)
    ]


@pytest.mark.parametrize(
    ("width", "newline"), [(60, "\n"), (50, "\r\n"), (1000, "\n"), (60, " \n")]
)
def test_bases_are_those_of_the_sequence(width, newline):
    reference = Reference(fasta(width, newline))
    assert reference.lengths == {1: 500, 23: 4}
    assert reference.bases(1, np.arange(0, 502)).tobytes().decode() == f"N{GENOME}N"
    assert (reference.sequence(23, 2, 3), reference.sequence(2, 1, 2)) == ("CGT", "NN")


def test_an_index_is_used_only_if_it_fits():
    path = fasta()
    for index in ("chr1\t500\t24\t60\t61\n", ""):
        Path("g.fa.fai").write_text(index)
        assert Reference(path).sequence(1, 1, 500) == GENOME
    for stale in ("chr1\t500\t25\t60\t61", "chr1\t500\t24\t50\t51", "chr1\t900\t24\t60\t61"):
        Path("g.fa.fai").write_text(stale)
        with pytest.raises(InputError, match="index does not fit"):
            Reference(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b">1\nACGT\nAC\nACGT\n", "differ in length"),
        (b">scaffold\nACGT\n", "no human chromosome"),
        (gzip.compress(b">1\nACGT\n"), "Decompress"),
        (b"", "not an uncompressed FASTA"),
    ],
)
def test_a_fasta_that_would_give_wrong_bases_is_refused(content, message):
    Path("g.fa").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Reference("g.fa")


def test_a_row_with_neither_allele_in_the_reference_is_named():
    deletion = f"1 420 {GENOME[419:423]} {GENOME[419]} 0.1"
    wrong = f"1 450 {GENOME[449]} {TRANSITION[GENOME[449]]} 0.1".translate(OPPOSITE)
    longer = f"1 460 {GENOME[459]}{TRANSITION[GENOME[460]]} {TRANSITION[GENOME[459]]}A 0.1"
    found = faults(write([deletion, wrong, longer, *snps()]), reference=fasta())
    assert found == [("reference-allele", line, "effect_allele") for line in (4, 5)]


def test_a_file_wholly_on_the_other_strand_is_sound():
    result = pgsgate.check(write([row.translate(OPPOSITE) for row in snps()]), reference=fasta())
    assert result.ok
    assert "reverse strand" in result.scores[0].notes[0]


def test_shifted_positions_cannot_be_waived():
    result = pgsgate.check(write(snps(shift=1)), reference=fasta(), allow=["reference-allele"])
    assert {fault.code for fault in result.faults if not fault.waived} == {"reference-build"}


def test_a_check_that_could_compare_nothing_does_not_pass():
    assert codes(write(["2 5 A G 0.1"]), reference=fasta()) == {"reference-build"}


def test_a_fasta_of_the_other_build_is_known_by_its_lengths():
    length = LENGTHS["GRCh38"][21]
    Path("g.fa").write_bytes(b">21\n" + b"A" * length)
    assert codes(write(["21 5 A G 0.1"], genome_build="GRCh38"), reference="g.fa") == set()
    assert codes(write(["21 5 A G 0.1"]), reference="g.fa") == {"reference-build"}
    Path("g.fa").unlink()


def test_indels_are_not_placed_on_a_third_assembly():
    Path("t2t.fa").write_bytes(b">21\n" + b"A" * 45_090_682)
    with pytest.raises(InputError, match="lengths of GRCh38"):
        pgsgate.liftover(write(), "out.txt", to="GRCh38", fasta="t2t.fa")
    Path("t2t.fa").unlink()
