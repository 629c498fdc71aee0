"""Run one function over many chunks, on threads or a Dask cluster. Results come in order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

from pgsgate.core.errors import InputError
from pgsgate.parallel.in_order import Run, in_order

T = TypeVar("T")

# A Dask scheduler's address, "local", or a cluster object, which brings its own certificates.
Scheduler = Any

Progress = Callable[[int, int], None]  # steps done, and in all

_MOST_AHEAD = 4  # one thread makes the items, and cannot feed more
_FEWEST_ROWS = 100_000
_worker = threading.local()


@dataclass(frozen=True)
class Compute:
    """Where a pass over the genotypes runs, and who is told how far it has got."""

    threads: int | None = None
    scheduler: Scheduler = None
    progress: Progress | None = None


def thread_count(threads: int | None) -> int:
    """`threads`, or else the cores that this process may use."""
    if threads is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(cores) if cores else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"Cannot run on {threads} threads.", remedy="Ask for 1 or more.")
    return threads


def start_workers(
    shared: Any, *, threads: int | None = None, scheduler: Scheduler = None
) -> AbstractContextManager[Run]:
    if scheduler is None:
        return _on_threads(shared, thread_count(threads))
    from pgsgate.parallel.cluster import on_cluster

    return on_cluster(shared, scheduler, thread_count(threads))


@contextmanager
def each_on_threads(
    function: Callable[[Any], T],
    items: Iterable[Any],
    threads: int | None,
    is_small: Callable[[Any], bool] = lambda _item: False,
) -> Iterator[Iterator[T]]:
    """For uneven work whose results take little memory, so that no thread waits for another.

    Small items spend their time in Python, where threads slow each other, so they share one.
    """
    with _pool(count := thread_count(threads)) as pool, _pool(1) as single:
        futures = deque(
            (single if count > 1 and is_small(item) else pool).submit(function, item)
            for item in items
        )
        yield (futures.popleft().result() for _ in range(len(futures)))


def ahead(function: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
    """`map`, with the next few results made on threads. A lone item is not worth a thread."""
    rest = iter(items)
    first = [*islice(rest, 2)]
    if len(first) < 2:
        yield from map(function, first)
        return
    with _on_threads(None, min(thread_count(None), _MOST_AHEAD)) as run:
        yield from run(lambda _, item: function(item), chain(first, rest))


def together(*steps: Callable[[], Any], rows: int) -> list[Any]:
    """The results of steps that do not depend on each other, on threads if `rows` repay them."""
    return [*(map if rows < _FEWEST_ROWS else ahead)(lambda step: step(), steps)]


def checkpoint() -> None:
    """Called between the steps of a long chunk, so that Ctrl-C or an error need not wait for it."""
    stopping = getattr(_worker, "stopping", None)
    if stopping is not None and stopping.is_set():
        raise CancelledError


@contextmanager
def _on_threads(shared: Any, threads: int) -> Iterator[Run]:
    with _pool(threads) as pool:
        yield lambda function, chunks: in_order(
            (pool.submit(function, shared, chunk) for chunk in chunks), lambda: threads + 1
        )


@contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    stopping = threading.Event()
    pool = ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(_worker, "stopping", stopping)
    )
    try:
        yield pool
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)
