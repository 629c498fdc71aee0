"""What one dosage shows of how well it was imputed."""

from typing import Any

import numpy as np

from pgsgate.parallel.jit import inner

_ONE = np.float32(1)


@inner
def lost_variance(copies: Any) -> Any:
    """The least variance that the true count can have: 0 for a call, and 1/4 halfway between two.

    Summed, and over the variance of true counts, it is at most 1 − r². It takes arrays too.
    """
    one_copy = _ONE - abs(copies - _ONE)
    return one_copy * (_ONE - one_copy)
