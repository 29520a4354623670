"""From what a user types after -m to everything that is needed to call the model."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any, get_args
from urllib.parse import urlsplit

from advpanel.config import AGENT_CLIS, KINDS, Config, Effort, Settings, suggest
from advpanel.errors import UsageError
from advpanel.seats import agents
from advpanel.seats.base import Kind, SeatSpec
from advpanel.seats.families import default_models, family_of, vendor_of

KEY_VARIABLES: dict[Kind, tuple[str, ...]] = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "openrouter": ("OPENROUTER_API_KEY",),
}
URL_VARIABLES: dict[Kind, str] = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "google": "GOOGLE_GEMINI_BASE_URL",
    "openrouter": "OPENROUTER_BASE_URL",
    "ollama": "OLLAMA_HOST",
}
_FORMS: dict[Kind, str] = {
    "opencode": "opencode:PROVIDER/MODEL",
    "compat": "compat:MODEL@URL",
    "ollama": "ollama:MODEL",
    "openrouter": "openrouter:VENDOR/MODEL",
    "cmd": "cmd:COMMAND",
}
_VENDOR_APIS: tuple[Kind, ...] = ("anthropic", "openai", "google")
# Not an option, a URL or a login. An @ opens a Cloudflare id, or dates a Vertex one.
_MODEL = re.compile(r"(?!-|.*://)@?[\w.~/:\[\]-]*(@(\d+|latest|default))?")


def parse_seat(text: str, config: Config) -> SeatSpec:
    """Resolve a seat or a seat's name. Relative paths start from the current folder."""
    return parse_seat_from(Path(), text, config)


def parse_seat_from(folder: Path, text: str, config: Config) -> SeatSpec:
    name = text.strip()
    alias, plus, effort = name.partition("+")
    if named := config.seats.get(alias):
        kind, typed = _split(named.seat.strip(), config, config_folder(config))
        own = _settings(named, config)
        if twice := own.keys() & typed.keys():
            raise UsageError(f"seats.{alias} sets {min(twice)} twice: as a key, and in its seat.")
        own |= typed | ({"effort": _effort(effort)} if plus else {})
    else:
        kind, own = _split(name, config, folder)
    shared = backend_fields(kind, config)
    if "url" in own:
        shared.pop("key_env", None)  # a key does not follow a seat to another server
    return _complete(SeatSpec(name=name, kind=kind, **shared | own))


def backend_fields(kind: Kind, config: Config) -> dict[str, Any]:
    """The fields that the config gives to every seat of one backend."""
    return _settings(config.backends.get(kind, Settings()), config)


def config_folder(config: Config) -> Path:
    return config.file.parent if config.file else Path()


def endpoint(kind: Kind, configured: str | None) -> str | None:
    """The server that the config or the environment names. None is the provider's own."""
    variable = URL_VARIABLES.get(kind, "")
    url = configured or os.environ.get(variable, "").strip()
    if kind == "ollama" and "://" not in url:  # as Ollama reads it: [HOST][:PORT]
        url = f"127.0.0.1{url}" if url[:1] in ("", ":") else url
        url = "http://" + (url if re.search(r":\d+(/|$)|/", url) else f"{url}:11434")
        url = url.replace("//0.0.0.0:", "//127.0.0.1:")
    if not url:
        return None
    url = _checked_url(url, f"The URL of the {kind} seat" if configured else variable)
    return url.removesuffix("/v1") if kind == "ollama" else url


def is_set(variable: str) -> bool:
    return bool(os.environ.get(variable, "").strip())


def _split(text: str, config: Config, folder: Path) -> tuple[Kind, dict[str, Any]]:
    """The backend, and the fields that the text itself gives."""
    head = re.split(r"[:+]", text)[0]
    kind = next((kind for kind in KINDS if kind == head), None)
    if kind is None:
        raise UsageError(_unknown_seat(head, config))
    rest = text[len(kind) :].removeprefix(":").strip()
    if kind == "cmd":
        return kind, {"command": _argv(rest, folder)}
    if kind == "local":
        return kind, {"model": _local_model(rest, folder)}
    model, *url = re.split(r"@(?=\w+://)", rest, maxsplit=1)
    fields = {"url": url[0]} if url else {}
    if url and kind not in ("compat", "ollama"):
        raise UsageError(f"A {kind} seat takes no URL. Write compat:MODEL@URL, or use the config.")
    if url and (trailing := re.fullmatch(r"(.*)\+([a-z]+)", url[0])):
        fields = {"url": trailing[1], "effort": trailing[2]}
    model, plus, effort = model.partition("+")
    if not _MODEL.fullmatch(model):
        raise UsageError(f"That {kind} seat has no valid model name. {_advice(kind)}")
    if plus or "effort" in fields:
        fields["effort"] = _effort(fields.get("effort", effort))
    return kind, fields | ({"model": model} if model else {})


def _unknown_seat(head: str, config: Config) -> str:
    if head in config.panels:
        return f"{head} is a panel, and one seat is needed here."
    if head in ("http", "https"):
        return "A URL alone is not a seat. Write compat:MODEL@URL."
    shown = repr(head.partition("@")[0][:60])
    if "," in head:
        return f"{shown} is not a seat. Give each seat its own -m."
    if (family := family_of(head)) in _VENDOR_APIS and re.search(r"\d", head):
        return f"{shown} is a model, not a seat. Name its backend too, as in {family}:MODEL."
    return f"{shown} is not a seat. {suggest(head, [*KINDS, *config.seats, *config.panels])}"


def _advice(kind: Kind) -> str:
    scheme = ", with a URL that starts http:// or https://" if kind == "compat" else ""
    return f"Write one {_FORMS.get(kind, f'{kind}:MODEL')} for each -m{scheme}."


def _effort(word: str) -> str:
    if word not in get_args(Effort):
        raise UsageError(f"{word[:20]!r} is not an effort. {suggest(word, get_args(Effort))}")
    return word


def _settings(settings: Settings, config: Config) -> dict[str, Any]:
    fields = settings.model_dump(exclude_none=True, exclude={"seat"})
    if settings.command:
        fields["command"] = (_absolute(settings.command, config_folder(config)),)
    return fields


def _complete(spec: SeatSpec) -> SeatSpec:
    """Fill in what the environment and the defaults supply, and refuse what is still missing."""
    kind = spec.kind
    model = spec.model or (default_models(kind)[0] if kind in _VENDOR_APIS else None)
    url = endpoint(kind, spec.url)
    if (
        (kind in _FORMS and kind != "cmd" and not model)
        or (kind == "compat" and not url)
        or (kind == "opencode" and "/" not in (model or ""))
    ):
        raise UsageError(f"That {kind} seat is incomplete. {_advice(kind)}")
    spec = spec.model_copy(update={"model": model, "url": url, "key_env": _key_variable(spec)})
    if kind in AGENT_CLIS and not spec.family and agents.on_default_endpoint(spec):
        return spec.model_copy(update={"family": _vendor(spec)})
    return spec


def _vendor(spec: SeatSpec) -> str | None:
    """Whose models an agent CLI must be serving, if it talks to its default endpoint."""
    provider = (spec.model or "").partition("/")[0]
    if spec.kind == "opencode" and provider in _VENDOR_APIS:
        return provider
    return vendor_of(spec.kind)


def _key_variable(spec: SeatSpec) -> str | None:
    usual = KEY_VARIABLES.get(spec.kind, ())
    if spec.url and not spec.key_env and (usual or spec.kind in AGENT_CLIS):
        raise UsageError(
            f"The config gives a {spec.kind} seat its own url. Add key_env beside it, "
            "to name the variable whose key may go there."
        )
    if variables := (spec.key_env,) if spec.key_env else usual:
        if found := next(filter(is_set, variables), None):
            return found
        raise UsageError(f"The {spec.kind} seat needs a key: set {' or '.join(variables)}.")
    if spec.kind == "gemini" and is_set("GEMINI_API_KEY") and not agents.looks_logged_in(spec):
        return "GEMINI_API_KEY"
    return None


def _checked_url(url: str, source: str) -> str:
    """A spec is shown and journalled, so a URL that may hold a secret is refused unquoted."""
    if re.search(r"[@?#]", url):
        raise UsageError(
            f"{source} holds a login or a query, which would be saved in the history. "
            "Remove it, and name the key's variable with key_env in the config."
        )
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        raise UsageError(f"{source} is not a valid http:// or https:// address.")
    return url.rstrip("/").removesuffix("/chat/completions")


def _argv(command: str, folder: Path) -> tuple[str, ...]:
    """Seats run in a scratch folder, so the program and the files that it names are pinned."""
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise UsageError(f"Cannot read the command of the cmd seat: {error}.") from None
    if not words:
        raise UsageError(f"That cmd seat is incomplete. {_advice('cmd')}")
    program, *arguments = words
    if "=" in program:
        raise UsageError("A cmd seat runs without a shell. Write cmd:env NAME=VALUE COMMAND.")
    is_path = Path(program).name != program
    found = shutil.which(_absolute(program, folder) if is_path else program)
    if found is None:
        on_path = f"on PATH ({os.environ.get('PATH', '')})"
        where = f"at {_absolute(program, folder)!r}" if is_path else on_path
        raise UsageError(f"The cmd seat's program {program!r} is not an executable {where}.")
    return (_absolute(found, Path()), *(_pin(word, folder) for word in arguments))


def _pin(word: str, folder: Path) -> str:
    # A bare word is left alone: in "ollama run", a file called run is a coincidence.
    looks_like_path = re.search(r"[/\\]|\w\.\w", word)
    path = _absolute(word, folder)
    return path if looks_like_path and os.path.exists(path) else word  # noqa: PTH110


def _local_model(text: str, folder: Path) -> str:
    if not text:
        return default_models("local")[0]
    if os.path.isdir(path := _absolute(text, folder)):  # noqa: PTH112
        return path
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text):
        raise UsageError(f"{text!r} is neither a folder nor a Hugging Face id such as OWNER/MODEL.")
    return text


def _absolute(path: str, folder: Path) -> str:
    # Links are kept, since a virtual environment's python is one. Unlike pathlib, os.path
    # raises nothing for a word that is too long, or that starts with an unknown ~user.
    return str((folder / os.path.expanduser(path)).absolute())  # noqa: PTH111
