import os
import pty
import signal
import socket
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import pgsgate
from pgsgate.genotypes.fileset import open_genotypes
from pgsgate.genotypes.plink.bed import BedFile
from pgsgate.parallel import cluster
from pgsgate.parallel.workers import checkpoint, start_workers
from pgsgate.scoring.engine import score_cohort
from tests.scoring.made_up import draw, write_weights


@pytest.fixture
def job(monkeypatch):
    monkeypatch.setattr(BedFile, "calls_per_chunk", 1)
    # Of its 20 chunks. Were all sent at once, a cluster could finish them before any "midway".
    monkeypatch.setattr(cluster, "CHUNKS_AHEAD", 4)
    cohort = draw(variants=480)
    table, genotypes = cohort.model()[0], open_genotypes(cohort.bed())
    return lambda **options: score_cohort([table], genotypes, "GRCh37", **options).models[0].score


@pytest.fixture
def impatient():
    """Dask otherwise calls a dead worker for 30 seconds."""
    import dask.distributed

    with dask.config.set({"distributed.comm.timeouts.connect": "5s"}):
        yield


def test_a_cluster_that_loses_a_worker_midway_gives_the_same_bits(job, impatient):
    from distributed import Client, LocalCluster

    on_threads, killed = job(), []
    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **place) as local, Client(local) as client:
        processes = client.run(os.getpid)

        def kill_the_busiest(done, total):
            if not killed and done > total / 10:
                held = client.has_what()
                killed.append(processes[max(held, key=lambda worker: len(held[worker]))])
                os.kill(killed[0], signal.SIGKILL)

        on_cluster = job(scheduler=local.scheduler_address, progress=kill_the_busiest)
        assert killed[0] not in client.run(os.getpid).values()
        np.testing.assert_array_equal(on_cluster, on_threads)

        def lose_the_file(_done, _total):
            Path("cohort.bed").unlink(missing_ok=True)

        with pytest.raises(pgsgate.InputError, match=r"cohort\.bed.*every worker needs the file"):
            job(scheduler=local, progress=lose_the_file)


def test_a_local_scheduler_is_started_and_stopped(job):
    np.testing.assert_array_equal(job(scheduler="local", threads=1), job())


def test_a_scheduler_that_goes_away_midway_is_named(job, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **place) as local:
        with pytest.raises(pgsgate.InputError, match="lost its scheduler"):
            job(scheduler=local.scheduler_address, progress=lambda *_: local.close())
        with pytest.raises(pgsgate.InputError, match="Cannot reach"):
            job(scheduler=local)


def test_a_scheduler_that_does_not_answer_is_named(job, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(pgsgate.InputError, match=f"Cannot reach a Dask scheduler at {address}"):
            job(scheduler=address)


def test_plain_tcp_beyond_this_machine_needs_the_users_word():
    """Only the text of each address is looked at."""
    import dask

    for safe in ("tls://node:8786", "tcp://127.0.0.1:8786", "localhost:8786", "tcp://[::1]:8786"):
        cluster.require_encryption(safe)
    for plain in ("tcp://node:8786", "node:8786"):
        with pytest.raises(pgsgate.InputError, match="unencrypted"):
            cluster.require_encryption(plain)
        with dask.config.set({"distributed.comm.require-encryption": False}):
            cluster.require_encryption(plain)


def test_few_chunks_are_made_ahead_of_their_results():
    made = []
    with start_workers(None, threads=3) as run:
        results = run(lambda _shared, chunk: chunk, (made.append(n) or n for n in range(100)))
        ahead = [len(made) - number for number in results]
    assert (len(ahead), max(ahead)) == (100, 4)


def test_an_error_stops_the_chunks_that_are_running():
    started, finished = threading.Event(), []

    def work(_shared, chunk):
        if chunk == 0:
            started.wait()
            raise ZeroDivisionError
        started.set()
        for _ in range(3000):
            time.sleep(0.01)
            checkpoint()
        finished.append(chunk)

    with pytest.raises(ZeroDivisionError), start_workers(None, threads=2) as run:
        list(run(work, range(5)))
    assert not finished


def huge_bed(people, variants):
    """A sparse file, which takes no disk. Returns a model for it."""
    cohort = draw(1, variants)
    cohort.bed().write_bytes(b"\x6c\x1b\x01")
    os.truncate("cohort.bed", 3 + variants * people // 4)
    Path("cohort.fam").write_text("".join(f"F {n} 0 0 0 -9\n" for n in range(people)))
    return cohort.model()[0]


def test_memory_is_a_small_share_of_the_genotypes():
    table, genotypes = huge_bed(100_000, 16_000), open_genotypes("cohort")
    tracemalloc.start()
    [model] = score_cohort([table], genotypes, "GRCh37", threads=1).models
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.coverage.row_share == 1
    assert peak < Path("cohort.bed").stat().st_size / 5


def test_a_terminal_gets_a_progress_bar_and_ctrl_c_leaves_nothing():
    write_weights(huge_bed(400_000, 50_000))
    screen, terminal = pty.openpty()
    arguments = "score weights.txt --genotypes cohort --genotypes-build hg19 --threads 1 -o out"
    with subprocess.Popen(
        [sys.executable, "-m", "pgsgate", *arguments.split()],
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"%" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(screen)
    assert b"Scoring" in shown
    assert not Path("out").exists()
