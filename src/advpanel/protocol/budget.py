"""The limit on a run's spending, checked before each call with the calls in flight counted."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from advpanel.language import tr, translatable
from advpanel.result import StopCause
from advpanel.seats.base import Prompt, SeatSpec, Usage
from advpanel.seats.prices import estimate

# What holds a model whose price is unknown.
UNPRICED_TOKENS = 2_000_000
_TYPICAL_OUTPUT_TOKENS = 2000


class Stopped(Exception):
    """The run can make no further call. The message says why, in the language of its reader."""

    def __init__(self, cause: StopCause, reason: str, **values: object) -> None:
        self.cause: StopCause = cause
        self._reason, self._values = reason, values

    def __str__(self) -> str:
        return tr(self._reason, **self._values)


def interrupted() -> Stopped:
    return Stopped("interruption", translatable("It was interrupted."))


class Budget:
    def __init__(self, max_cost: float, spent: Iterable[Usage]) -> None:
        self._max_cost = max_cost
        self._dollars, self._unpriced_tokens = 0.0, 0
        for usage in spent:
            self.spend(usage)

    def spend(self, usage: Usage) -> None:
        if usage.cost_usd is None:
            self._unpriced_tokens += usage.input_tokens + usage.output_tokens
        else:
            self._dollars += usage.cost_usd

    @contextmanager
    def reserve(self, spec: SeatSpec, prompt: Prompt) -> Iterator[None]:
        input_tokens = sum(len(message.text.encode()) for message in prompt.messages) // 4
        price = estimate(spec, input_tokens, _TYPICAL_OUTPUT_TOKENS)
        dollars, tokens = (0.0, input_tokens) if price is None else (price, 0)
        if price != 0 and self._dollars + dollars > self._max_cost:
            why = translatable("The next call could pass --max-cost {limit:g}.")
            raise Stopped("budget", why, limit=self._max_cost)
        if tokens and self._unpriced_tokens + tokens > UNPRICED_TOKENS:
            why = translatable("Models of unknown price would pass {limit:,} tokens.")
            raise Stopped("budget", why, limit=UNPRICED_TOKENS)
        self._dollars += dollars
        self._unpriced_tokens += tokens
        try:
            yield
        finally:
            self._dollars -= dollars
            self._unpriced_tokens -= tokens
