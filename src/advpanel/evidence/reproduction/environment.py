"""What a project needs to run: its packages and its toolchain. None of it is executed here."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

VIRTUAL_ENVIRONMENTS = (".venv", "venv")
MODULES = "node_modules"

# Each tool, with what it needs from the folder above its `bin`.
_TOOLS = {
    "node": ("lib",),
    "npm": ("bin", "lib", MODULES, "package.json"),
    "npx": ("bin", "lib", MODULES, "package.json"),
    "go": ("pkg", "src", "lib", "go.env", "VERSION"),
    "java": ("lib", "conf"),
    "javac": ("lib", "conf"),
    "ruby": ("lib",),
    "perl": ("lib",),
    "php": ("lib",),
    "bun": (),
    "deno": (),
}
_VARIABLES = {
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "OPENSSL_CONF": os.devnull,
    "PYTEST_ADDOPTS": "-p no:cacheprovider",
    "NO_COLOR": "1",
}


class Environment:
    """Links the environment of the project at `root` into `copy`, and its tools into `tools`."""

    def __init__(self, root: Path | None, copy: Path, tools: Path, paths: list[str]) -> None:
        self.readable: list[Path] = [tools]
        self.programs = [tools]
        self.variables = dict(_VARIABLES)
        self.venv: str | None = None  # its name in the project
        self.python: str | None = None  # the version, if it is not advpanel's own interpreter
        self._root, self._copy = root, copy
        self._editable: list[str] = []
        self._paths = set(paths)
        tools.mkdir()
        for name, parts in _TOOLS.items():
            if program := self._which(name):
                (tools / name).symlink_to(program.resolve())
                self._add_program(program.resolve(), parts)
        self._add_python()
        if root:
            self._add_packages(root)

    def import_roots(self, path: str) -> list[str]:
        """The folders of the project that Python imports from, ahead of anything installed."""
        roots = [".", *self._editable]
        if (self._copy / "src").is_dir() and "src/__init__.py" not in self._paths:
            roots.append("src")
        folder = PurePosixPath(path).parent
        while folder.name and f"{folder}/__init__.py" in self._paths:
            folder = folder.parent
        neighbours = {file.stem for file in (self._copy / folder).glob("*.py")}
        if path.endswith(".py") and neighbours.isdisjoint(sys.stdlib_module_names):
            roots.append(str(folder))
        return [root for root in dict.fromkeys(roots) if ":" not in root]

    def _which(self, name: str) -> Path | None:
        folders = [Path(folder) for folder in os.get_exec_path() if Path(folder).is_absolute()]
        outside = [str(f) for f in folders if not (self._root and f.is_relative_to(self._root))]
        found = shutil.which(name, path=os.pathsep.join(outside))
        return Path(found) if found else None

    def _add_program(self, program: Path, parts: tuple[str, ...]) -> None:
        self.readable.append(program)
        prefix = program.resolve().parent.parent
        home = Path(os.path.expanduser("~")).resolve()  # noqa: PTH111 (pathlib can raise)
        # A folder that many programs share holds the user's files too.
        shared = (home / ".local", self._root or home, Path("/usr/local"))
        if program.resolve().parent.name == "bin" and not any(
            folder.is_relative_to(prefix) for folder in shared
        ):
            self.readable += [prefix / part for part in parts]

    def _add_python(self) -> None:
        for name in VIRTUAL_ENVIRONMENTS if self._root else ():
            venv = Path(self._root or "", name)
            if self._add_interpreter(venv / "bin" / "python", needs_venv=True):
                self.venv = name
                (self._copy / name).symlink_to(venv)
                return
        if program := self._which("python3"):
            self._add_interpreter(program, needs_venv=False)

    def _add_interpreter(self, program: Path, needs_venv: bool) -> bool:
        """A repository can point these paths anywhere, so each must look like what it claims."""
        venv = program.parent.parent
        settings = _read(venv / "pyvenv.cfg")
        if not os.path.exists(program) or (needs_venv and not settings):  # noqa: PTH110 (loops)
            return False
        real = program.resolve()
        home = re.search(r"^home *= *(/.*)$", settings, re.MULTILINE)
        prefixes = [real.parent.parent, *([Path(home[1]).parent] if home else [])]
        libraries = [os_py for p in prefixes for os_py in sorted(p.glob("lib*/py*3*/os.py"))]
        if not (libraries and re.fullmatch(r"(python|pypy)[\d.]*t?", real.name)):
            return False
        self.readable += [program, *(file.parent for file in libraries)]
        shared = [file for p in set(prefixes) - {Path("/usr")} for file in p.glob("lib*/*.so*")]
        self.readable += [f for f in shared if f.is_file() and ".so" in f.resolve().suffixes]
        self.python = real.name
        if settings:
            self.readable += [venv / part for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
            self.readable = [p for p in self.readable if p.parent != venv or _stays_in(p, venv)]
            self.programs.insert(0, program.parent)
            self._editable = list(self._editable_roots(venv))
        else:
            for name in ("python", "python3"):
                (self.programs[-1] / name).symlink_to(real)
        return True

    def _editable_roots(self, venv: Path) -> Iterator[str]:
        """An editable install names the real tree, so the copy's twin has to come first."""
        for packages in venv.glob("lib/*/site-packages") if self._root else ():
            named = [line for file in packages.glob("*.pth") for line in _read(file).splitlines()]
            for finder in packages.glob("__editable__*finder.py"):
                mapped = re.findall(r"'\w+': '(/[^']*)'", _read(finder))
                named += [str(Path(package).parent) for package in mapped]
            for folder in (Path(os.path.realpath(n)) for n in named if n.startswith("/")):
                if self._root and folder.is_relative_to(self._root):
                    yield str(folder.relative_to(self._root))

    def _add_packages(self, root: Path) -> None:
        manifests = [Path(path) for path in self._paths if path.endswith("package.json")]
        for folder in {Path(), *(path.parent for path in manifests if MODULES not in path.parts)}:
            modules = root / folder / MODULES
            if modules.is_dir() and modules.resolve().name == MODULES:
                self.readable.append(modules)
                self.programs.append(self._copy / folder / MODULES / ".bin")
                self._link_modules(root, modules, self._copy / folder / MODULES)
        if "go.mod" in self._paths:
            gopath = os.environ.get("GOPATH", "").partition(":")[0] or "~/go"
            cache = os.path.expanduser(os.environ.get("GOMODCACHE") or f"{gopath}/pkg/mod")  # noqa: PTH111
            if Path(cache).is_dir():
                self.readable.append(Path(cache))
                self.variables["GOMODCACHE"] = cache

    def _link_modules(self, root: Path, modules: Path, twin: Path) -> None:
        """One link for each package, so that those of the workspace can lead into the copy."""
        twin.mkdir(parents=True)
        for package in modules.iterdir():
            real = Path(os.path.realpath(package))
            if package.name.startswith("@") and package.is_dir() and not package.is_symlink():
                self._link_modules(root, package, twin / package.name)
            elif real.is_relative_to(root) and MODULES not in real.relative_to(root).parts:
                (twin / package.name).symlink_to(self._copy / real.relative_to(root))
            else:
                (twin / package.name).symlink_to(package)


def _stays_in(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace") if path.is_file() else ""
    except OSError:
        return ""
