"""Opening the backend of a seat, importing only what that seat needs."""

from advpanel.events import Listener
from advpanel.seats.base import Backend, SeatSpec


def open_backend(spec: SeatSpec, listener: Listener) -> Backend:
    match spec.kind:
        case "claude" | "codex" | "gemini" | "opencode":
            from advpanel.seats.agents.backend import AgentBackend

            return AgentBackend(spec)
        case "cmd":
            from advpanel.seats.command import CommandBackend

            return CommandBackend(spec)
        case "ollama":
            from advpanel.seats.api import OllamaBackend

            return OllamaBackend(spec)
        case "compat":
            from advpanel.seats.api import CompatBackend

            return CompatBackend(spec)
        case "local":
            from advpanel.seats.local import LocalBackend

            return LocalBackend(spec, listener)
        case _:
            from advpanel.seats.api import ApiBackend

            return ApiBackend(spec)
