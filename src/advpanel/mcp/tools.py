"""The tools and their arguments. Every word here sits in the host's context, so they are few."""

from typing import Annotated, Any, ClassVar

from mcp.types import Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from advpanel.errors import UsageError

# Whole ids only: with a prefix or `last`, a caller could page through other projects' runs.
RunId = Annotated[str, Field(pattern=r"^([0-9a-f]{8}|starting-[0-9a-f]{8})?$")]

# A panel changes none of the user's files. Without this hint, Codex cannot call it unattended.
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=True)
_STOPS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    hints: ClassVar[ToolAnnotations] = _READS


class PanelArguments(Arguments):
    context: str = Field("", description="Goals, constraints and facts. No opinion of yours.")
    folder: str = Field("", description="Absolute path of the project. Paths start there.")
    seats: tuple[str, ...] = Field(
        (),
        description="Only if the user named models, e.g. claude:opus, codex, gemini, "
        "openai:MODEL, or a name from their config. Default: the most diverse panel at hand.",
    )
    quick: bool = Field(False, description="One round fewer.")
    thorough: bool = Field(False, description="3 or 4 seats.")
    max_cost: float | None = Field(None, ge=0, description="USD. Can only lower the user's limit.")


class Ask(PanelArguments):
    """Get a second opinion on a question, decision, diagnosis or claim: other models answer
    blind, attack each other, and have their checks run. Spends the user's quota. Returns a
    verdict, or within 50 s a run id for `wait`."""

    question: str = Field(description="Neutral and complete: seats cannot see this conversation.")
    files: tuple[str, ...] = Field((), description="Project files for the seats to read.")
    challenge: str = Field(
        "", description="Your own or the user's answer. It is attacked after the blind round."
    )
    follow: RunId = Field("", description="Id of an earlier run that this question follows up.")
    auto: bool = Field(
        False, description="Skip the panel if stakes are low. Never if the user asked for one."
    )


class Review(PanelArguments):
    """Have other models review a change, files or a written plan, and attack each other's
    findings. With no target, reviews the uncommitted work. Spends the user's quota. Returns
    findings, or within 50 s a run id for `wait`."""

    paths: tuple[str, ...] = Field((), description="Project files or folders to review.")
    base: str = Field("", description="Review the branch's changes since this Git ref.")
    staged: bool = Field(False, description="Review the staged changes.")
    focus: str = Field("", description="What to look at hardest.")


class Wait(Arguments):
    """Wait up to 50 s for a run's result. Call again while its status is `running`. Continues a
    run that a server restart interrupted, repeating no finished call."""

    run: RunId = Field("", description="Default: this session's latest, as after a timeout.")
    full: bool = Field(False, description="Return the whole record, which is long.")


class Cancel(Arguments):
    """Stop a run. What it has so far is kept."""

    hints = _STOPS

    run: RunId = Field("", description="Default: this session's latest.")


_TOOLS: dict[str, type[Arguments]] = {"ask": Ask, "review": Review, "wait": Wait, "cancel": Cancel}


def listing() -> list[Tool]:
    return [
        Tool(
            name=name,
            description=" ".join((shape.__doc__ or "").split()),
            input_schema=_schema(shape),
            annotations=shape.hints,
        )
        for name, shape in _TOOLS.items()
    ]


def parse(tool: str, arguments: dict[str, Any]) -> Arguments:
    if tool not in _TOOLS:
        raise UsageError(f"There is no tool {tool!r}. Use one of: {', '.join(_TOOLS)}.")
    # Some models send null for each argument that they leave out.
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return _TOOLS[tool].model_validate(given)
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise UsageError(f"Bad arguments to {tool}. {'. '.join(faults)}.") from None


def _schema(shape: type[Arguments]) -> dict[str, Any]:
    """Only the keywords that every host's model accepts, with what is required first."""
    whole = shape.model_json_schema()
    required = whole.get("required", [])
    properties = {}
    for name, field in sorted(whole["properties"].items(), key=lambda f: f[0] not in required):
        field |= field.get("anyOf", [{}])[0]
        properties[name] = {k: field[k] for k in ("type", "items", "description") if k in field}
    return {"type": "object", "properties": properties, "required": required}
