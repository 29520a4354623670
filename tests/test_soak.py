"""A small run of benchmarks/soak: failing calls and killed processes on one history."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from repos import git_on_path  # noqa: F401

SOAK = Path(__file__).parents[1] / "benchmarks" / "soak" / "run.py"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets it adopt orphans")
@pytest.mark.usefixtures("git_on_path")
def test_nothing_is_lost_repeated_or_left_under_faults():
    sizes = ["--panels=40", "--at-once=20", "--processes=2", "--kills=4", "--timeout=3"]
    done = subprocess.run([sys.executable, SOAK, *sizes], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout)
    assert figures["kills"] and figures["runs_resumed"] and figures["checks_run"]["direct"]
    assert figures["statuses"].keys() >= {"complete", "degraded"}
    assert figures["panels_overdue"] < 20
