"""The limits that a container or a job scheduler has set through Linux's control groups.

A group is also bound by all groups above it. psutil knows of none, and Dask and joblib look only
at the top one, whereas Slurm and systemd put their limits on nested groups.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path, PurePosixPath

MEMBERSHIP, HIERARCHIES = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_quota() -> float:
    """In bytes; infinite if there is none."""
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min((limit for (limit,) in limits), default=inf)


def cpu_quota() -> float:
    """In cores; infinite if there is none."""
    limits = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((time / period for time, period in limits if time > 0), default=inf)


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """What these files hold in each group that binds us. No limit is written "max" or -1."""
    for group in _groups(controller):
        with suppress(OSError, ValueError):
            yield [int(word) for file in files for word in (group / file).read_text().split()]


def _groups(controller: str) -> Iterator[Path]:
    """Our group and those above it. Version 1 has a tree for each controller, and 2 one for all."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controller in controllers.split(","):
                ours = PurePosixPath(name.lstrip("/"))
                yield from (HIERARCHIES / controller / group for group in (ours, *ours.parents))
