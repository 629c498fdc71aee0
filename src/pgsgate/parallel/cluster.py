"""Workers on dask.distributed. The scheduler runs a lost worker's chunks again elsewhere."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

from pgsgate.core.errors import InputError
from pgsgate.core.network import is_loopback
from pgsgate.parallel.in_order import Run, in_order

CONNECT_SECONDS = 15
CHUNKS_AHEAD = 32  # or twice the cluster's threads, if that is more


@contextmanager
def on_cluster(shared: Any, scheduler: Any, threads: int) -> Iterator[Run]:
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "A scheduler needs dask.distributed.", remedy="Install pgsgate[cluster]."
        ) from error

    with ExitStack() as stack:
        address = scheduler
        if scheduler == "local":
            address = stack.enter_context(_local_cluster(distributed, threads))
        require_encryption(getattr(address, "scheduler_address", address))
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}.",
                remedy="Give the address that it printed, such as tls://host:8786, or `local`.",
            ) from error
        stack.enter_context(client)
        # A task's result, unlike scattered data, is made again if its worker dies.
        sent = client.submit(_same_version, _Opaque(shared), version("pgsgate"), pure=False)

        def ahead() -> int:
            return max(CHUNKS_AHEAD, 2 * sum(client.nthreads().values()))

        def run(function: Callable[[Any, Any], Any], chunks: Iterable[Any]) -> Iterator[Any]:
            futures = (client.submit(_call, function, sent, _Opaque(c), pure=False) for c in chunks)
            try:
                yield from in_order(futures, ahead)
            except Exception as error:
                # A client that has lost its scheduler fails in many ways. A chunk's own trouble
                # with a file comes as an InputError.
                is_lost = isinstance(error, distributed.KilledWorker | CancelledError | OSError)
                if not is_lost and client.status == "running":
                    raise
                raise InputError(
                    f"The cluster at {scheduler} lost its scheduler, or worker after worker.",
                    remedy="Look in its logs, give the workers more memory or time, and run again.",
                ) from error

        yield run


def require_encryption(address: object) -> None:
    """IDs and scores cross the network, so plain TCP needs the user's word in Dask's settings."""
    from dask import config

    scheme, _, place = str(address).rpartition("://")
    host = place.rpartition(":")[0].strip("[]") or place
    is_plain = scheme in ("tcp", "ws") or (not scheme and ":" in place)
    required = config.get("distributed.comm.require-encryption", None)
    # Where that is true, Dask itself takes a bare address for TLS and refuses any other.
    if is_plain and required is None and not is_loopback(host):
        raise InputError(
            f"IDs and scores would cross the network to {address} unencrypted.",
            remedy="Use a tls:// scheduler. On a network that you trust, set "
            "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=False.",
        )


class _Opaque:
    """Dask takes dataclasses and containers apart in search of futures. This it leaves alone."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(function: Callable[[Any, Any], Any], shared: _Opaque, chunk: _Opaque) -> Any:
    return function(shared.value, chunk.value)


def _same_version(shared: _Opaque, expected: str) -> _Opaque:
    if version("pgsgate") != expected:
        raise InputError(
            f"A worker runs pgsgate {version('pgsgate')}, and this is {expected}.",
            remedy="Install the same version everywhere.",
        )
    return shared


def _local_cluster(distributed: Any, threads: int) -> Any:
    """On loopback with throwaway certificates: whoever can reach a scheduler can run code on it."""
    return distributed.LocalCluster(
        n_workers=threads,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
