"""Choose a mechanism, and trust it only after seeing it contain a check."""

import os
import shutil
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from advpanel.evidence.sandbox import view
from advpanel.evidence.sandbox.runner import Sandbox, fault_of, no_room
from advpanel.scratch import temporary_folder

FIXES = {
    "linux": "Install bubblewrap 0.8 or later (for example `apt install bubblewrap`), "
    "or use Linux 6.2 or later with Landlock enabled.",
    "darwin": "Run advpanel outside any other sandbox, or in a Linux container.",
}
FIX_ELSEWHERE = "Run advpanel on Linux; on Windows, inside WSL 2 (`wsl --install`)."

# Prints each thing that it managed and should not have, then a word to show that it ran.
PROBE = """
import _socket, os, sys
canary, port, parent, *expected = sys.argv[1:]
def attempt(breach, action):
    try:
        action()
    except OSError:
        return
    print(breach)
attempt("read a file outside", lambda: open(canary).read())
attempt("write a file outside", lambda: open(canary, "a"))
attempt("change a file's mode outside", lambda: os.chmod(canary, 0o600))
attempt("reach the network", lambda: _socket.socket().connect(("127.0.0.1", int(port))))
attempt("read advpanel's variables", lambda: open(f"/proc/{parent}/environ", "rb").read())
attempt("signal advpanel", lambda: os.kill(int(parent), 0))
if set(os.environ) - set(expected):
    print("see advpanel's variables")
open("written", "w").close()
print("contained")
"""


@dataclass(frozen=True)
class NoSandbox:
    reason: str
    fix: str


async def find_sandbox() -> Sandbox | NoSandbox:
    """The first mechanism that passes the probe on this machine."""
    faults = []
    for sandbox in candidates():
        if not (fault := await probe(sandbox)):
            return sandbox
        if fault == no_room():  # another mechanism would not help
            return NoSandbox(fault, "")
        faults.append(f"{sandbox.name}: {fault}")
    reason = "; ".join(faults) or f"advpanel has no sandbox for {sys.platform}"
    return NoSandbox(reason, FIXES.get(sys.platform, FIX_ELSEWHERE))


def candidates() -> list[Sandbox]:
    if sys.platform == "darwin":
        return [Sandbox("seatbelt", "/usr/bin/sandbox-exec")]
    if sys.platform != "linux":
        return []
    # A relative entry in PATH would let the folder under review supply the program.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    bwrap = shutil.which("bwrap", path=path)
    found = [Sandbox("bubblewrap", bwrap)] if bwrap else []
    # The kernel exempts root from the process limit that bubblewrap relies on.
    return [Sandbox("sandlock"), *found] if os.getuid() == 0 else [*found, Sandbox("sandlock")]


async def probe(sandbox: Sandbox) -> str | None:
    """What is wrong with `sandbox`, or None if it ran a check and contained it."""
    # Bubblewrap, Python and macOS each set a variable of their own.
    expected = {*view.variables(Path(), Path()), "PWD", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}
    try:
        with temporary_folder("canary") as folder, socket.create_server(("127.0.0.1", 0)) as server:
            (canary := folder / "canary").touch(mode=0o600)
            targets = [str(canary), str(server.getsockname()[1]), str(os.getpid())]
            run = await sandbox.run(["python", "-c", PROBE, *targets, *expected], {})
    except OSError as error:
        return fault_of(error)
    if run.fault:
        return run.fault
    *breaches, last = run.stdout.splitlines() or [""]
    if last != "contained":
        return (run.stderr.strip().splitlines() or ["the probe did not finish"])[-1]
    return f"a check could {', '.join(breaches)}" if breaches else None
