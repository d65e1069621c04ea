"""The kernels' cache, as later processes find it. Each `start` stands for a new process."""

import errno
import importlib
import logging
import shutil
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from labkit import jit

KERNEL = """
from labkit.jit import compiled
from labkit.toy.middle import (
    FACTOR,
)

@compiled(cached=True, _nrt=False)
def scale(number):
    return FACTOR * number
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports a kernel whose constant comes from another folder, by way of a third file."""
    package = tmp_path / "código ñ" / "labkit"
    (package / "toy").mkdir(parents=True)
    (package / "toy/kernel.py").write_text(KERNEL, "utf-8")
    (package / "toy/middle.py").write_text("from labkit import toy_rule\nFACTOR = toy_rule.FACTOR\n", "utf-8")
    monkeypatch.setattr("labkit.__path__", [*sys.modules["labkit"].__path__, str(package)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "caché"))

    def forget():
        for name in [name for name in sys.modules if name.startswith("labkit.toy")]:
            del sys.modules[name]
            vars(sys.modules["labkit"]).pop(name.split(".")[1], None)
        jit._get_cache_directory.cache_clear()

    def start(factor=2):
        forget()
        (package / "toy_rule.py").write_text(f"FACTOR = {factor}\n", "utf-8")
        return importlib.import_module("labkit.toy.kernel").scale

    yield start
    forget()


def cached(kernel, number, expected):
    assert kernel(number) == expected
    return not kernel.stats.cache_misses


def test_compiled_recompiles_after_edit_to_imported_constant(start):
    assert not cached(start(), 5, 10)
    assert cached(start(), 5, 10)
    assert not cached(start(factor=3), 5, 15)


def test_compiled_keeps_cache_after_edit_to_module_that_kernel_does_not_import(start, tmp_path):
    start()(5)
    next(tmp_path.rglob("toy_rule.py")).with_name("toy_unrelated.py").write_text("VALUE = 1\n", "utf-8")
    assert cached(start(), 5, 10)


def test_compiled_shares_cache_with_copy_in_another_directory(start, tmp_path):
    start()(5)
    package_paths = sys.modules["labkit"].__path__
    package_paths.insert(
        0, str(shutil.copytree(package_paths[-1], tmp_path / "copy", copy_function=shutil.copy))
    )
    kernel = start()
    assert kernel.py_func.__code__.co_filename.startswith(package_paths[0])
    assert cached(kernel, 5, 10)


def test_compiled_logs_only_when_it_compiles(start, caplog, monkeypatch):
    caplog.set_level(logging.INFO, jit.log.name)
    for _ in range(2):
        monkeypatch.setattr(jit.compile_listener, "has_logged", False)
        start()(5)
    assert caplog.text.count("Compiling kernels") == 1


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
def test_compiled_recovers_from_truncated_cache_files(start, tmp_path, kind):
    start()(5)
    next(tmp_path.rglob(f"*.{kind}")).write_bytes(b"")
    assert not cached(start(), 5, 10)
    assert cached(start(), 5, 10)


def test_compiled_ignores_cached_code_for_other_signature(start, tmp_path):
    kernel = start()
    kernel(5), kernel(0.25)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())  # as when two processes save at once
    assert not cached(start(), 0.25, 0.5)
    assert cached(start(), 0.25, 0.5)


def test_compiled_runs_when_cache_cannot_be_written(start, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert not cached(start(), 5, 10)
