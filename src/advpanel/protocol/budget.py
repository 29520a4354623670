"""The limit on spending, checked before each call with the calls in flight counted."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import NamedTuple

from advpanel.language import tr, translatable
from advpanel.result import StopCause
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.prices import estimate

# What holds a model whose price is unknown: tokens in one run, and a nominal price in many.
UNPRICED_TOKENS = 2_000_000
UNPRICED_USD_PER_MILLION = 2.5
_TYPICAL_OUTPUT_TOKENS = 2000
# Looking a price up is slow, so estimates are made in steps that can be remembered.
_TOKEN_STEP = 250
# What a call counts for if it reports neither its cost nor its tokens.
_UNCOUNTED_TOKENS = 4000


class Stopped(Exception):
    """The run can make no further call. The message says why, in the language of its reader."""

    def __init__(self, cause: StopCause, reason: str, **values: object) -> None:
        self.cause: StopCause = cause
        self._reason, self._values = reason, values

    def __str__(self) -> str:
        return tr(self._reason, **self._values)


def interrupted() -> Stopped:
    return Stopped("interruption", translatable("It was interrupted."))


class Charge(NamedTuple):
    dollars: float
    tokens: int  # of unknown price


class Budget:
    """One run's."""

    def __init__(self, max_cost: float) -> None:
        self.max_cost = max_cost
        self.usage = Usage()
        self.spent = Charge(0, 0)
        self._in_flight: list[Charge] = []
        self._landed = asyncio.Event()
        self._estimated = self._billed = 0.0

    @property
    def unpriced_rule(self) -> str:
        return f"Calls that report no cost are held to {UNPRICED_TOKENS:,} tokens in all."

    @property
    def overrun(self) -> float:
        """How many times their estimates the calls so far have cost, or 1 if they cost less."""
        return max(1, self._billed / self._estimated) if self._estimated else 1

    def charge(self, usage: Usage) -> Charge:
        if usage.cost_usd is not None:
            return Charge(usage.cost_usd, 0)
        tokens = usage.input_tokens + usage.output_tokens
        return Charge(0, tokens or usage.calls * _UNCOUNTED_TOKENS)

    def spend(self, usage: Usage) -> None:
        self.usage += usage
        self.spent = _total([self.spent, self.charge(usage)])

    async def pay_for(
        self, spec: SeatSpec, prompt: Prompt, call: Callable[[], Awaitable[Reply | Failure]]
    ) -> Reply | Failure:
        """Make a call if it fits. One that would fit but for those in flight waits for them."""
        guess = self.charge(_expected(spec, _input_tokens(prompt)))
        while True:
            held = Charge(guess.dollars * self.overrun, guess.tokens)
            if stop := self._refusal(held, []):
                raise stop
            if not self._refusal(held, self._in_flight):
                break
            self._landed.clear()
            await self._landed.wait()
        self._in_flight.append(held)
        try:
            outcome = await call()
        finally:
            self._in_flight.remove(held)
            self._landed.set()
        self.spend(usage := outcome.usage or Usage(calls=1))
        if usage.cost_usd is None and is_priced(spec):
            # It timed out, or its server counts nothing. It may have been billed all the same.
            self.spent = _total([self.spent, held])
        if isinstance(outcome, Reply):
            self._estimated += guess.dollars
            self._billed += self.charge(outcome.usage).dollars
        return outcome

    def _refusal(self, call: Charge, others: list[Charge]) -> Stopped | None:
        total = _total([self.spent, call, *others])
        if any(call) and total.dollars > self.max_cost:
            why = translatable("The next call could pass --max-cost {limit:g}.")
            return Stopped("budget", why, limit=self.max_cost)
        if call.tokens and total.tokens > UNPRICED_TOKENS:
            why = translatable("Models of unknown price would pass {limit:,} tokens.")
            return Stopped("budget", why, limit=UNPRICED_TOKENS)
        return None


class SharedBudget(Budget):
    """Many runs'. No fixed number of tokens suits them, so --max-cost holds unpriced calls too."""

    @property
    def unpriced_rule(self) -> str:
        return (
            f"Calls that report no cost count ${UNPRICED_USD_PER_MILLION:.2f} for each million"
            " tokens towards --max-cost."
        )

    def charge(self, usage: Usage) -> Charge:
        dollars, tokens = super().charge(usage)
        return Charge(dollars + tokens * UNPRICED_USD_PER_MILLION / 1e6, 0)


def is_priced(spec: SeatSpec) -> bool:
    return _expected(spec, _TOKEN_STEP).cost_usd is not None


def _input_tokens(prompt: Prompt) -> int:
    size = sum(len(message.text.encode()) for message in prompt.messages)
    return _TOKEN_STEP * (size // 4 // _TOKEN_STEP + 1)


@lru_cache(maxsize=1024)
def _expected(spec: SeatSpec, read: int) -> Usage:
    price = estimate(spec, read, _TYPICAL_OUTPUT_TOKENS)
    return Usage(calls=1, input_tokens=read, output_tokens=_TYPICAL_OUTPUT_TOKENS, cost_usd=price)


def _total(charges: list[Charge]) -> Charge:
    dollars, tokens = zip(*charges, strict=True)
    return Charge(sum(dollars), sum(tokens))
