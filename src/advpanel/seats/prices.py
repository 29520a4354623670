"""What calls cost in US dollars, from the table bundled with genai-prices. None is unknown."""

from contextlib import suppress

from advpanel.seats.agents import is_subscription
from advpanel.seats.base import Kind, SeatSpec, Usage

_UNMETERED: frozenset[Kind] = frozenset({"ollama", "local"})
# Who bills an agent CLI that has been given a key. OpenCode's model id names its own provider.
_AGENT_VENDORS: dict[Kind, str | None] = {
    "claude": "anthropic",
    "codex": "openai",
    "gemini": "google",
    "opencode": None,
}


def cost(
    spec: SeatSpec,
    model: str | None,
    input_tokens: int,
    cached_tokens: int,
    output_tokens: int,
    cache_write_tokens: int = 0,
) -> float | None:
    """Price one call that `model` served. Cache reads and writes are part of `input_tokens`."""
    if spec.kind in _UNMETERED or is_subscription(spec):
        return 0.0
    model = model or spec.model
    # A CLI's own key may belong to a gateway or a cloud, whose prices are not the vendor's.
    has_own_key = spec.kind in _AGENT_VENDORS and spec.key_env is None
    if spec.kind == "cmd" or has_own_key or model is None:
        return None

    from genai_prices import Usage as Counts
    from genai_prices import calc_price

    provider, model = _listing(spec, model)
    with suppress(LookupError, ValueError):  # an unlisted model, or counts that do not add up
        usage = Counts(
            input_tokens=input_tokens,
            cache_read_tokens=cached_tokens,
            cache_write_tokens=cache_write_tokens,
            output_tokens=output_tokens,
        )
        return float(calc_price(usage, model, provider_id=provider).total_price)
    return None


def metered(
    spec: SeatSpec, model: str | None, read: int, cached: int, written: int, stored: int
) -> Usage:
    """One call's usage from a server's own counts. No count is not the same as no charge."""
    return Usage(
        calls=1,
        input_tokens=read,
        cached_tokens=cached,
        output_tokens=written,
        cost_usd=cost(spec, model, read, cached, written, stored) if read else None,
    )


def estimate(spec: SeatSpec, input_tokens: int, output_tokens: int) -> float | None:
    """Price a call before it is made, assuming that nothing is cached."""
    return cost(spec, None, input_tokens, 0, output_tokens)


def _listing(spec: SeatSpec, model: str) -> tuple[str | None, str]:
    """The provider and id to look up. With no provider, the table finds the model's maker."""
    if spec.kind == "opencode":
        provider, _, name = (spec.model or "").partition("/")
        return provider, name
    if spec.kind == "compat":
        return _host(spec.url or "") or ("openrouter" if "/" in model else None), model
    return _AGENT_VENDORS.get(spec.kind, spec.kind), model


def _host(url: str) -> str | None:
    """The listed provider that serves this URL, whose price may differ from the maker's."""
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider(None, None, url).id
    return None
