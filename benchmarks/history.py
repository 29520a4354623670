"""How long `runs` and `show` take with 10,000 stored runs.

python benchmarks/history.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from table import table

from advpanel.journal import Journal

RUNS = 10_000
COMMANDS = (["runs"], ["runs", "absent"], ["show", "last"], ["show", "last", "--format", "html"])


def fill():
    with table() as panel:
        result = panel.ask(question="What is 6 times 7? " + "Some background. " * 50)
    journal = Journal()
    for number in range(RUNS):
        run = f"{number:08x}"
        journal.begin(run, result.question, result.usage, listed=True)
        journal.finish(result.model_copy(update={"id": run}))
    journal.close()


def seconds(arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "advpanel", *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ADVPANEL_HOME"] = home
        fill()
        for arguments in COMMANDS:
            median = statistics.median(seconds(arguments) for _ in range(5))
            print(f"{median:.2f} s  advpanel {' '.join(arguments)}")
