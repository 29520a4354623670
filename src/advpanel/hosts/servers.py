"""Our server's entry in a host's settings."""

import json
from pathlib import Path

from advpanel import jsonc
from advpanel.errors import UsageError
from advpanel.hosts import toml
from advpanel.hosts.files import TextFile
from advpanel.hosts.places import NAME, Host, Json
from advpanel.seats.agents.agent import parse_settings


def read_entry(host: Host) -> "SharedFile | OwnFile":
    key = host.servers_key
    return SharedFile(host.settings, key) if key else OwnFile(host.settings)


class OwnFile:
    def __init__(self, path: Path) -> None:
        self._file = TextFile.read(path)
        self.entry = parse_settings(self._file.text) if self._file.text else None

    def set(self, fields: Json) -> bool:
        if fields != self.entry:
            self._file.write(json.dumps(fields, indent=2, ensure_ascii=False) + "\n")
        return fields != self.entry

    def remove(self) -> bool:
        if self.entry is not None:
            self._file.remove()
        return self.entry is not None


class SharedFile:
    """Our entry is one of the servers under `key`. All else in the file is the user's."""

    def __init__(self, path: Path, key: str) -> None:
        self._file, self._key = TextFile.read(path), key
        self._format = toml if path.suffix == ".toml" else jsonc
        try:
            self._others, self.entry = self._split(self._file.text)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"Cannot parse {path}: {error}. Nothing was changed.") from None

    def set(self, fields: Json) -> bool:
        """Whether this changed anything. The entry's other fields stay."""
        now = self.entry or {}
        changed = {key: value for key, value in fields.items() if now.get(key) != value}
        if changed:
            self._save(
                self._format.merge(self._file.text, (self._key, NAME), changed), now | fields
            )
        return bool(changed)

    def remove(self) -> bool:
        if self.entry is not None:
            self._save(self._format.remove(self._file.text, (self._key, NAME)), None)
        return self.entry is not None

    def _save(self, text: str, entry: Json | None) -> None:
        """An edit is written only if it reads back as intended, with all else the same."""
        try:
            as_intended = self._split(text) == (self._others, entry)
        except ValueError:
            as_intended = False
        if not as_intended:
            raise UsageError(
                f"Cannot edit {self._file.path} safely, since {self._key} is written inline or "
                "twice. Give each server one table of its own. Nothing was changed."
            )
        self._file.write(text)

    def _split(self, text: str) -> tuple[Json, Json | None]:
        settings = self._format.loads(text)
        servers = settings.setdefault(self._key, {}) if isinstance(settings, dict) else None
        if not isinstance(servers, dict) or not isinstance(servers.get(NAME, {}), dict):
            raise ValueError(f"it should hold a table of servers under {self._key}")
        return settings, servers.pop(NAME, None)
