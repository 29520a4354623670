"""The pydantic-ai model for each kind of seat. Each function imports only its own SDK."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from advpanel.seats.base import Kind

if TYPE_CHECKING:
    from httpx2 import AsyncClient
    from openai import AsyncOpenAI
    from pydantic_ai.models import Model
    from pydantic_ai.profiles import ModelProfile

# An SDK with no key looks for one in the environment. The endpoint swaps this for the seat's own.
_PLACEHOLDER_KEY = "unused"
_PROFILE: "ModelProfile" = {
    "deprecation": None,  # or a Python warning lands in the middle of the progress display
    # The library would cut these tags out of the middle of an answer, so give it unseen ones.
    "thinking_tags": ("\0<think>", "\0</think>"),
}


def _anthropic(name: str, url: str, http: "AsyncClient") -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(api_key=_PLACEHOLDER_KEY, base_url=url, http_client=http, timeout=None)
    return AnthropicModel(
        name, provider=AnthropicProvider(anthropic_client=client), profile=_PROFILE
    )


def _google(name: str, url: str, http: "AsyncClient") -> "Model":
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(api_key=_PLACEHOLDER_KEY, base_url=url, http_client=http)
    return GoogleModel(name, provider=provider, profile=_PROFILE)


def _openai(name: str, url: str, http: "AsyncClient") -> "Model":
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_client(url, http))
    return OpenAIResponsesModel(name, provider=provider, profile=_PROFILE)


def _openrouter(name: str, url: str, http: "AsyncClient") -> "Model":
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    from advpanel.seats.api.router import RouterModel

    provider = OpenRouterProvider(openai_client=_client(url, http))
    return RouterModel(name, provider=provider, profile=_PROFILE)


def _client(url: str, http: "AsyncClient") -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    return AsyncOpenAI(api_key=_PLACEHOLDER_KEY, base_url=url, http_client=http)


MODELS: dict[Kind, Callable[[str, str, "AsyncClient"], "Model"]] = {
    "anthropic": _anthropic,
    "google": _google,
    "openai": _openai,
    "openrouter": _openrouter,
}
