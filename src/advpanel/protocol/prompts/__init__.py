"""The prompts, one text file each."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from advpanel.seats.base import Message, Prompt


def render(name: str, /, **values: object) -> str:
    return _environment().get_template(f"{name}.txt").render(values).strip()


def compile_all() -> None:
    for name in _environment().list_templates(["txt"]):
        _environment().get_template(name)


def small_step(name: str, /, **values: object) -> Prompt:
    step = _small_steps()[name]
    turns = [*step["examples"], _environment().from_string(step["ask"]).render(values).strip()]
    messages = (Message("assistant" if at % 2 else "user", text) for at, text in enumerate(turns))
    return Prompt(
        step["system"], tuple(messages), max_tokens=step["max_tokens"], pattern=step.get("pattern")
    )


def fence(text: str, name: str, boundary: str) -> str:
    """Mark text as data. A seat has seen the boundary, so it is taken out of what seats wrote."""
    return f"<{boundary} {name}>\n{text.replace(boundary, '[boundary]')}\n</{boundary}>"


@cache
def _small_steps() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("small_steps.toml").read_text(encoding="utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["fence"] = fence
    return environment
