"""What differs from one agent CLI to the next."""

import contextlib
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from advpanel.jsonc import as_json
from advpanel.seats.agents.launch import Json, Output, json_object
from advpanel.seats.base import Failure, Reply, SeatSpec


@dataclass(frozen=True)
class Call:
    args: list[str]
    env: dict[str, str]
    stdin: str
    notes: tuple[str, ...] = ()


class Agent(ABC):
    package: ClassVar[str]  # on npm
    tested_version: ClassVar[str]
    how_to_log_in: ClassVar[str]
    status_args: ClassVar[tuple[str, ...]] = ()  # a command that exits 0 only when logged in

    def __init__(self, spec: SeatSpec) -> None:
        self.spec = spec

    @property
    def key(self) -> str | None:
        return os.environ.get(self.spec.key_env) if self.spec.key_env else None

    @abstractmethod
    def variables(self) -> list[str]:
        """The names in the user's environment that this CLI needs to find its login."""

    @abstractmethod
    def has_login(self) -> bool | None: ...

    @abstractmethod
    def login_is_metered(self) -> bool:
        """Whether the CLI's own login is billed by the token, as a stored API key is."""

    @abstractmethod
    def is_redirected(self) -> bool:
        """Whether the user's own settings point the CLI away from its vendor."""

    @abstractmethod
    def prepare(self, folder: Path, system_file: Path, text: str) -> Call:
        """Write what the call needs in or beside its working folder, and describe the call."""

    @abstractmethod
    def read(self, output: Output, folder: Path) -> Reply | Failure | None:
        """Interpret the CLI's report, if it made one. A cost in it is the CLI's own figure."""

    def objection(self) -> Failure | None:
        """A reason not to make the call at all."""
        return None

    def is_hopeless(self, line: bytes) -> bool:
        """Whether this line of output shows that waiting would only spend more."""
        return False

    def adapt(self, call: Call, output: Output) -> bool:
        """Learn from a launch that was rejected before any request. True asks for another."""
        return False

    def refresh_is_due(self) -> bool:
        """Whether the next call will spend a refresh token that works only once."""
        return False

    def tidy(self, folder: Path) -> None:  # noqa: B027
        """Rescue anything of the user's from the scratch folder, however the call ended."""


def option(flag: str, value: str | None) -> list[str]:
    return [flag, value] if value else []


def present(**values: str | None) -> dict[str, str]:
    return {name: value for name, value in values.items() if value}


def folder_from(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def read_text(path: Path) -> str:
    """A file of the CLI's own. Most are optional, so one that cannot be read is empty."""
    with contextlib.suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def parse_settings(text: str) -> Json:
    """Parse JSON that may have comments and trailing commas."""
    return json_object(as_json(text))


def table(settings: Json, *keys: str) -> Json:
    """The nested object at `keys`, or an empty one."""
    for key in keys:
        value = settings.get(key)
        settings = value if isinstance(value, dict) else {}
    return settings


def memory_notes(*files: Path) -> tuple[str, ...]:
    return tuple(f"your {file} reached this seat" for file in files if read_text(file).strip())
