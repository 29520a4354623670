"""Any OpenAI-compatible server. It follows the format only loosely, so no SDK stands between."""

from typing import Any, Literal

from pydantic import Field

from advpanel.record import Record
from advpanel.seats import prices
from advpanel.seats.api.endpoint import Endpoint, Exchange, watch
from advpanel.seats.api.failures import complaint, diagnose, unusable_key
from advpanel.seats.api.parameters import Parameters
from advpanel.seats.api.replies import chat_messages, check_reading, without_reasoning
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

# Any other word, such as "eos", is a server's own for a reply that ended by itself.
FINISH_REASONS: dict[str | None, Literal["length", "content_filter", "error"]] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "error": "error",
    "abort": "error",
    "insufficient_system_resource": "error",
}


class _Block(Record):
    type: str = "text"
    text: str = ""


class _Message(Record):
    content: str | list[_Block] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(block.text for block in self.content if block.type == "text")
        return self.content or ""


class _Choice(Record):
    message: _Message
    finish_reason: str | None = None


class _Cache(Record):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Counts(Record):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Cache | None = None


class _Completion(Record):
    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)
    usage: _Counts | None = None


class CompatBackend:
    def __init__(self, spec: SeatSpec) -> None:
        self._spec = spec
        self._endpoint = Endpoint(spec)
        self._parameters = Parameters.of(spec)

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        if refused := unusable_key(self._endpoint):
            return refused
        parameters, exchange = self._parameters, watch()
        try:
            await self._endpoint.post("/chat/completions", self._body(prompt, parameters))
            completion = _Completion.model_validate(exchange.json())
        except Exception as error:  # a bad proxy or certificate setting is no HTTPError
            if fewer := parameters.without(exchange, prompt.roomy):
                self._parameters = fewer
                return await self.complete(prompt)
            return diagnose(self._endpoint, exchange, error)
        return self._outcome(prompt, completion, exchange)

    async def close(self) -> None:
        await self._endpoint.close()

    def _body(self, prompt: Prompt, parameters: Parameters) -> dict[str, Any]:
        body = {"model": self._spec.model, "messages": chat_messages(prompt), "stream": False}
        return body | parameters.chat_fields(prompt.roomy)

    def _outcome(
        self, prompt: Prompt, completion: _Completion, exchange: Exchange
    ) -> Reply | Failure:
        choice = completion.choices[0]
        reason, usage = FINISH_REASONS.get(choice.finish_reason), self._usage(completion)
        if reason == "error" or complaint(exchange):
            return diagnose(self._endpoint, exchange).model_copy(update={"usage": usage})
        refused = reason == "content_filter" or choice.message.refusal
        reply = Reply(
            text=without_reasoning(choice.message.text),
            finish="refusal" if refused else "length" if reason == "length" else "stop",
            served=completion.model or None,
            usage=usage,
            notes=self._parameters.notes,
        )
        return check_reading(self._endpoint, prompt, reply)

    def _usage(self, completion: _Completion) -> Usage:
        counts = completion.usage or _Counts()
        cache = counts.prompt_tokens_details or _Cache()
        return prices.metered(
            self._spec,
            completion.model or None,
            counts.prompt_tokens or 0,
            cache.cached_tokens or 0,
            counts.completion_tokens or 0,
            cache.cache_write_tokens or 0,
        )
