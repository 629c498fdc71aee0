"""A DataFrame of weights gives what the file that it was read from gives."""

import gzip
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import pgsgate
from pgsgate.model.digest import model_digest
from pgsgate.model.spec import ModelSpec, PgsModel
from pgsgate.registry.sources import load_one
from tests.scoring.made_up import draw, write_weights
from tests.weights.files import COLUMNS, SOUND, faults, records, write
from tests.weights.test_public_scores import READ, REFUSED

B37, B38 = "GRCh37", "GRCh38"
DTYPES = {
    "as read": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype("category"),
    "object": lambda frame: frame.astype(object).set_axis(frame.index[::-1] * 3),
}
# How pandas must be told to read the files of other tools.
OPTIONS = {
    "BCAC_313_PRS.prs": {"sep": ",", "skiprows": 6},
    "TOY_BASE_GWAS.short.assoc": {"sep": r"\s+"},
    "example.test_bin_out_firth_Y1.regenie": {"sep": r"\s+"},
    "genopred_ptclump_BODY04.score.gz": {"sep": r"\s+"},
    "golden_LDpred-inf.txt": {"sep": r"\s+"},
    "plink2.Y1.glm.logistic.hybrid": {"comment": None},
    "prscs_five_column_chr22.txt": {"header": None},
    "prscs_input_sumstats_se.txt": {"sep": r"\s+"},
    "sbayesr_excerpt.snpRes": {"sep": r"\s+"},
}


def read(path):
    options = {"sep": "\t", "comment": "#"} | OPTIONS.get(path.name, {})
    return pd.read_csv(path, low_memory=False, **options)


def header(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        entries = [re.fullmatch(r"#+\s*([\w ]+?)\s*[=:\t]\s*(.*)", line.strip()) for line in file]
    return dict(entry.groups() for entry in entries if entry)


def kinds(result):
    return Counter((fault.code, fault.column, fault.total) for fault in result.faults)


def digest(table):
    spec = ModelSpec(build=table.build, components=[{}])
    return model_digest(PgsModel(spec, {spec.components[0].name: table}))


def summaries(result):
    return [(s.layout, s.build, s.rows, s.ok and digest(s.table)) for s in result.scores]


@pytest.mark.parametrize("name", [*READ, *REFUSED])
def test_every_public_file_as_a_frame_of_any_dtypes(shared, name):
    path = shared / "data/scores" / name
    expected, as_read = pgsgate.check(path), read(path)
    entries, described = header(path), summaries(expected)
    for dtypes, convert in DTYPES.items():
        frame = convert(as_read)
        frame.attrs = entries
        before = frame.copy()
        found = pgsgate.check(frame)
        assert frame.equals(before) and frame.dtypes.equals(before.dtypes), dtypes
        assert frame.attrs == before.attrs
        assert kinds(found) == kinds(expected), dtypes
        assert summaries(found) == described, dtypes


def test_no_build_is_guessed_for_two_sets_of_positions(shared):
    path = shared / "data/scores/catalog/PGS000004_hmPOS_GRCh38.txt"
    frame = read(path)
    for build in (None, B37, B38):
        (fault,) = pgsgate.check(frame, build=build).faults
        assert fault.code == "build"
        assert "position=hm_pos" in fault.problem
    for build, column in ((B38, "hm_pos"), (B37, "chr_position")):
        table = load_one(frame, build=build, columns={"position": column})
        assert digest(table) == digest(load_one(path, build=build))
    with pytest.raises(pgsgate.InputError, match="which genome build"):
        load_one(frame, columns={"position": "hm_pos"})


def test_faults_name_rows_and_come_as_a_frame():
    frame = read(write(["9 9 A G 0.1", *SOUND, "_ _ _ _ _", "4 9 A G _", "1 1000 G A 0.2"])).iloc[
        1:
    ]
    result = pgsgate.check(frame, build=B37)
    found = result.to_frame("faults")
    assert found[["score", "code", "line"]].to_numpy().tolist() == [
        ["score", "weight", 5],
        ["score", "duplicate", 6],
    ]
    assert str(result.faults[0]).startswith("the DataFrame, row 5, column effect_weight:")
    assert "variant on row 1," in result.faults[1].problem
    sound = pgsgate.check(frame.head(3), build=B37).to_frame("faults")
    assert (len(sound), list(sound)) == (0, list(found))
    with pytest.raises(pgsgate.Refused, match=r"row 5.*The score is score_1"):
        pgsgate.score([frame, frame], "none", genotypes_build=B37, build=B37)
    assert faults(frame.head(0)) == [("no-rows", None, None)]


def test_an_unreadable_frame_among_others_is_not_printed():
    result = pgsgate.check([write(), pd.DataFrame({"age": ["person-4711"]})])
    assert [fault.code for fault in result.faults] == ["unreadable"]
    assert "4711" not in result.model_dump_json()


def test_a_named_index_is_a_column():
    frame = read(write(["rs1 A G 0.1", "rs2 C T 0.2"], "rsID effect_allele other_allele beta"))
    assert records(load_one(frame.set_index("rsID")), "rsid weight") == [("rs1", 0.1), ("rs2", 0.2)]


def test_a_first_row_that_was_taken_for_the_header_is_not_lost():
    frame = read(write(["rs1 A 0.1", "rs2 C 0.2"], ""))
    with pytest.raises(pgsgate.InputError, match="header=None"):
        pgsgate.check(frame, columns="id=1,effect_allele=2,weight=3")


def test_positions_that_a_narrow_float_has_rounded_are_faults():
    frame = read(write([*SOUND, "4 100000001 A G 0.1"])).astype({"chr_position": np.float32})
    frame.to_parquet("w.parquet")
    for weights in (frame, frame.astype("category"), "w.parquet"):
        assert faults(weights, build=B37) == [("position", 4, "chr_position")]


def test_frames_and_files_are_scored_alike():
    cohort = draw()
    write_weights(cohort.model()[0])
    frame = pd.read_csv("weights.txt", sep="\t", comment="#")
    named, bed = frame.copy(), cohort.bed()
    named.attrs["pgs_name"] = "mine"
    options = {"genotypes_build": B37, "build": B37}
    scores = pgsgate.score(["weights.txt", frame, named], bed, **options).scores
    assert list(scores)[2:] == ["score_2", "mine"]
    assert frame.attrs == {}
    alone = pgsgate.score(frame, bed, **options).scores["score"]
    assert alone.std() > 0
    for name in list(scores)[1:]:
        np.testing.assert_allclose(scores[name], alone, atol=1e-9)


def test_a_frame_is_registered_with_the_digest_of_its_file():
    path = write(SOUND, COLUMNS)
    first = pgsgate.register(path, name="m")
    second = pgsgate.register(read(path), name="m", build=B37)
    assert (second.digest, second.same_as) == (first.digest, (1,))


def test_lifted_weights_go_straight_back_in(shared, tmp_path):
    path = shared / "data/scores/catalog/PGS000957_format1.txt.gz"
    options = {"to": B38, "chain": shared / "data/chains/ensembl/GRCh37_to_GRCh38.chain.gz"}
    before = set(tmp_path.iterdir())
    lifted = pgsgate.liftover(read(path), build=B37, **options)
    assert (lifted.output, set(tmp_path.iterdir())) == (None, before)
    written = pgsgate.liftover(path, "lifted.txt", **options)
    assert len(lifted.unmapped_rows) == sum(written.unmapped.values()) > 0
    lifted.weights.to_parquet("lifted.parquet")
    for weights in (lifted.weights, "lifted.parquet"):
        table = load_one(weights)
        assert table.header["unmapped_rows"] == str(len(lifted.unmapped_rows))
        assert (table.build, digest(table)) == (B38, digest(load_one("lifted.txt")))
    assert pgsgate.check(lifted.weights.head(100)).ok


def test_columns_with_no_header_are_named_by_their_labels():
    frame = pd.DataFrame([["G", "rs1", "A", 0.1, 0.01], ["T", "rs2", "C", -0.2, 0.02]])
    table = load_one(frame, columns={"id": 1, "effect_allele": 2, "weight": 3})
    assert records(table, "rsid effect_allele weight") == [("rs1", "A", 0.1), ("rs2", "C", -0.2)]


def test_what_is_no_list_of_weights_is_refused():
    frame = read(write())
    for weights in ([], {"w.txt": frame}, [frame["effect_weight"]], frame.to_numpy()):
        with pytest.raises(pgsgate.InputError, match="No weights"):
            pgsgate.check(weights)
