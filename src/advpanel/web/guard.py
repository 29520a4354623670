"""Lets in only the user's own page, since a request spends money and runs code.

The token opens every path. A cookie would also go to any other port of this host, and a path
goes nowhere else: the Referer is cut down to the origin, and no request is logged.
"""

from dataclasses import dataclass
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from advpanel.report.words import say

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a browser would send "null" as the Origin of the page's own forms.
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    port: int
    token: str
    policy: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = {"Content-Security-Policy": f"{self.policy}; frame-ancestors 'none'"}
                MutableHeaders(scope=message).update(_HEADERS | policy)
            await send(message)

        refusal = scope["type"] == "http" and self._refusal(scope)
        app = PlainTextResponse(say(refusal), 403) if refusal else self.app
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        if host not in (f"127.0.0.1:{self.port}", f"localhost:{self.port}"):
            return "web.refused.host"
        only_reads = origin is None and scope["method"] in ("GET", "HEAD")
        if origin != f"http://{host}" and not only_reads:
            return "web.refused.origin"
        offered = scope["path"].removeprefix("/").partition("/")[0]
        return (
            None if compare_digest(offered.encode(), self.token.encode()) else "web.refused.token"
        )
