"""The vendors' APIs, through pydantic-ai's direct interface."""

from typing import TYPE_CHECKING, Any, Literal, cast

from advpanel.seats import prices
from advpanel.seats.api.endpoint import Endpoint, Exchange, watch
from advpanel.seats.api.failures import complaint, diagnose, failure, unusable_key
from advpanel.seats.api.loading import load
from advpanel.seats.api.parameters import Parameters
from advpanel.seats.api.providers import MODELS
from advpanel.seats.api.replies import without_reasoning
from advpanel.seats.base import Cause, Failure, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.caching import opening_pieces

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage, ModelResponse, UserContent
    from pydantic_ai.models import Model
    from pydantic_ai.settings import ModelSettings

_FINISHES: dict[str | None, Literal["stop", "length", "refusal"]] = {
    "length": "length",
    "content_filter": "refusal",
}


class ApiBackend:
    def __init__(self, spec: SeatSpec) -> None:
        self._spec = spec
        self._endpoint = Endpoint(spec)
        self._parameters = Parameters.of(spec)
        self._model: Model | None = None

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        if refused := unusable_key(self._endpoint):
            return refused
        parameters, exchange = self._parameters, watch()
        try:
            response = await _request(await self._load(), prompt, parameters.settings(prompt.roomy))
        # Given a body that they do not expect, the SDKs raise anything from KeyError up.
        except Exception as error:
            if fewer := parameters.without(exchange, prompt.roomy):
                self._parameters = fewer
                return await self.complete(prompt)
            return self._failure(exchange, error)
        if _broke_off(response) or complaint(exchange):
            broken = diagnose(self._endpoint, exchange)
            return broken.model_copy(update={"usage": self._usage(response, None)})
        return self._reply(response, exchange)

    async def close(self) -> None:
        self._model = None
        await self._endpoint.close()

    async def _load(self) -> "Model":
        if self._model is None:
            build, name = MODELS[self._spec.kind], self._spec.model or ""
            http = await self._endpoint.client()
            self._model = await load(lambda: build(name, self._endpoint.url, http))
        return self._model

    def _reply(self, response: "ModelResponse", exchange: Exchange) -> Reply:
        # The library puts the requested id where a response names no model, so read the body.
        # Only a stream has no JSON body, and its first event always names one.
        body = exchange.json()
        named = body.get("model") or body.get("modelVersion") if body else response.model_name
        served = named if isinstance(named, str) and named else None
        text = "".join(part.content for part in response.parts if part.part_kind == "text")
        return Reply(
            text=without_reasoning(text),
            finish=_FINISHES.get(response.finish_reason, "stop"),
            served=served,
            usage=self._usage(response, served),
            notes=self._parameters.notes,
        )

    def _usage(self, response: "ModelResponse", served: str | None) -> Usage:
        used = response.usage
        counts = used.input_tokens, used.cache_read_tokens, used.output_tokens
        return prices.metered(self._spec, served, *counts, used.cache_write_tokens)

    def _failure(self, exchange: Exchange, error: Exception) -> Failure:
        from pydantic_ai import exceptions

        if isinstance(error, exceptions.UserError) and exchange.response is None:
            return failure(self._endpoint, "model", str(error))  # refused before it was sent
        # The library knows each vendor's way to say these under a status that means less.
        causes: dict[type[Exception], Cause] = {
            exceptions.ModelAuthenticationError: "auth",
            exceptions.ModelQuotaExceededError: "quota",
            exceptions.ModelNotFoundError: "model",
            exceptions.ModelContextWindowExceededError: "context",
        }
        cause = next((cause for kind, cause in causes.items() if isinstance(error, kind)), None)
        wait = error.retry_after if isinstance(error, exceptions.ModelAPIError) else None
        return diagnose(self._endpoint, exchange, error, cause, wait)


def _broke_off(response: "ModelResponse") -> bool:
    reasons = response.finish_reason, (response.provider_details or {}).get("finish_reason")
    return "error" in reasons or not (response.parts or response.finish_reason)


async def _request(model: "Model", prompt: Prompt, settings: dict[str, Any]) -> "ModelResponse":
    from pydantic_ai import ModelRequest, ModelResponse, SystemPromptPart, TextPart, UserPromptPart
    from pydantic_ai.direct import model_request

    messages: list[ModelMessage] = [
        ModelRequest([UserPromptPart(message.text)])
        if message.role == "user"
        else ModelResponse([TextPart(message.text)])
        for message in prompt.messages
    ]
    if settings["cache"] and prompt.cache_points:
        messages[0] = ModelRequest([UserPromptPart(_marked(prompt))])
    if prompt.system:
        messages.insert(0, ModelRequest([SystemPromptPart(prompt.system)]))
    return await model_request(
        model, messages, model_settings=cast("ModelSettings", settings), instrument=False
    )


def _marked(prompt: Prompt) -> "list[UserContent]":
    """The first message, with a marker where each shared beginning ends."""
    from pydantic_ai import CachePoint

    first, *later = opening_pieces(prompt)
    content: list[UserContent] = [first]
    for piece in later:
        content += [CachePoint(), piece]
    return content
