"""Racing two jobs in one run: warm, on one thread, turn and turn about."""

import os
import platform
import shutil
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
COMMAND = [sys.executable, "-m", "xysieve"]
SHAPES = {"S": (200, 2000, 20), "M": (500, 50_000, 20), "T": (5000, 2000, 10)}


@dataclass(frozen=True)
class Timing:
    """The best time of a job, its peak memory in bytes if known, and its answer."""

    seconds: float
    peak: float | None = None
    answer: object = None

    def scaled(self, factor):
        """For a slow peer that ran on part of the predictors."""
        return Timing(self.seconds * factor, self.peak, self.answer)


def race(*jobs, seconds=2.0, memory=True):
    """Time functions of no arguments. Each runs once to warm up, then in turns for a while.

    The first run also gives the peak of what Python, NumPy and numba allocate. A job that takes
    over ten seconds is not timed again.
    """
    with threadpool_limits(1):
        firsts = [_first_run(job, memory) for job in jobs]
        times = [[first.seconds] if first.seconds > 10 else [] for first in firsts]
        started = time.perf_counter()
        while not all(times) or time.perf_counter() - started < seconds:
            for job, first, taken in zip(jobs, firsts, times, strict=True):
                if first.seconds <= 10:
                    taken.append(_timed(job)[0])
    return [
        Timing(min(t), first.peak, first.answer) for t, first in zip(times, firsts, strict=True)
    ]


def _timed(job):
    started = time.perf_counter()
    answer = job()
    return time.perf_counter() - started, answer


def _first_run(job, memory):
    seconds, answer = _timed(job)
    if not memory or seconds > 10:
        return Timing(seconds, None, answer)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Timing(seconds, peak, answer)


def run_process(*command, one_thread=True):
    """A whole process: its time, its peak resident memory, and its standard output."""
    # A small parent starts it, because a child's peak counts the memory of its parent.
    launcher = (
        "import resource, subprocess, sys, time; t = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - t, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, *map(str, command)],
        env=os.environ | (ONE_THREAD if one_thread else {}),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    output, _, last = done.stdout.rstrip("\n").rpartition("\n")
    seconds, peak = map(float, last.split())
    return Timing(seconds, peak * (1 if sys.platform == "darwin" else 1024), output)


def best_of(times, *command, one_thread=True):
    runs = (run_process(*command, one_thread=one_thread) for _ in range(times))
    return min(runs, key=lambda timing: timing.seconds)


def optional(module):
    """A peer's module, or None if it is not installed."""
    try:
        return import_module(module)
    except ImportError:
        return None


def has_r_package(name):
    if not shutil.which("Rscript"):
        return False
    return (
        subprocess.run(["Rscript", "-e", f"library({name})"], capture_output=True).returncode == 0
    )


def heading(title):
    print(f"\n### {title}\n")
    print("| Job | Against | Ours | Theirs | Ratio | Peak MB, ours / theirs |")
    print("|---|---|---|---|---|---|")


def report(job, against, ours, theirs, agree=True):
    """One row: how many times faster ours is. A peer that is None is shown as skipped."""
    if theirs is None:
        print(f"| {job} | {against} | | skipped: not installed | | |", flush=True)
        return
    if not agree:
        raise AssertionError(f"{job}: the answers of xysieve and {against} differ")
    ratio = theirs.seconds / ours.seconds
    peaks = " / ".join("–" if x.peak is None else f"{x.peak / 1e6:,.0f}" for x in (ours, theirs))
    times = " | ".join(duration(x.seconds) for x in (ours, theirs))
    shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    print(f"| {job} | {against} | {times} | {shown}× | {peaks} |", flush=True)


def duration(seconds):
    return (
        f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{int(seconds < 100)}f} s"
    )


def machine():
    """The hardware and the libraries, in a sentence."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "pandas")
    )
    processor = models[0] if models else platform.machine()
    return (
        f"{os.cpu_count()} cores of {processor}; Python {platform.python_version()}, {libraries}."
    )
