"""Installing and uninstalling. Each returns what it changed, a line at a time."""

import shlex
from importlib.resources import files
from pathlib import Path

from advpanel.errors import UsageError
from advpanel.hosts.files import TextFile
from advpanel.hosts.launch import Launch
from advpanel.hosts.places import HOSTS, NAME, Host
from advpanel.hosts.servers import read_entry

_SKILL = "adversarial-panel/SKILL.md"
_OUR_MARK = "installed-by: advpanel"


def install(name: str, max_cost: float | None = None, config: Path | None = None) -> list[str]:
    host = HOSTS[name]()
    server, skill = read_entry(host), TextFile.read(host.skills / _SKILL)
    if skill.text and _OUR_MARK not in skill.text:
        raise UsageError(
            f"{skill.path} is another skill of the same name. Move it away, and install again. "
            "Nothing was changed."
        )
    launch, changes = Launch.of_this_installation(max_cost, config), []
    if server.set(host.entry(launch, server.entry or {})):
        verb = "Added" if server.entry is None else "Updated"
        changes += [f"{verb} the {NAME} server in {host.settings}:", f"  {shlex.join(launch.argv)}"]
        changes.append(f"  It reads these from the host's environment: {', '.join(launch.keys)}")
    packaged = files("advpanel.hosts").joinpath(f"skills/{_SKILL}").read_text(encoding="utf-8")
    if skill.text != packaged:
        skill.write(packaged)
        changes.append(f"{'Updated' if skill.text else 'Added'} the skill at {skill.path}")
    return _told(host, changes, "is set up already")


def uninstall(name: str) -> list[str]:
    host = HOSTS[name]()
    skill, changes = TextFile.read(host.skills / _SKILL), []
    if read_entry(host).remove():
        changes.append(f"Removed the {NAME} server from {host.settings}")
    if _OUR_MARK in skill.text:
        skill.remove()
        changes.append(f"Removed the skill at {skill.path}")
    return _told(host, changes, f"has no {NAME} server or skill")


def _told(host: Host, changes: list[str], otherwise: str) -> list[str]:
    if not changes:
        return [f"{host.title} {otherwise}. Nothing was changed."]
    return [*changes, f"Restart {host.title} for this to take effect."]
