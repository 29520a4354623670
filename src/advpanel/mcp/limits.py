"""What a caller may choose. It is a model, and hostile text may be steering it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from advpanel.config import Config
from advpanel.errors import UsageError
from advpanel.material.git import find_repository
from advpanel.mcp.tools import PanelArguments
from advpanel.options import Options

# Each of these reaches only a login, a key or a server that the user has set up.
_OPEN_BACKENDS = (
    "claude", "codex", "gemini", "anthropic", "openai", "google", "openrouter", "ollama",
)  # fmt: skip
_ADVICE = (
    "Set folder to the absolute path of the project's Git work tree, "
    "or pass the text itself to ask, as context."
)


def narrowed(users: Options, call: PanelArguments, config: Config) -> Options:
    """The user's options, with the caller's choices where they stay within them."""
    if call.max_cost is not None and call.max_cost > users.max_cost:
        raise UsageError(
            f"max_cost cannot pass the user's limit of {users.max_cost:g} USD. "
            "Only the user can raise it, with the server's --max-cost."
        )
    own = [*users.seats, *config.seats, *config.panels]
    return replace(
        users,
        seats=[_allowed(seat.strip(), own) for seat in call.seats] or users.seats,
        context=call.context,
        quick=call.quick or users.quick,
        thorough=call.thorough or users.thorough,
        max_cost=users.max_cost if call.max_cost is None else call.max_cost,
    )


def _allowed(seat: str, own: Sequence[str]) -> str:
    is_open = re.split(r"[:+]", seat)[0] in _OPEN_BACKENDS and "://" not in seat
    if is_open or seat == "local" or seat in own or re.sub(r"\+[a-z]+$", "", seat) in _names(own):
        return seat
    choices = ", ".join([*_names(own), *(f"{kind}[:MODEL]" for kind in _OPEN_BACKENDS), "local"])
    raise UsageError(
        f"{seat[:60]!r} is not a seat that a tool call can name. Use one of: {choices}. "
        "Only the user can add another, in the advpanel config."
    )


def _names(seats: Sequence[str]) -> list[str]:
    """Those that are a bare name, and so hold no command or address."""
    return [seat for seat in seats if ":" not in seat]


@dataclass(frozen=True)
class Workspace:
    folder: Path  # where relative paths start
    root: Path  # no path leads outside it

    @classmethod
    def at(cls, named: str, started_in: Path) -> Self:
        """A Git work tree, or else the folder that the host started the server in."""
        folder = _resolved(started_in, named)
        if not os.path.isdir(folder):  # noqa: PTH112
            raise UsageError(f"{folder} is not a folder.")
        repository = find_repository(folder)
        for root in (repository.root if repository else started_in, started_in):
            if folder.is_relative_to(root) and not _holds_home(root):
                return cls(folder, root)
        raise UsageError(f"{folder} is not a project. {_ADVICE}")

    def to_review(self) -> Path:
        """A review reads the repository around its folder, which may track the whole home."""
        repository = find_repository(self.folder)
        if repository and repository.root != self.root:
            raise UsageError(
                f"The repository around {self.folder} holds the home folder. {_ADVICE}"
            )
        return self.folder

    def path(self, name: str) -> Path:
        if "://" in name:
            raise UsageError("A tool call cannot fetch a URL. Pass the text itself as context.")
        path = _resolved(self.folder, name)
        if not path.is_relative_to(self.root):
            raise UsageError(f"{name} is outside the project, {self.root}. {_ADVICE}")
        return path


def _resolved(folder: Path, name: str) -> Path:
    if "\0" in name:
        raise UsageError("A path cannot hold a null character.")
    # Unlike pathlib, os.path raises nothing for a loop of links, a long name or an unknown ~user.
    return Path(os.path.realpath(folder / os.path.expanduser(name)))  # noqa: PTH111


def _holds_home(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)
