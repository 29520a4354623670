"""Chat completions from servers that follow OpenAI's format only loosely. Imports the SDK."""

from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.openrouter import OpenRouterModel

_FINISH_REASONS = ("stop", "length", "content_filter", "error")
_USAGE_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")


def _completed(response: ChatCompletion) -> ChatCompletion:
    """Fill in the bookkeeping that a server left out, so that a paid reply is not rejected."""
    body = response.model_dump(warnings=False, exclude_none=True)
    body = {"id": "", "model": "", "provider": ""} | body | {"object": "chat.completion"}
    body["created"] = 0
    for index, choice in enumerate(body.get("choices", ())):
        choice["index"] = index
        choice["message"]["role"] = "assistant"
        if choice.get("finish_reason") not in _FINISH_REASONS:
            choice["finish_reason"] = "stop"
    if "usage" in body:
        body["usage"] = dict.fromkeys(_USAGE_COUNTS, 0) | body["usage"]
    return ChatCompletion.construct(**body)


class CompatModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_completed(response))


class RouterModel(OpenRouterModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_completed(response))
