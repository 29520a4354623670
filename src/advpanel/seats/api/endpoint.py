"""One seat's HTTP connection: where it goes, which headers leave, and what came back."""

import os
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from advpanel.seats.api.loading import load
from advpanel.seats.base import Kind, SeatSpec

if TYPE_CHECKING:
    import ssl

    import httpx2

_DEFAULT_URLS: dict[Kind, str] = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com",
    "openrouter": "https://openrouter.ai/api/v1",
    "ollama": "http://127.0.0.1:11434",
}
_KEY_HEADERS: dict[Kind, str] = {"anthropic": "x-api-key", "google": "x-goog-api-key"}
# The SDKs add credentials and custom headers from the environment, so only these are let out.
_COMMON_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length")
_VENDOR_HEADERS: dict[Kind, tuple[str, ...]] = {
    "anthropic": ("anthropic-version", "anthropic-beta"),
    "openai": ("openai-organization", "openai-project"),
}
_NEVER_PROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")


@dataclass
class Exchange:
    """What the server sent for one request, before any SDK filled in its gaps."""

    response: "httpx2.Response | None" = None  # None until the whole body has arrived

    def json(self) -> dict[str, Any]:
        body = None
        if self.response is not None:
            with suppress(ValueError):
                body = self.response.json()
        return body if isinstance(body, dict) else {}


_exchange: ContextVar[Exchange] = ContextVar("exchange")


def watch() -> Exchange:
    """Record the response to the current task's next request."""
    exchange = Exchange()
    _exchange.set(exchange)
    return exchange


class Endpoint:
    def __init__(self, spec: SeatSpec) -> None:
        self.spec = spec
        self.url = (spec.url or _DEFAULT_URLS[spec.kind]).rstrip("/")
        self.key = os.environ.get(spec.key_env, "").strip() if spec.key_env else ""
        self._client: httpx2.AsyncClient | None = None

    async def client(self) -> "httpx2.AsyncClient":
        if self._client is None:
            client = await load(self._build_client)
            self._client = self._client or client
        return self._client

    async def post(self, path: str, body: dict[str, Any]) -> None:
        """The response goes to the exchange that this task is watching."""
        await (await self.client()).post(self.url + path, json=body)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.aclose()

    def _build_client(self) -> "httpx2.AsyncClient":
        import httpx2

        return httpx2.AsyncClient(
            follow_redirects=False,  # a redirect would take the prompt and the key elsewhere
            limits=httpx2.Limits(max_connections=None),  # the caller limits concurrency
            mounts=dict.fromkeys(_NEVER_PROXIED),
            timeout=None,
            verify=_certificates(),
            event_hooks={"request": [self._prepare], "response": [_record]},
        )

    async def _prepare(self, request: "httpx2.Request") -> None:
        kind = self.spec.kind
        for name in set(request.headers) - {*_COMMON_HEADERS, *_VENDOR_HEADERS.get(kind, ())}:
            del request.headers[name]
        request.headers["user-agent"] = "advpanel"
        if self.key and kind in _KEY_HEADERS:
            request.headers[_KEY_HEADERS[kind]] = self.key
        elif self.key:
            request.headers["authorization"] = f"Bearer {self.key}"
        # The caller's deadline is the only one, whatever an SDK asks for.
        request.extensions["timeout"] = {}


@cache
def _certificates() -> "ssl.SSLContext":
    import httpx2

    return httpx2.create_ssl_context()


async def _record(response: "httpx2.Response") -> None:
    await response.aread()
    _exchange.get().response = response
