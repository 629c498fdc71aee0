"""One Gibbs sweep over blocks of variants, for several chains."""

import numpy as np

from pgsgate.parallel.jit import inner, kernel, leaf
from pgsgate.training.genome_wide.ld_kernels import ONE

EXPLAINED, SQUARES, COUNTS = range(3)  # the columns of `found`; a count follows for each slab


@inner
def uniform(key: np.uint64, draw: int) -> float:
    """In (0, 1), by SplitMix64. Draws are numbered, so no thread's depend on another's."""
    bits = key + np.uint64(draw) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(12)) + 0.5) * 2.0**-52


@leaf
def _normal(key: np.uint64, draw: int) -> float:
    """By Box and Muller, from two draws."""
    radius = np.sqrt(-2 * np.log(np.float32(uniform(key, draw))))
    return radius * np.cos(np.float32(2 * np.pi * uniform(key, draw + 1)))


@leaf
def _add_row(
    linked: np.ndarray, chain: int, first: int, step: float, values: np.ndarray, row: int, size: int
) -> None:
    # Unsigned indices cannot count from the end, which lets the loop use vectors.
    for i in range(np.uint64(size)):
        linked[chain, np.uint64(first) + i] += step * np.float32(values[np.uint64(row) + i])


@kernel
def sweep(
    blocks: np.ndarray,
    ld: tuple[np.ndarray, np.ndarray, np.ndarray, float, float],
    data: tuple[np.ndarray, np.ndarray, np.ndarray],
    prior: tuple[np.ndarray, np.ndarray],
    keys: np.ndarray,
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Draw each effect given the others, under z ~ N(R × effects, noise × R).

    ld: edges, starts and values as in `Ld`; the share of each correlation that is trusted; and
        the sampling variance of one.
    data, by variant: z, its noise variance, and its prior variance's factor (0 leaves it out).
    prior, by chain and slab (narrow, then wide): the odds against no effect, and the variance.
    state, by chain and variant: the effects; what the others add to z; the sum of the effects'
        conditional means. Then `found`, by chain and block.
    """
    edges, starts, values, trusted, ld_error = ld
    z, noise, factor = data
    odds, variances = prior
    effects, linked, means, found = state
    chains, steps = len(keys), np.empty(len(keys), np.float32)
    for block in blocks:
        first, size = edges[block], edges[block + 1] - edges[block]
        # The errors of the reference's correlations add up over the block's effects.
        added = np.maximum(found[:, block, EXPLAINED], 0.0) * ld_error
        found[:, block] = 0
        # The chains take each variant in turn, so that its row of LD is fetched once for all.
        for at in range(first, first + size):
            if factor[at] == 0:
                continue
            for chain in range(chains):
                left, variance = z[at] - linked[chain, at], noise[at] + added[chain]
                narrow, wide = variances[chain, 0] * factor[at], variances[chain, 1] * factor[at]
                narrow, wide = narrow / (narrow + variance), wide / (wide + variance)  # of z, kept
                # The wide slab's exponent is taken out of each chance, so that none overflows.
                evidence = 0.5 * left * left / variance
                none = np.exp(np.float32(-evidence * wide))
                in_narrow = odds[chain, 0] * np.sqrt(1 - narrow)
                in_narrow *= np.exp(np.float32(evidence * (narrow - wide)))
                in_wide = odds[chain, 1] * np.sqrt(1 - wide)
                total = none + in_narrow + in_wide
                means[chain, at] += left * (in_narrow * narrow + in_wide * wide) / total

                drawn, new = uniform(keys[chain], 3 * at) * total - none, 0.0
                if drawn > 0:
                    kept = wide if drawn > in_narrow else narrow
                    new = kept * left + np.sqrt(kept * variance) * _normal(keys[chain], 3 * at + 1)
                    found[chain, block, COUNTS + (drawn > in_narrow)] += 1
                    found[chain, block, SQUARES] += new * new
                steps[chain] = (new - effects[chain, at]) * trusted / ONE
                effects[chain, at] = new
            row = starts[block] + (at - first) * size
            for chain in range(chains):
                if steps[chain] != 0:
                    own = linked[chain, at]
                    _add_row(linked, chain, first, steps[chain], values, row, size)
                    linked[chain, at] = own
        for chain in range(chains):
            for at in range(first, first + size):
                effect = np.float64(effects[chain, at])
                found[chain, block, EXPLAINED] += effect * (effect + linked[chain, at])
