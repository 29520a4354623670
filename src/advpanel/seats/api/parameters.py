"""The optional parameters of a request, and what a seat has learnt that its server refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from advpanel.errors import UsageError
from advpanel.seats.base import SeatSpec

# Hidden reasoning counts towards these.
_OUTPUT_TOKENS = 32_000
_ROOMY_OUTPUT_TOKENS = 64_000
# pydantic-ai turns these into a level or a token budget, whichever the model takes.
_TRANSLATED_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class Parameters:
    spec: SeatSpec
    effort: str | None
    cache: bool
    limit_name: str = "max_tokens"  # the older name, which more compatible servers honour
    refused_limits: frozenset[int] = frozenset()

    @classmethod
    def of(cls, spec: SeatSpec) -> Self:
        if spec.kind in ("anthropic", "google") and spec.effort not in (None, *_TRANSLATED_EFFORTS):
            choices = ", ".join(_TRANSLATED_EFFORTS)
            raise UsageError(f"{spec.name}: effort {spec.effort!r} is not one of {choices}")
        return cls(spec, spec.effort, cache=spec.kind != "compat")

    def settings(self, roomy: bool) -> dict[str, Any]:
        """pydantic-ai's model settings for one request."""
        kind = self.spec.kind
        settings: dict[str, Any] = {"max_retries": 0, "cache": self.cache}
        if limit := self._limit(roomy):
            named = {"extra_body": {self.limit_name: limit}}
            settings |= named if kind == "compat" else {"max_tokens": limit}
        if kind == "openai":
            settings["openai_store"] = False
        if self.effort and kind in ("openai", "compat"):
            settings["openai_reasoning_effort"] = self.effort
        elif self.effort and kind == "openrouter":
            settings["openrouter_reasoning"] = {"effort": self.effort}
        elif self.effort:
            settings["thinking"] = False if self.effort == "none" else self.effort
        return settings

    def without(self, refusal: str, roomy: bool) -> Self | None:
        """Drop or rename the parameter that a refusal names. None if it names none that we sent."""
        if limit := self._limit(roomy):
            too_large = re.search(rf"\b{limit}\b", refusal)
            named = re.search(r"max_?(completion_?|output_?)?tokens", refusal, re.I)
            renamable = self.spec.kind == "compat" and self.limit_name == "max_tokens"
            if named and renamable and not too_large:
                return replace(self, limit_name="max_completion_tokens")
            if named or too_large:
                return replace(self, refused_limits=self.refused_limits | {limit})
        if self.effort and re.search("effort|reasoning|thinking", refusal, re.I):
            return replace(self, effort=None)
        if self.cache and "cache" in refusal:
            return replace(self, cache=False)
        return None

    def _limit(self, roomy: bool) -> int | None:
        limit = _ROOMY_OUTPUT_TOKENS if roomy else _OUTPUT_TOKENS
        return None if any(refused <= limit for refused in self.refused_limits) else limit
