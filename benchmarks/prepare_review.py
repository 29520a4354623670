"""Measure reading, splitting and searching a change in a repository of 20,000 files.

Run `python benchmarks/prepare_review.py`. Each size is measured in a fresh process, and its
CPU time includes starting Python and running git.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = 20_000
LINES_A_FILE = 50
CHANGED_LINES = (500, 5_000, 50_000)


def write(root: Path, number: int, step: int) -> None:
    path = root / f"package_{number // 100}" / f"module_{number}.py"
    path.parent.mkdir(exist_ok=True)
    # The digest looks enough like a secret that every file goes through the scanner.
    lines = [f"total_{n} = add(total_{n - 1}, {number + step})\n" for n in range(LINES_A_FILE)]
    path.write_text(f'DIGEST = "9f86d081884c7d659a2f"\n{"".join(lines)}')


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(root: Path) -> None:
    from advpanel.material.library import Library
    from advpanel.material.parts import split
    from advpanel.material.targets import read_target
    from advpanel.options import Target

    change = read_target(Target(folder=root))
    parts = split(change, 150_000)
    prepared = cpu_seconds()
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    Library({}, change).search("in no file")
    print(
        f"{len(change.files) * LINES_A_FILE:>6} lines, {len(parts):>2} parts: {prepared:.2f} s,"
        f" {kilobytes // 1024} MB; a search of every file: {cpu_seconds() - prepared:.2f} s"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for number in range(FILES):
            write(root, number, 0)
        git = ["git", "-c", "user.name=B", "-c", "user.email=b@example.invalid", "-c", "gc.auto=0"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *command], cwd=root, check=True)
        for lines in CHANGED_LINES:
            for number in range(lines // LINES_A_FILE):
                write(root, number, 1)
            subprocess.run([sys.executable, __file__, scratch], check=True)


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
