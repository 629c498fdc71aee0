"""The length of each chromosome in each build."""

import numpy as np

from pgsgate.core.genome import CHROMOSOME_NAMES, Build

# Chromosomes 1 to 22, X, Y and MT. MT is the revised Cambridge sequence in both builds.
_GRCH37 = (
    249_250_621, 243_199_373, 198_022_430, 191_154_276, 180_915_260, 171_115_067, 159_138_663,
    146_364_022, 141_213_431, 135_534_747, 135_006_516, 133_851_895, 115_169_878, 107_349_540,
    102_531_392, 90_354_753, 81_195_210, 78_077_248, 59_128_983, 63_025_520, 48_129_895,
    51_304_566, 155_270_560, 59_373_566, 16_569,
)  # fmt: skip
_GRCH38 = (
    248_956_422, 242_193_529, 198_295_559, 190_214_555, 181_538_259, 170_805_979, 159_345_973,
    145_138_636, 138_394_717, 133_797_422, 135_086_622, 133_275_309, 114_364_328, 107_043_718,
    101_991_189, 90_338_345, 83_257_441, 80_373_285, 58_617_616, 64_444_167, 46_709_983,
    50_818_468, 156_040_895, 57_227_415, 16_569,
)  # fmt: skip

LENGTHS: dict[Build, dict[int, int]] = {
    "GRCh37": dict(zip(CHROMOSOME_NAMES, _GRCH37, strict=True)),
    "GRCh38": dict(zip(CHROMOSOME_NAMES, _GRCH38, strict=True)),
}


def lengths_of(chrom: np.ndarray, build: Build) -> np.ndarray:
    """The length of each of these chromosomes, and 0 for an unknown one."""
    known = LENGTHS[build]
    return np.array([known.get(number, 0) for number in range(max(known) + 1)])[chrom]
