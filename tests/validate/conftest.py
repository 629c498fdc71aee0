import subprocess
from types import SimpleNamespace

import pytest

from pgsgate.formats.weight_writers import write_catalog
from pgsgate.simulate.cohort import draw_cohort
from pgsgate.simulate.world import make_world
from tests.support import program


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A cohort on GRCh37, its true model on GRCh38, the same with reversed signs, and a key."""
    folder = tmp_path_factory.mktemp("study")
    world = make_world(300, ancestries={"EUR": 0.75, "AFR": 0.25}, seed=3)
    drawn = draw_cohort(world, 12_000, missing=0, seed=3)
    write_catalog(world.weights("GRCh38"), folder / "sound.txt")
    write_catalog(world.weights("GRCh38", -world.effects), folder / "reversed.txt")
    keygen = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"]
    subprocess.run(keygen, check=True)
    return SimpleNamespace(
        world=world,
        drawn=drawn,
        cohort=drawn.write(folder / "cohort"),
        sound=folder / "sound.txt",
        reversed=folder / "reversed.txt",
        key=folder / "key",
        public_key=folder / "key.pub",
    )
