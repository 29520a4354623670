"""OpenRouter, whose upstream servers follow OpenAI's format only loosely. Imports the SDK."""

from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.models.openrouter import OpenRouterModel

from advpanel.seats.api.compat import FINISH_REASONS

_USAGE_COUNTS = ("prompt_tokens", "completion_tokens", "total_tokens")


class RouterModel(OpenRouterModel):
    def validate_completion(self, response: ChatCompletion) -> Any:
        """Fill in the bookkeeping that a server left out, so that a paid reply is not rejected."""
        body = response.model_dump(warnings=False, exclude_none=True)
        body = {"id": "", "model": "", "provider": ""} | body | {"object": "chat.completion"}
        body["created"] = 0
        for index, choice in enumerate(body.get("choices", ())):
            choice["index"] = index
            choice["message"]["role"] = "assistant"
            choice["finish_reason"] = FINISH_REASONS.get(choice.get("finish_reason"), "stop")
        if "usage" in body:
            body["usage"] = dict.fromkeys(_USAGE_COUNTS, 0) | body["usage"]
        return super().validate_completion(ChatCompletion.construct(**body))
