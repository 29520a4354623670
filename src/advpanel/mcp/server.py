"""The connection to a host, from launch to the end of the last child process."""

import asyncio
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from advpanel.errors import AdvpanelError
from advpanel.mcp import tools
from advpanel.mcp.settings import Settings
from advpanel.report.plain import inert_line

if TYPE_CHECKING:
    from advpanel.mcp.session import Session

_INSTRUCTIONS = (
    "An adversarial panel of other models, for a second opinion, a red team or a review. "
    "Read the adversarial-panel skill, if you have it, before the first call."
)


async def serve(settings: Settings) -> None:
    """Serve on the standard streams until the host hangs up, or a signal ends the process."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(ended.set))
    async with open_server(settings) as server:
        connection = asyncio.create_task(_connect(server))
        connection.add_done_callback(lambda _: ended.set())
        await ended.wait()
    if not connection.done():
        os._exit(130)  # nothing else ends the SDK's thread, which is blocked on standard input
    connection.result()


@asynccontextmanager
async def open_server(settings: Settings) -> AsyncIterator[Server[Any]]:
    """Leaving this stops every run, and stores it ready to resume."""
    async with AsyncExitStack() as cleanup:

        @cache
        def session() -> "Session":
            from advpanel.mcp.session import Session  # the tool list does not wait for the engine

            return Session(settings, cleanup)

        yield _server(session)


def _server(session: "Callable[[], Session]") -> Server[Any]:
    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools.listing())

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            arguments = tools.parse(call.name, call.arguments or {})
            reply = await session().call(arguments, context.session.report_progress)
        except AdvpanelError as error:
            return types.CallToolResult(content=_text(inert_line(str(error))), is_error=True)
        if isinstance(reply, str):
            return types.CallToolResult(content=_text(reply))
        text = json.dumps(reply, ensure_ascii=False)
        return types.CallToolResult(content=_text(text), structured_content=reply)

    return Server(
        "advpanel",
        version=version("advpanel"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _connect(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _text(text: str) -> list[types.ContentBlock]:
    return [types.TextContent(text=text)]
