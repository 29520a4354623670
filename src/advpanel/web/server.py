"""The server, from binding its port to storing the runs that were still going."""

import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from advpanel.background import Runs
from advpanel.engine import Engine
from advpanel.errors import AdvpanelError, UsageError
from advpanel.material.text import MOST_PARSED_BYTES
from advpanel.options import Options
from advpanel.web.form import Menu
from advpanel.web.guard import Guard
from advpanel.web.site import Site

_HOST = "127.0.0.1"


async def serve(
    options: Options, config: Path | None, port: int, announce: Callable[[str], None]
) -> None:
    """Serve until a signal ends it. `announce` gets the page's address, which holds the token."""
    with _listen(port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        async with Engine(config) as engine:
            runs = Runs(engine, options.deadline)
            site = Site(engine, runs, await Menu.of(options, engine.config), f"/{token}")

            @asynccontextmanager
            async def lifespan(_: Starlette) -> AsyncIterator[None]:
                announce(f"http://{_HOST}:{port}/{token}/")
                yield
                await runs.close()

            app = Starlette(
                routes=[Mount(f"/{token}", routes=site.routes())],
                exception_handlers={AdvpanelError: site.failed},
                lifespan=lifespan,
                max_body_size=MOST_PARSED_BYTES,
            )
            settings = uvicorn.Config(
                Guard(app, port, token, site.templates.policy),
                access_log=False,
                log_level="warning",
                proxy_headers=False,
                ws="none",
                timeout_graceful_shutdown=2,
            )
            await uvicorn.Server(settings).serve([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}. Choose another with --port.") from error
