"""Control groups limit the cores and the memory that a command counts on."""

import os

import pytest

from mstools.core import compute, quotas

SERVICE = "system.slice/a:b.service"
VERSION1 = f"4:memory:/{SERVICE}\n3:cpuset:/\n2:cpu,cpuacct:/{SERVICE}\n0::/{SERVICE}\n"


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("membership", "files", "cores", "memory"),
    [
        (f"0::/{SERVICE}\n", {f"{SERVICE}/cpu.max": "250000 100000"}, 3, None),
        (f"0::/{SERVICE}\n", {f"{SERVICE}/cpu.max": "20000 100000"}, 1, None),
        (
            f"0::/{SERVICE}\n",
            {
                f"{SERVICE}/cpu.max": "max 100000",
                f"{SERVICE}/memory.max": "max",
                "system.slice/cpu.max": "200000 100000",
                "system.slice/memory.max": 4096,
            },
            2,
            4096,
        ),
        ("0::/\n", {"cpu.max": "9900000 100000", "memory.max": 8192}, 16, 8192),
        (VERSION1, quota(f"cpu/{SERVICE}", 400_000) | quota("cpu", -1), 4, None),
        (VERSION1, {f"memory/{SERVICE}/memory.limit_in_bytes": 2**63 - 4096}, 16, None),
        # A container sees its own group at the root.
        (VERSION1, quota("cpu", 100_000) | {"memory/memory.limit_in_bytes": 4096}, 1, 4096),
        (None, {}, 16, None),
    ],
)
def test_limits(tmp_path, monkeypatch, membership, files, cores, memory):
    for name, content in (files | ({"own": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}".strip() + "\n")
    monkeypatch.setattr(quotas, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(quotas, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert (compute.usable_cores(), compute.memory_bytes()) == (cores, memory or physical)


def test_a_network_has_a_thread_for_each_core_of_the_quota(monkeypatch):
    import torch

    from mstools.models.networks.devices import device_of

    asked = []
    monkeypatch.setattr(torch, "set_num_threads", asked.append)
    monkeypatch.setattr(compute, "cpu_quotas", lambda: [1])
    device_of(compute.Compute("cpu"))
    assert asked == [1]
