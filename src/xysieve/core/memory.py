"""Refusing, before it starts, a job that cannot fit in memory."""

import sys
from functools import cache

import psutil

from xysieve.core.cgroups import memory_quota
from xysieve.core.errors import InputError

BYTES_PER_PREDICTOR = 160  # scores, p-values, ranking and the table made of them


def memory_limit() -> int:
    """The bytes that a job may use: the least that machine, container and ``ulimit`` allow."""
    return min([_share_of_machine(), *_left_by_ulimit()])


@cache
def _share_of_machine() -> int:
    return int(min(psutil.virtual_memory().total, memory_quota()))


def _left_by_ulimit() -> list[int]:
    """``ulimit -v`` and ``-d`` count reserved addresses, of which the libraries take many."""
    if sys.platform != "linux":
        return []
    import resource

    limits = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}
    return [
        max(limit - getattr(psutil.Process().memory_info(), taken), 0)
        for taken, which in limits.items()
        if (limit := resource.getrlimit(which)[0]) != resource.RLIM_INFINITY
    ]


def require_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job that needs more bytes than there are, and say what would work."""
    if needed > 2**20 and needed > (limit := memory_limit()):  # a small job is not worth asking
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and this process may use "
            f"{limit / 1e9:,.1f} GB: {advice}"
        )
