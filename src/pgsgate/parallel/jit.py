"""`@kernel`: numba's `njit(nogil=True, cache=True)`, with a quicker start."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# For functions that only kernels call: they compile sooner without an entry from Python.
inner = njit(nogil=True, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba first imports its whole compiler, and scipy. Cached code needs only the runtime."""
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:
            return super().load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Any:
    compiled = njit(nogil=True)(function)
    if hasattr(compiled, "_cache"):  # not under NUMBA_DISABLE_JIT
        # With no folder to write to, as in a read-only container, each run compiles it.
        with suppress(RuntimeError):
            compiled._cache = _Cache(function)
    return compiled
