import os

import pytest

from properties.isolation import cores

pytestmark = pytest.mark.any_langgraph

V1 = "3:cpuset:/\n2:cpu,cpuacct:/docker/a"


def v1(quota):
    return {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "300000 100000"}, 3),
        (V1, v1("200000"), 2),
        (V1, v1("-1"), 8),
        (None, {}, 8),
    ],
)
def test_a_quota_limits_the_cores(memberships, files, expected, monkeypatch, tmp_path):
    for name, text in {**files, **({"own": memberships} if memberships else {})}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "own")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert cores.available_cores() == expected


def test_a_system_that_does_not_tell_its_load_is_not_overloaded(monkeypatch):
    def counters_are_off():
        raise RuntimeError("Performance counters may be disabled.")

    monkeypatch.setattr(cores.psutil, "getloadavg", counters_are_off)
    assert not cores.is_overloaded()
