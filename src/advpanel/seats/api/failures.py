"""Turn a request that went wrong into a cause, the server's own words, and a remedy."""

import math
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from advpanel.seats.api.endpoint import Endpoint, Exchange
from advpanel.seats.base import Cause, Failure
from advpanel.seats.causes import CAUSE_OF_STATUS, first_match

_DETAIL_LENGTH = 400
# OpenAI's codes, which compatible servers borrow, say more than the status that they come with.
_CAUSE_OF_CODE: dict[Cause, str] = {
    "quota": r"insufficient_quota|billing|(credit|insufficient)_balance|(spend|usage)_limit",
    "context": r"context_length",
    "model": r"model_not_found",
    "auth": r"invalid_api_key",
}
# Self-hosted servers and routers tell these apart only in words, under a 400 or a 500.
_CAUSE_OF_WORDS: dict[Cause, str] = {
    "context": r"(exceed|longer|greater|maximum).{0,40}context|context.{0,20}(exceed|overflow)"
    r"|reduce the length",
    "model": r"(invalid|unknown|not a valid) model\b|model.{0,80}not (found|exist)",
}


def unusable_key(endpoint: Endpoint) -> Failure | None:
    """The failure of a seat whose key variable holds nothing that could be sent."""
    variable, key = endpoint.spec.key_env, endpoint.key
    if variable is None or re.fullmatch(r"[!-~]+", key):
        return None
    problem = "holds a character that no key has" if key else "is not set"
    return failure(endpoint, "auth", f"{variable} {problem}")


def complaint(exchange: Exchange) -> tuple[int, str] | None:
    """The status and message of an error response, even one that came inside a 200."""
    response = exchange.response
    if response is None:
        return None
    body = exchange.json()
    error = body.get("error")
    if response.is_success and not error:
        return None
    status = response.status_code
    if response.is_success:
        code = str(error.get("code")) if isinstance(error, dict) else ""
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500
    return status, _message(error or body) or response.text or response.reason_phrase


def diagnose(
    endpoint: Endpoint,
    exchange: Exchange,
    error: Exception | None = None,
    cause: Cause | None = None,
    retry_after: float | None = None,
) -> Failure:
    """Explain a failed request. `cause` and `retry_after` are the SDK's reading, if it has one."""
    response = exchange.response
    if response is None:
        return failure(endpoint, "connection", _root_cause(error), transient=True)
    if response.is_redirect:
        detail = f"HTTP {response.status_code}: redirected to {response.headers.get('location')}"
        return failure(endpoint, "connection", detail)
    if (complained := complaint(exchange)) is None:
        return failure(endpoint, "server", f"a broken reply: {response.text}", transient=True)
    status, message = complained
    cause = cause or first_match(_CAUSE_OF_CODE, _codes(exchange))
    cause = (
        cause or CAUSE_OF_STATUS.get(status) or first_match(_CAUSE_OF_WORDS, message) or "server"
    )
    asked = _seconds(response.headers.get("retry-after", ""))
    return failure(
        endpoint,
        cause,
        f"HTTP {response.status_code}: {message}",
        transient=cause in ("rate_limit", "timeout") or (cause == "server" and status >= 500),
        retry_after=retry_after if asked is None else asked,
    )


def failure(
    endpoint: Endpoint,
    cause: Cause,
    detail: str,
    *,
    transient: bool = False,
    retry_after: float | None = None,
) -> Failure:
    if endpoint.key:
        detail = detail.replace(endpoint.key, "[key]")
    printable = "".join(c if c.isprintable() else " " for c in detail[: 10 * _DETAIL_LENGTH])
    return Failure(
        cause=cause,
        detail=" ".join(printable.split())[:_DETAIL_LENGTH],
        remedy=_remedy(endpoint, cause),
        transient=transient,
        retry_after=retry_after,
    )


def _codes(exchange: Exchange) -> str:
    error = exchange.json().get("error")
    return f"{error.get('code')} {error.get('type')}" if isinstance(error, dict) else ""


def _message(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    # OpenRouter keeps the upstream provider's own words in metadata.
    metadata = error.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    return ": ".join(str(part) for part in (error.get("message"), upstream) if part)


def _root_cause(error: BaseException | None) -> str:
    while error is not None and error.__cause__ is not None and str(error.__cause__):
        error = error.__cause__
    return str(error) or type(error).__name__


def _seconds(retry_after: str) -> float | None:
    """Retry-After is a number of seconds or a date."""
    with suppress(ValueError):
        seconds = float(retry_after)
        return max(seconds, 0.0) if math.isfinite(seconds) else None
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0.0)
    return None


def _remedy(endpoint: Endpoint, cause: Cause) -> str:
    spec, url = endpoint.spec, endpoint.url
    account = f"the account behind {spec.key_env or url}"
    remedies: dict[Cause, str] = {
        "auth": f"Set {spec.key_env} to a key that {url} accepts for this model."
        if spec.key_env
        else "No key was sent. Name its variable with this seat's key_env in the config.",
        "quota": f"Add credit or raise the quota of {account}, or choose another seat with -m.",
        "rate_limit": f"Wait, lower this seat's concurrency, or raise the limit of {account}.",
        "model": f"Check the model id {spec.model!r} and the endpoint {url}.",
        "context": "Send less material, or choose a model with a larger context window.",
        "connection": f"Check that {url} is the right address and can be reached.",
    }
    if spec.kind == "ollama":
        remedies["model"] = f"Run `ollama pull {spec.model}`, or pick one from `ollama list`."
        remedies["context"] = "Send less material, or raise this seat's context_tokens."
        remedies["connection"] = f"Run `ollama serve`, or set OLLAMA_HOST if it is not at {url}."
    elif spec.kind == "compat":
        remedies["model"] += " Most servers' addresses end in /v1."
        remedies["context"] = "Send less material, or raise the server's context size."
    return remedies.get(cause, "Try again later, or choose another seat with -m.")
