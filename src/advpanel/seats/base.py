"""The one interface between the protocol and any model."""

from dataclasses import dataclass
from typing import Literal, Protocol

from advpanel.record import Record

Kind = Literal[
    "claude", "codex", "gemini", "opencode", "cmd",
    "anthropic", "openai", "google", "openrouter", "ollama", "compat",
    "local",
]  # fmt: skip

Cause = Literal[
    "auth", "quota", "model", "context", "launch",
    "rate_limit", "server", "connection", "timeout", "unusable",
]  # fmt: skip

# Asking again cannot help with these.
FATAL: frozenset[Cause] = frozenset({"auth", "quota", "model", "context", "launch"})


class SeatSpec(Record):
    """Everything needed to call one model. It is journalled, so it never holds a key."""

    name: str  # as the user would type it after -m
    kind: Kind
    model: str | None = None  # None takes the backend's own default
    url: str | None = None
    key_env: str | None = None  # the variable that holds the key; opts an agent CLI in to one
    command: tuple[str, ...] = ()  # a cmd seat's argv, or the path of an agent CLI
    effort: str | None = None
    family: str | None = None  # declared in the config, for a model that no pattern knows
    context_tokens: int | None = None
    concurrency: int | None = None
    rate: int | None = None  # calls a minute


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Prompt:
    system: str
    messages: tuple[Message, ...]  # only ever appended to, so that providers can cache it
    roomy: bool = False  # the last reply ran out of output tokens, so allow more
    # Where in the first message a beginning ends that other conversations share.
    cache_points: tuple[int, ...] = ()
    # The rest steer the embedded model's small steps. Other backends ignore them.
    max_tokens: int | None = None
    pattern: str | None = None  # a regular expression that the reply must match
    temperature: float = 0.0


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0  # cached tokens included
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None is unknown; a subscription or a local model costs 0

    def __add__(self, other: "Usage") -> "Usage":
        ours, theirs = self.cost_usd, other.cost_usd
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if ours is None or theirs is None else ours + theirs,
        )


class Reply(Record):
    """What a model sent, not yet judged: it may be empty, cut off or useless."""

    text: str
    finish: Literal["stop", "length", "refusal"] = "stop"
    served: str | None = None  # the model that the reply itself names
    usage: Usage  # with calls=1
    notes: tuple[str, ...] = ()  # for the seat's record, such as a memory file that reached it


class Failure(Record):
    """A call that gave no reply."""

    cause: Cause
    detail: str  # the backend's own words, short and with any key masked
    remedy: str = ""  # what the user can do, where the backend knows better than the cause does
    transient: bool = False  # worth sending again as it is, and the backend has not done so
    retry_after: float | None = None
    usage: Usage | None = None  # where the call was billed all the same


class Backend(Protocol):
    async def complete(self, prompt: Prompt) -> Reply | Failure:
        """Make one call. The caller sets the deadline by cancelling, and does any retry."""

    async def close(self) -> None: ...
