from pathlib import Path

import numpy as np
import pytest

import pgsgate
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world

GRCH37 = {"genotypes_build": "GRCh37"}
FROZEN = Path(__file__).with_name("format_1")


def with_gaps(counts, share, seed=0):
    return np.where(np.random.default_rng(seed).random(counts.shape) < share, np.nan, counts)


def write_bed(path, counts, variants, ids):
    """`counts` are copies of `alt`, by variant and person, with NaN for a missing call."""
    codes = np.array([3, 2, 0, 1], np.uint8)[np.nan_to_num(counts, nan=3).astype(int)]
    codes = np.pad(codes, [(0, 0), (0, -len(ids) % 4)]).reshape(len(codes), -1, 4)
    path = Path(path)
    path.write_bytes(b"\x6c\x1b\x01" + (codes @ 4 ** np.arange(4)).astype(np.uint8).tobytes())
    bim = variants.assign(cm=0)[["chrom", "rsid", "cm", "position", "alt", "ref"]]
    bim.to_csv(path.with_suffix(".bim"), sep="\t", header=False, index=False)
    path.with_suffix(".fam").write_text("".join(f"{n} {n} 0 0 0 -9\n" for n in ids))
    return path


class Simulated:
    """A panel of three populations, and new people of those and of a fourth."""

    def __init__(self, folder):
        shares = dict.fromkeys(["EUR", "AFR", "EAS", "SAS"], 1)
        self.world = make_world(3000, ancestries=shares, fst=0.1, seed=3)
        self.folder, self.variants = folder, self.world.variants
        drawn = draw_cohort(self.world, 1600, missing=0, seed=1)
        self.ids, self.group = (drawn.people[name].to_numpy() for name in ("sample_id", "ancestry"))
        self.counts, order = drawn.counts(), np.arange(1600)
        self.reference, self.new = (order < 800) & (self.group != "SAS"), order >= 800
        self.labels = drawn.people[["sample_id", "ancestry"]].set_axis(
            ["sample_id", "group"], axis=1
        )
        reference = self.write(folder / "reference.bed", self.reference)
        self.built = pgsgate.panel(reference, labels=self.labels, output=folder / "panel", **GRCH37)
        self.panel, self.bed = folder / "panel", self.write(folder / "new.bed", self.new)

    def write(self, path, who):
        return write_bed(path, self.counts[:, who], self.variants, self.ids[who])

    def place(self, genotypes, **options):
        return pgsgate.ancestry(genotypes, **{"panel": self.panel, **GRCH37, **options}).table


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    return Simulated(tmp_path_factory.mktemp("ancestry"))
