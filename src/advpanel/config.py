"""The settings file. It is never looked for in the current folder, which may be under review."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import ConfigDict, Field, ValidationError

from advpanel import paths
from advpanel.errors import UsageError
from advpanel.material.text import decode, read_bytes
from advpanel.record import Record
from advpanel.seats.base import Kind

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Text = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(gt=0)]

KINDS: tuple[Kind, ...] = get_args(Kind)
AGENT_CLIS: tuple[Kind, ...] = ("claude", "codex", "gemini", "opencode")

_KEY_ADVICE = "put the key in an environment variable, and that variable's name in key_env"
_EXPECTED = {
    "string_type": "text in quotes",
    "string_pattern_mismatch": "more than blank",
    "int_type": "a whole number, without quotes",
    "greater_than": "at least 1",
    "list_type": 'a list of seats, such as ["claude", "codex"]',
    "too_short": "a list of at least one seat",
    "dict_type": "a table",
    "model_type": "a table",
}


class _Table(Record):
    model_config = ConfigDict(extra="forbid", strict=True)


class Settings(_Table):
    """What can be set for every seat of a backend, or for one named seat."""

    url: Text | None = None
    key_env: Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    command: Text | None = None  # the path of an agent CLI
    effort: Effort | None = None
    family: Text | None = None
    context_tokens: Count | None = None
    concurrency: Count | None = None
    rate: Count | None = None  # calls a minute


class NamedSeat(Settings):
    seat: Text


class _File(_Table):
    facilitator: Text | None = None
    panels: dict[str, Annotated[list[Text], Field(min_length=1)]] = Field(default_factory=dict)
    seats: dict[str, NamedSeat] = Field(default_factory=dict)
    backends: dict[Kind, Settings] = Field(default_factory=dict)


class Config(_File):
    file: Path | None = None  # where it was read; its relative paths start from that folder


def load_config(path: Path | None = None) -> Config:
    """Read the named file, or the user's own if there is one."""
    file = (path or paths.config_file()).expanduser().absolute()
    if path is None and not file.exists():
        return Config()
    try:
        tables = tomllib.loads(decode(read_bytes(file, 2**20), str(file)))
        config = Config(file=file, **dict(_File.model_validate(tables)))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}.") from None
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise UsageError(f"{file}: {_explain(first)}") from None  # the cause would quote values
    if fault := next(iter(_faults(config)), None):
        raise UsageError(f"{file}: {fault}")
    return config


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the near match, or else every choice."""
    names = list(choices)
    near = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean {near[0]}?" if near else f"Use one of: {', '.join(names)}."


def _explain(fault: Mapping[str, Any]) -> str:
    """Name the key and what is wrong with it. No value is quoted, since it may be a secret."""
    place = [part for part in fault["loc"] if isinstance(part, str) and part != "[key]"]
    name, key, kind = _dotted(*place), place[-1], fault["type"]
    if kind == "extra_forbidden":
        return _explain_unknown(place)
    if fault["loc"][-1] == "[key]":
        return f"{name} is not a backend. {suggest(key, KINDS)}"
    if kind == "missing":
        return f'{name} is missing. It says what the seat is, such as seat = "claude:opus".'
    if key == "key_env" and len(place) == 3:
        return f"{name} must be the name of a variable, in capitals: {_KEY_ADVICE}."
    if kind == "literal_error":
        return f"{name} is not a level of effort. {suggest(str(fault['input']), get_args(Effort))}"
    if key == "facilitator" and len(place) == 2:
        return f"{name} is misplaced: facilitator belongs above the first [table]."
    return f"{name} must be {_EXPECTED.get(kind, 'of another type')}."


def _explain_unknown(place: list[str]) -> str:
    name, key = _dotted(*place), place[-1]
    tables: dict[str, type[_Table]] = {"seats": NamedSeat, "backends": Settings}
    here = _File if len(place) == 1 else tables[place[0]]
    if re.search(r"(key|token|secret|password)$", key, re.IGNORECASE) and "context" not in key:
        return f"{name} is refused: {_KEY_ADVICE}."
    if key in _File.model_fields:
        return f"{name} is misplaced: {key} belongs at the top level, outside any [table]."
    if key in NamedSeat.model_fields:
        also = " or [backends.NAME]" if key in Settings.model_fields else ""
        return f"{name} is misplaced: {key} belongs under [seats.NAME]{also}."
    if key in KINDS and here is _File:
        return f"{name} is misplaced: write [backends.{key}]."
    return f"{name} is not a setting. {suggest(key, here.model_fields)}"


def _faults(config: Config) -> Iterable[str]:
    """What is well formed, but would be ambiguous or have no effect."""
    for table, names in (("seats", config.seats), ("panels", config.panels)):
        for name in names:
            if not re.fullmatch(r"\w[\w.-]*", name):
                yield f"{_dotted(table, name)} needs a name of letters, digits and hyphens."
            if name in KINDS:
                yield f"{table}.{name} hides a backend. Rename it, or write [backends.{name}]."
    for name in config.seats.keys() & config.panels.keys():
        yield f"{name} is both a seat and a panel. Rename one."
    for kind, settings in config.backends.items():
        if kind == "compat" and (settings.key_env or settings.url):
            yield "backends.compat covers every server: set url and key_env under [seats.NAME]."
        yield from _idle_settings(f"backends.{kind}", kind, settings)
    for name, seat in config.seats.items():
        kind_name = re.split(r"[:+]", seat.seat.strip())[0]
        if kind_name not in KINDS:
            yield f"seats.{name}.seat does not start with a backend. {suggest(kind_name, KINDS)}"
        yield from _idle_settings(f"seats.{name}", kind_name, seat)


def _idle_settings(table: str, kind: str, settings: Settings) -> Iterable[str]:
    idle = set() if kind in AGENT_CLIS else {"command"}
    if kind in ("cmd", "local"):
        idle |= {"url", "effort"}
    if kind == "local":
        idle |= {"key_env", "concurrency", "rate"}
    for key in sorted(idle & settings.model_fields_set):
        yield f"{table}.{key} does not apply to a {kind} seat."


def _dotted(*parts: str) -> str:
    return ".".join(part if re.fullmatch(r"[\w-]+", part) else repr(part) for part in parts)
