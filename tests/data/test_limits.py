"""Input past the memory is refused at once, in a process whose memory is capped."""

import subprocess
import sys
from pathlib import Path

import pytest

from bootjack.data import limits

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30,) * 2)
import numpy as np, bootjack as bj

def data(levels, n=500_000):
    return {"y": np.arange(n) % 7, "g": np.arange(n) % levels, "h": np.resize(["a", "b", "c"], n)}

for ask in [
    lambda: bj.Box(range(10**10)),
    lambda: bj.Box(range(10**30)),
    lambda: bj.Box(iter(range(10**10))),
    lambda: bj.Box([0, 1]).sample(10**5, runs=10**5),
    lambda: bj.Box({0: 10**6}).sample(10**5, runs=10**5, replace=False),
    lambda: bj.Schedule(x=bj.dist.normal()).sample(10**10),
    lambda: bj.linear("y ~ C(g) + h", data(200)),  # under half of the cap, but over what is left
    lambda: bj.linear("y ~ C(g) + h", data(5, 50_000)).terms,
]:
    try:
        print(len(ask()))
    except bj.BootjackError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_what_will_not_fit_under_a_cap_is_refused(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread reserves addresses
    lines = subprocess.check_output([sys.executable, "-c", CAPPED], text=True).splitlines()
    expected = ["distinct tickets"] * 3 + ["10,000,000,000 draws"] * 3 + ["memory cap", "7"]
    for line, words in zip(lines, expected, strict=True):
        assert words in line


def test_the_limit_of_a_nested_control_group_is_looked_for(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/slurm/job_1/step_0\n3:cpu:/other\n")
    found = {
        file.relative_to(tmp_path / "sys/fs/cgroup") for file in limits._cgroup_files(tmp_path)
    }
    assert {Path("slurm/job_1/memory.max"), Path("memory.max")} <= found
    assert Path("other/memory.max") not in found
