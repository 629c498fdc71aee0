import errno
import inspect
import os
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import numba
import pytest
from numba import config
from numba.core.caching import FunctionCache, IndexDataCacheFile

from pgsgate.parallel import jit, simd

KERNEL = """
from pgsgate.parallel.jit import kernel
from sample.helper import (
    step,
)

@kernel
def advance(n):
    return step(n)
"""
HELPER = """
from pgsgate.parallel.jit import inner
from sample.constants import STEP

@inner
def step(n):
    return n + STEP
"""


@pytest.fixture
def advance(monkeypatch):
    """Import a kernel afresh, with this constant two files away. Gives its result and hits."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    Path("sample").mkdir()
    for name, text in {"__init__": "", "kernel": KERNEL, "helper": HELPER}.items():
        Path(f"sample/{name}.py").write_text(text)

    def run(step, start=0):
        Path("sample/constants.py").write_text(f"STEP = {step}")
        invalidate_caches()
        jit._source_digest.cache_clear()
        kernel = import_module("sample.kernel").advance
        result = kernel(start)
        for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
            del sys.modules[name]
        return result, sum(kernel.stats.cache_hits.values())

    return run


@pytest.fixture(params=["known numba", "other numba"])
def either_cache(request, monkeypatch):
    if request.param == "other numba":
        monkeypatch.setattr(jit, "KNOWN_RELEASES", ())
        monkeypatch.setitem(sys.modules, "pgsgate.parallel.numba_internals", None)


def test_numbas_private_cache_is_the_one_that_was_checked():
    """If this fails, read numba/core/caching.py against numba_internals.py before changing it."""
    assert numba.__version__.startswith(jit.KNOWN_RELEASES)
    used = {
        FunctionCache.__init__: ["py_func"],
        FunctionCache.load_overload: ["sig", "target_context"],
        FunctionCache._load_overload: ["sig", "target_context"],
        IndexDataCacheFile.__init__: ["cache_path", "filename_base", "source_stamp"],
        IndexDataCacheFile.save: ["key", "data"],
        IndexDataCacheFile.load: ["key"],
    }
    assert {method: list(inspect.signature(method).parameters)[1:] for method in used} == used
    public = numba.njit(cache=True)(lambda: 0)
    assert isinstance(public._cache._cache_file, IndexDataCacheFile)


def test_vector_code_is_written_for_the_cpu_that_numba_compiles_for():
    features = numba.njit(lambda: 0).targetctx.codegen().magic_tuple()[2]
    assert simd._compiles_for("avx2") == ("+avx2" in features.split(","))


@pytest.mark.usefixtures("either_cache")
def test_a_change_to_anything_that_a_kernel_builds_in_compiles_it_again(advance):
    assert [advance(1), advance(1), advance(2)] == [(1, 0), (1, 1), (2, 0)]


def test_old_code_under_a_new_index_is_not_run(advance):
    advance(1)
    (code,) = Path("sample").rglob("*.nbc")
    advance(2)
    (new,) = set(Path("sample").rglob("*.nbc")) - {code}
    new.write_bytes(code.read_bytes())
    assert advance(2) == (2, 0)


def test_code_that_a_rival_wrote_for_other_types_is_not_run(advance):
    advance(1, start=0.5), advance(1)
    for_floats, for_integers = sorted(Path("sample").rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert advance(1, start=0.5) == (1.5, 0)


def test_a_full_disk_does_not_stop_a_kernel(advance, monkeypatch):
    def full(*_paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert [advance(1), advance(1)] == [(1, 0), (1, 0)]


@pytest.mark.usefixtures("either_cache")
def test_with_no_folder_to_write_to_each_run_compiles(advance, monkeypatch):
    Path("sample/__pycache__").touch()
    monkeypatch.setenv("HOME", str(Path("sample/__pycache__").absolute()))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert [advance(1), advance(1)] == [(1, 0), (1, 0)]


@pytest.mark.usefixtures("either_cache")
def test_an_install_that_cannot_be_written_to_caches_in_the_users_folder(advance, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    Path("sample/__pycache__").touch()  # stops root too
    assert [advance(1), advance(1)] == [(1, 0), (1, 1)]
