"""The host's side of an MCP connection, and a panel for the server to seat."""

import asyncio
import contextlib
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from advpanel import Options
from advpanel.mcp.server import open_server
from advpanel.mcp.settings import Settings

COMMAND = [sys.executable, "-P", "-m", "advpanel", "mcp"]
QUESTION = "What is 6 * 7?"
MODELS = {"first": "qwen3:32b", "second": "llama3.3:70b"}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def configure(url, more=""):
    """Make two families on the loopback server the default panel."""
    seats = "".join(
        f'[seats.{name}]\nseat = "ollama:{model}@{url}"\n{more}\n' for name, model in MODELS.items()
    )
    config = Path(os.environ["ADVPANEL_HOME"], "config.toml")
    return write(config, f'{seats}[panels]\ndefault = ["first", "second"]\n')


@contextlib.asynccontextmanager
async def connected(folder=None, wait=45, **options):
    """A client of a server in this process."""
    options = Options(**{"checks": False} | options)
    settings = Settings(options=options, config=None, folder=folder or Path.home(), wait=wait)
    async with open_server(settings) as server, Client(server, mode="legacy") as client:
        yield client


def launched(*options, command=COMMAND, folder=None):
    """A client of a server in a process of its own."""
    program, *arguments = map(str, [*command, *options])
    launch = StdioServerParameters(
        command=program, args=arguments, env=dict(os.environ), cwd=folder or Path.home()
    )
    return Client(launch)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def outcome(client, run=""):
    while (reply := await call(client, "wait", run=run))["status"] == "running":
        await asyncio.sleep(0.02)
    return reply


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)
