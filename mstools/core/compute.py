"""What a command may compute on."""

import os
import sys

from mstools.core.quotas import cpu_quotas, memory_limits
from mstools.core.record import record


@record
class Compute:
    """For a network. The classical models have no use for it."""

    device: str = "auto"
    precision: str | None = None  # as it was trained
    threads: int | None = None  # all usable cores
    guest: bool = False  # in a user's own Python process, whose settings are left alone


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min([cores, *cpu_quotas()])


def memory_bytes() -> int | None:
    """Return the memory that this process may use, where the system tells it."""
    if not hasattr(os, "sysconf"):
        return None
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *memory_limits()])
