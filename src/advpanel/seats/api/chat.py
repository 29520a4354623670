"""Chat completions from servers that follow OpenAI's format only loosely. Imports the SDK."""

from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.openrouter import OpenRouterModel

# Any other word, such as "eos", is a server's own for a reply that ended by itself.
_FINISH_REASONS = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "error": "error",
    "abort": "error",
    "insufficient_system_resource": "error",
}
_USAGE_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")


def _completed(response: ChatCompletion) -> ChatCompletion:
    """Fill in the bookkeeping that a server left out, so that a paid reply is not rejected."""
    body = response.model_dump(warnings=False, exclude_none=True)
    body = {"id": "", "model": "", "provider": ""} | body | {"object": "chat.completion"}
    body["created"] = 0
    for index, choice in enumerate(body.get("choices", ())):
        choice["index"] = index
        choice["message"]["role"] = "assistant"
        choice["finish_reason"] = _FINISH_REASONS.get(choice.get("finish_reason"), "stop")
    if "usage" in body:
        body["usage"] = dict.fromkeys(_USAGE_COUNTS, 0) | body["usage"]
    return ChatCompletion.construct(**body)


class CompatModel(OpenAIChatModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_completed(response))


class RouterModel(OpenRouterModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        return super().validate_completion(_completed(response))
