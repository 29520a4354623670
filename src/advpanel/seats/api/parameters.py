"""The optional parameters of a request, and what a seat has learnt that its server refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from advpanel.seats.api.endpoint import Exchange
from advpanel.seats.api.failures import complaint
from advpanel.seats.base import SeatSpec

# Hidden reasoning counts towards these.
_OUTPUT_TOKENS = 32_000
_ROOMY_OUTPUT_TOKENS = 64_000


@dataclass(frozen=True)
class Parameters:
    spec: SeatSpec
    effort: str | None
    cache: bool
    limit_name: str = "max_tokens"  # the older name, which more compatible servers honour
    refused_limits: frozenset[int] = frozenset()

    @classmethod
    def of(cls, spec: SeatSpec) -> Self:
        return cls(spec, spec.effort, cache=spec.kind != "compat")

    def settings(self, roomy: bool) -> dict[str, Any]:
        """pydantic-ai's model settings for one request."""
        kind = self.spec.kind
        settings: dict[str, Any] = {"max_retries": 0, "cache": self.cache}
        if limit := self._limit(roomy):
            settings["max_tokens"] = limit
        if kind == "openai":
            settings["openai_store"] = False
        if self.effort and kind == "openai":
            settings["openai_reasoning_effort"] = self.effort
        elif self.effort and kind == "openrouter":
            settings["openrouter_reasoning"] = {"effort": self.effort}
        elif self.effort:  # the library picks a level or a token budget, whichever the model takes
            settings["thinking"] = False if self.effort == "none" else self.effort
        return settings

    def chat_fields(self, roomy: bool) -> dict[str, Any]:
        """The same, as fields of a request to a compatible server."""
        fields = {self.limit_name: self._limit(roomy), "reasoning_effort": self.effort}
        return {name: value for name, value in fields.items() if value}

    @property
    def notes(self) -> tuple[str, ...]:
        return effort_notes(self.spec, self.effort)

    def without(self, exchange: Exchange, roomy: bool) -> Self | None:
        """Drop or rename the parameter that a refusal names. None if it names none that we sent."""
        status, refusal = complaint(exchange) or (0, "")
        if status not in (400, 422):
            return None
        if limit := self._limit(roomy):
            too_large = re.search(rf"\b{limit}\b", refusal)
            named = re.search(r"max_?(completion_?|output_?)?tokens", refusal, re.I)
            renamable = self.spec.kind == "compat" and self.limit_name == "max_tokens"
            if named and renamable and not too_large:
                return replace(self, limit_name="max_completion_tokens")
            if named or too_large:
                return replace(self, refused_limits=self.refused_limits | {limit})
        if self.effort and _blames(exchange, refusal, "effort|reasoning|thinking"):
            return replace(self, effort=None)
        if self.cache and _blames(exchange, refusal, "cache"):
            return replace(self, cache=False)
        return None

    def _limit(self, roomy: bool) -> int | None:
        limit = _ROOMY_OUTPUT_TOKENS if roomy else _OUTPUT_TOKENS
        return None if any(refused <= limit for refused in self.refused_limits) else limit


def effort_notes(spec: SeatSpec, sent: str | None) -> tuple[str, ...]:
    return () if sent == spec.effort else (f"the server refused effort {spec.effort!r}",)


def _blames(exchange: Exchange, refusal: str, words: str) -> bool:
    """The library sends some settings only to some models, so look for a key in the request."""
    sent = exchange.response.request.content.decode() if exchange.response else ""
    return bool(re.search(words, refusal, re.I) and re.search(rf'({words})\w*":', sent))
