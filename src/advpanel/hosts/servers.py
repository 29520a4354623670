"""Our entry among the servers in a host's settings file."""

from advpanel.errors import UsageError
from advpanel.hosts import jsonc, toml
from advpanel.hosts.files import TextFile
from advpanel.hosts.places import NAME, Host, Json


class Servers:
    def __init__(self, host: Host) -> None:
        self._file = TextFile.read(host.settings)
        self._key = host.servers_key
        self._format = toml if host.settings.suffix == ".toml" else jsonc
        try:
            self._others, self.entry = self._split(self._file.text)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"Cannot parse {host.settings}: {error}. Nothing was changed."
            ) from None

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
