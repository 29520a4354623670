"""The library's jobs as plain functions. Use Engine to keep models open between runs."""

import asyncio
from pathlib import Path

from advpanel.engine import Engine
from advpanel.events import Listener
from advpanel.options import Options, Target
from advpanel.result import Result


async def ask(
    question: str,
    options: Options | None = None,
    on_event: Listener | None = None,
    *,
    config: Path | None = None,
) -> Result:
    """Put a question to a panel. A panel that could not run is a result, not an error."""
    async with Engine(config) as engine:
        return await engine.ask(question, options, on_event)


def ask_sync(
    question: str,
    options: Options | None = None,
    on_event: Listener | None = None,
    *,
    config: Path | None = None,
) -> Result:
    """`ask`, for code with no event loop."""
    return asyncio.run(ask(question, options, on_event, config=config))


async def review(
    target: Target | None = None,
    options: Options | None = None,
    on_event: Listener | None = None,
    *,
    config: Path | None = None,
) -> Result:
    """Review a change, some files or a plan. By default, the uncommitted work."""
    async with Engine(config) as engine:
        return await engine.review(target, options, on_event)


def review_sync(
    target: Target | None = None,
    options: Options | None = None,
    on_event: Listener | None = None,
    *,
    config: Path | None = None,
) -> Result:
    """`review`, for code with no event loop."""
    return asyncio.run(review(target, options, on_event, config=config))
