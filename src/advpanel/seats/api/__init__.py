"""Seats reached over HTTP. Importing this package loads no SDK and no HTTP client."""

from advpanel.seats.api.compat import CompatBackend
from advpanel.seats.api.hosted import ApiBackend
from advpanel.seats.api.ollama import OllamaBackend

__all__ = ["ApiBackend", "CompatBackend", "OllamaBackend"]
