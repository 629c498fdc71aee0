"""Share one kernel's work among threads, each of which takes a run of the samples."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from pgsgate.parallel.in_order import Run

_ALIGNMENT, _SHORTEST = 32, 512


@dataclass(frozen=True)
class SharedWork:
    """By default, all the work is done at once on the caller's thread."""

    run: Run | None = None
    threads: int = 1

    def __call__(self, kernel: Callable[[int, int], None], length: int) -> None:
        """Call `kernel(start, stop)` for runs that cover `length`, and start at multiples of 32."""
        if self.run is None or self.threads == 1:
            return kernel(0, length)
        # More runs than threads, since a thread may be busy with reading.
        size = max(-(-length // (2 * self.threads * _ALIGNMENT)) * _ALIGNMENT, _SHORTEST)
        runs = pairwise([*range(0, length, size), length])
        for _ in self.run(lambda _shared, ends: kernel(*ends), runs):
            pass
