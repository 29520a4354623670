"""What this machine offers: logged-in agent CLIs, API keys and a running Ollama."""

import re
import shutil
from dataclasses import dataclass
from itertools import compress
from typing import Any

from advpanel.config import Config
from advpanel.errors import UsageError
from advpanel.seats import agents
from advpanel.seats.base import Kind, SeatSpec
from advpanel.seats.families import default_models, intended, strength_of
from advpanel.seats.spec import KEY_VARIABLES, backend_fields, endpoint, is_set, parse_seat

# OpenCode is left out: it has no default model, so it sits only when named.
_DISCOVERED_CLIS: tuple[Kind, ...] = ("claude", "codex", "gemini")
_OLLAMA_SECONDS = 3


@dataclass(frozen=True)
class Candidate:
    spec: SeatSpec
    strength: float


@dataclass(frozen=True)
class Offer:
    """What one backend offers, or why it offers nothing."""

    kind: Kind
    detail: str
    candidates: tuple[Candidate, ...] = ()
    fix: str = ""
    broken: bool = False  # set up, but not usable


async def discover(config: Config, families: int) -> list[Candidate]:
    """Every model at hand: subscriptions first, then keys, then Ollama.

    What needs a process or a request is looked at only while `families` have not been found.
    """
    clis = [offered for kind in _DISCOVERED_CLIS if (offered := _installed_cli(kind, config))]
    logins = [agents.looks_logged_in(offered[0].spec) for offered in clis]
    for index, offered in enumerate(clis):
        # Only the program can tell about a login in a keychain.
        if logins[index] is None and logins.count(True) < families:
            logins[index] = (await agents.inspect(offered[0].spec)).logged_in
    found = [each for offered in compress(clis, logins) for each in offered]
    found += [each for kind in KEY_VARIABLES for each in key(kind, config).candidates]
    if len({intended(each.spec).family for each in found}) < families:
        found += (await ollama(config)).candidates
    return sorted(found, key=lambda each: not agents.is_subscription(each.spec))


def key(kind: Kind, config: Config) -> Offer:
    configured = backend_fields(kind, config).get("key_env")
    variables = (configured,) if configured else KEY_VARIABLES[kind]
    found = next(filter(is_set, variables), None)
    if found is None:
        return Offer(kind, f"no key in {' or '.join(variables)}", fix=f"Set {variables[0]}.")
    try:
        candidates = _defaults(kind, config)
    except UsageError as error:
        return Offer(kind, f"{found} is set", fix=str(error), broken=True)
    url = candidates[0].spec.url
    return Offer(kind, f"{found} is set" + (f", for {url}" if url else ""), candidates)


async def ollama(config: Config) -> Offer:
    """List Ollama's chat models, strongest first. No port is tried without a sign of Ollama."""
    configured = backend_fields("ollama", config).get("url")
    if not (configured or is_set("OLLAMA_HOST") or shutil.which("ollama")):
        detail = "no ollama on PATH, and OLLAMA_HOST is not set"
        return Offer("ollama", detail, fix="Install Ollama, or set OLLAMA_HOST.")
    import httpx2

    try:
        url = endpoint("ollama", configured)
        async with httpx2.AsyncClient(timeout=_OLLAMA_SECONDS, trust_env=False) as client:
            listing = (await client.get(f"{url}/api/tags")).raise_for_status().json()
        models = [_ollama_model(entry, config) for entry in listing["models"] if _chats(entry)]
    except UsageError as error:
        return Offer("ollama", "cannot be used", fix=str(error), broken=True)
    except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        fix = "Run `ollama serve`, or correct OLLAMA_HOST."
        return Offer("ollama", f"no list of models at {url}", fix=fix, broken=True)
    if not models:
        fix = "Run `ollama pull MODEL`."
        return Offer("ollama", f"no local chat model at {url}", fix=fix, broken=True)
    models.sort(key=lambda model: (-model.strength, model.spec.name))
    names = ", ".join(str(model.spec.model) for model in models)
    return Offer("ollama", f"{url} has {names}", tuple(models))


def _installed_cli(kind: Kind, config: Config) -> tuple[Candidate, ...]:
    try:
        candidates = _defaults(kind, config)
    except UsageError:  # its key_env is not set, which doctor reports
        return ()
    return candidates if agents.locate(candidates[0].spec) else ()


def _defaults(kind: Kind, config: Config) -> tuple[Candidate, ...]:
    return tuple(
        Candidate(parse_seat(f"{kind}:{model}" if model else kind, config), strength_of(model))
        for model in default_models(kind)
    )


def _chats(entry: dict[str, Any]) -> bool:
    # Ollama also lists embedders, and cloud models that would take the material off the machine.
    about = f"{entry['name']} {entry.get('details', {}).get('family')}".lower()
    return not (entry.get("remote_host") or re.search(r"embed|bert|rerank|[-:]cloud\b", about))


def _ollama_model(entry: dict[str, Any], config: Config) -> Candidate:
    size = entry.get("details", {}).get("parameter_size") or f"{entry['name']}-7b"
    return Candidate(parse_seat(f"ollama:{entry['name']}", config), strength_of(size))
