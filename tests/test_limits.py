"""The limits that containers, job schedulers and ulimit set."""

import os
import resource
import subprocess
import sys
import tracemalloc
from math import inf

import numpy as np
import psutil
import pytest
from scipy import sparse

import xysieve as xs
from xysieve.core import cgroups, memory, threads

GB = 10**9
VERSION_1 = "5:cpu,cpuacct:/slurm/job\n4:memory:/slurm/job\n0::/"


@pytest.fixture
def within(tmp_path, monkeypatch):
    """Puts the process in made-up control groups."""

    def enter(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "HIERARCHIES", tmp_path)
    monkeypatch.setattr(memory, "_share_of_machine", memory._share_of_machine.__wrapped__)
    monkeypatch.setattr(threads, "_quota", cgroups.cpu_quota)
    return enter


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": GB}),
        ("0::/a/b/c", {"a/memory.max": 2 * GB, "a/b/memory.max": GB, "a/b/c/memory.max": "max"}),
        (VERSION_1, {"memory/slurm/job/memory.limit_in_bytes": GB}),
        (VERSION_1, {"memory/memory.limit_in_bytes": GB}),  # a container sees its group on top
    ],
)
def test_memory_of_control_groups(within, membership, files):
    within(membership, files)
    with pytest.raises(xs.InputError, match=r"needs about 1\.5 GB.*may use 1\.0 GB"):
        memory.require_memory(1.5 * GB, "this", "do less")


@pytest.mark.parametrize(
    ("membership", "files", "count"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (VERSION_1, {"cpu/slurm/cpu.cfs_quota_us": 50, "cpu/slurm/cpu.cfs_period_us": 100}, 1),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 64),
    ],
)
def test_threads_follow_a_quota(within, monkeypatch, membership, files, count):
    within(membership, files)
    monkeypatch.setattr(threads.os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert threads.thread_count(None) == count
    assert threads.thread_count(8) == 8


def test_without_control_groups(within):
    assert cgroups.memory_quota() == cgroups.cpu_quota() == inf


@pytest.mark.skipif(not psutil.LINUX, reason="other systems do not enforce it")
def test_ulimit_counts_what_is_taken():
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + GB, before[1]))
    try:
        assert memory.memory_limit() == pytest.approx(GB, rel=0.1)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.mark.parametrize(
    "job", [xs.screen, xs.analyze, xs.Screener().fit, xs.ResponseSelector().fit]
)
@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.coo_matrix])
def test_a_huge_sparse_matrix_is_refused_before_anything_is_allocated(within, job, layout):
    within("0::/", {"memory.max": 16 * GB})
    X, Y = layout(([1.0], ([0], [5])), shape=(100, 300_000_000)), np.arange(100.0)
    tracemalloc.start()
    try:
        with pytest.raises(xs.InputError, match="GB of memory"):
            job(X, Y)
        assert tracemalloc.get_traced_memory()[1] < 0.02 * GB
    finally:
        tracemalloc.stop()


def test_blas_is_held_to_one_thread_whichever_thread_comes_first_or_leaves_last():
    script = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_info
from xysieve.core.threads import single_blas_thread

def threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}

other, first, second = ThreadPoolExecutor(1), single_blas_thread(), single_blas_thread()
with single_blas_thread():
    assert threads() == {1}
free = threads()
other.submit(first.__enter__).result()
assert other.submit(threads).result() == {1}
second.__enter__()
other.submit(first.__exit__, None, None, None).result()
assert threads() == {1}
second.__exit__(None, None, None)
assert threads() == free
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
