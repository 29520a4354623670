"""What a check sees of this machine: the interpreter, the system's tools and a few variables."""

import os
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()

# Not all of /usr or /etc: projects live in /usr/src, and secrets in /etc and /usr/local/etc.
SYSTEM = (
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/etc/alternatives",
    "/etc/ld.so.cache",
)


def readable_paths() -> list[str]:
    # Not the interpreter's whole prefix, which can be the home folder or hold other environments.
    libraries = [Path(sys.base_prefix, name) for name in ("lib", sys.platlibdir)]
    paths = [*map(Path, SYSTEM), *(path.resolve() for path in libraries), PYTHON]
    return [str(path) for path in dict.fromkeys(paths) if path.exists()]


def hidden_paths() -> list[str]:
    """The folders inside the readable ones that belong to the user rather than the system."""
    private = [*site.getsitepackages([sys.base_prefix]), site.getusersitepackages()]
    private.append(os.path.expanduser("~"))  # noqa: PTH111 (pathlib raises for a user with no home)
    if sys.prefix != sys.base_prefix:
        private.append(sys.prefix)
    folders = {Path(path).resolve() for path in private}
    readable = {Path(path).resolve() for path in readable_paths()}
    return sorted(str(f) for f in folders if f.is_dir() and readable.intersection(f.parents))


def follow_links(paths: Sequence[Path]) -> tuple[list[str], dict[str, str]]:
    """Where these paths lead, and each link on the way that a check would not otherwise see."""
    existing = list(filter(os.path.exists, paths))
    real = sorted({str(path.resolve()) for path in existing})
    shown = [*real, *readable_paths()]
    met = {link for path in existing for link in _links_on(path)}
    return real, {str(link): str(link.readlink()) for link in met if not is_within(link, shown)}


def _links_on(path: Path) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links_on(link.parent / link.readlink())


def is_within(path: str | Path, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def link_interpreter(folder: Path) -> None:
    """Make `folder` an empty virtual environment, so that only the standard library imports."""
    (folder / "bin").mkdir(parents=True)
    for name in ("python", "python3"):
        (folder / "bin" / name).symlink_to(PYTHON)
    settings = f"home = {PYTHON.parent}\ninclude-system-site-packages = false\n"
    (folder / "pyvenv.cfg").write_bytes(os.fsencode(settings))


def variables(interpreter: Path, temporary: Path) -> dict[str, str]:
    return {
        "PATH": f"{interpreter / 'bin'}:/usr/bin:/bin",
        "HOME": str(temporary),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONUTF8": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        # What a check printed before it was stopped is still reported.
        "PYTHONUNBUFFERED": "1",
        # Otherwise each thread reserves 64 MB of the address space that a process may have.
        "MALLOC_ARENA_MAX": "1",
    }
