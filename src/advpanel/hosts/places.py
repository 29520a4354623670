"""Where each host keeps its skills and servers, and how it wants ours described."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from advpanel.hosts.launch import Launch
from advpanel.seats.agents.agent import folder_from, parse_settings, read_text, table

Json = dict[str, Any]

NAME = "advpanel"

# What Gemini CLI holds back from a server unless it is declared.
_WITHHELD = re.compile(r"KEY|TOKEN|CREDENTIAL|CERT|PROXY|GOOGLE_CLOUD_PROJECT", re.IGNORECASE)


@dataclass(frozen=True)
class Host:
    title: str
    skills: Path
    settings: Path
    servers_key: str | None  # None where the whole file is our entry
    # The fields to set, given those that the entry has now.
    entry: Callable[[Launch, Json], Json]


def _claude() -> Host:
    def entry(launch: Launch, _: Json) -> Json:
        return {"type": "stdio"} | _command(launch)

    skills = folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude") / "skills"
    settings = folder_from("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    return Host("Claude Code", skills, settings, "mcpServers", entry)


def _codex() -> Host:
    def entry(launch: Launch, now: Json) -> Json:
        own = now["env_vars"] if isinstance(now.get("env_vars"), list) else []
        missing = [name for name in launch.variables if name not in own]
        return _command(launch) | {"env_vars": own + missing}

    home = folder_from("CODEX_HOME", Path.home() / ".codex")
    return Host("Codex", home / "skills", home / "config.toml", "mcp_servers", entry)


def _gemini() -> Host:
    """An extension: in settings.json, `gemini mcp add` would save each ${KEY} as its value."""

    def entry(launch: Launch, _: Json) -> Json:
        names = dict.fromkeys([*launch.keys, *filter(_WITHHELD.search, launch.variables)])
        server = _command(launch) | {"env": {name: f"${{{name}:-}}" for name in names}}
        declared = [{"name": name, "envVar": name, "sensitive": True} for name in names]
        about = {"name": NAME, "version": version("advpanel")}
        return about | {"mcpServers": {NAME: server}, "settings": declared}

    home = folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"
    manifest = home / "extensions" / NAME / "gemini-extension.json"
    return Host("Gemini CLI", home / "skills", manifest, None, entry)


def _opencode() -> Host:
    def entry(launch: Launch, _: Json) -> Json:
        return {"type": "local", "command": launch.argv}

    home = folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
    # OpenCode reads both of these. Prefer the one that has our entry, then one that exists.
    files = [home / "opencode.json", home / "opencode.jsonc"]
    settings = max(
        files,
        key=lambda file: (NAME in table(parse_settings(read_text(file)), "mcp"), file.exists()),
    )
    return Host("OpenCode", home / "skills", settings, "mcp", entry)


def _command(launch: Launch) -> Json:
    return {"command": launch.argv[0], "args": launch.argv[1:]}


HOSTS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}
