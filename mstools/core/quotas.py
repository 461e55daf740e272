"""The limits of Linux's control groups, as systemd, SLURM and containers set them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cpu_quotas() -> Iterator[int]:
    """Yield each quota in cores, rounded up."""
    files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
    return (math.ceil(quota / period) for quota, period in _limits("cpu", files, ["cpu.max"]))


def memory_limits() -> Iterator[int]:
    return (size for (size,) in _limits("memory", ["memory.limit_in_bytes"], ["memory.max"]))


def _limits(controller: str, version1: list[str], version2: list[str]) -> Iterator[list[int]]:
    """Yield the numbers of this process's group and of each above it, for all of them bind."""
    lines = []
    with suppress(OSError):
        lines = _MEMBERSHIP.read_text("utf-8", "surrogateescape").splitlines()
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and controller not in controllers.split(","):
            continue
        root, names = (_GROUPS / controller, version1) if controllers else (_GROUPS, version2)
        own = Path(group.lstrip("/"))
        for folder in (root / each for each in (own, *own.parents)):
            # No limit is a missing file, "max" or -1.
            with suppress(OSError, ValueError):
                found = [int(n) for name in names for n in (folder / name).read_bytes().split()]
                if min(found) > 0:
                    yield found
