"""Claude Code."""

import os
import sys
from pathlib import Path

from advpanel.seats.agents.agent import (
    Agent,
    Call,
    folder_from,
    option,
    parse_settings,
    present,
    read_text,
    table,
)
from advpanel.seats.agents.failures import cause_of
from advpanel.seats.agents.launch import Json, Output
from advpanel.seats.base import Failure, Reply, Usage

# Not --bare, which would also ignore the subscription login.
_ARGS = (
    "-p", "--output-format", "stream-json", "--verbose", "--safe-mode", "--tools", "",
    "--strict-mcp-config", "--disable-slash-commands", "--no-session-persistence",
)  # fmt: skip
_ENV = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or @path in the prompt inlines that file
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
}
_BASE_URL = "ANTHROPIC_BASE_URL"
_GATEWAY_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_SUBSCRIPTION_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")


class Claude(Agent):
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    how_to_log_in = "Run `claude auth login`."
    status_args = ("auth", "status")

    def variables(self) -> list[str]:
        return ["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_GIT_BASH_PATH", _BASE_URL, _SUBSCRIPTION_TOKEN]

    def has_login(self) -> bool | None:
        stored = (_home() / ".credentials.json").is_file()
        if stored or os.environ.get(_SUBSCRIPTION_TOKEN) or self.login_is_metered():
            return True
        return None if sys.platform == "darwin" else False  # macOS keeps it in the keychain

    def login_is_metered(self) -> bool:
        settings = _settings()
        names = ("ANTHROPIC_API_KEY", _GATEWAY_TOKEN, *_CLOUDS)
        if "apiKeyHelper" in settings or any(map(table(settings, "env").get, names)):
            return True
        state = folder_from("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
        return '"primaryApiKey"' in read_text(state)  # left by a Console login

    def is_redirected(self) -> bool:
        url = table(_settings(), "env").get(_BASE_URL) or os.environ.get(_BASE_URL)
        return bool(url) and not str(url).rstrip("/").endswith("://api.anthropic.com")

    def objection(self) -> Failure | None:
        if self.spec.key_env or self.login_is_metered() or not self.is_redirected():
            return None
        if not os.environ.get(_GATEWAY_TOKEN):
            return None
        # Without its token, the gateway would be sent the user's subscription token.
        return Failure(
            cause="auth",
            detail=f"{_BASE_URL} names a gateway that has a token of its own",
            remedy=f'Set key_env = "{_GATEWAY_TOKEN}" for this seat, or unset {_BASE_URL}.',
        )

    def prepare(self, folder: Path, system_file: Path, text: str) -> Call:
        args = [
            *_ARGS,
            *option("--system-prompt-file", str(system_file)),
            *option("--model", self.spec.model),
            *option("--effort", self.spec.effort),
        ]
        keeps_name = self.spec.key_env == _GATEWAY_TOKEN
        key_name = _GATEWAY_TOKEN if keeps_name else "ANTHROPIC_API_KEY"
        return Call(args, _ENV | present(**{key_name: self.key, _BASE_URL: self.spec.url}), text)

    def read(self, output: Output, folder: Path) -> Reply | Failure | None:
        if not (results := output.of_type("result")):
            return None
        result = results[-1]
        usage = _usage(result)
        spoken = [e for e in output.of_type("assistant") if not e.get("is_api_error_message")]
        served = spoken[-1]["message"].get("model") if spoken else None
        text = "".join(map(_text, spoken))
        # After a safety stop the CLI tries once more, and that reply has a part withheld.
        if result.get("stop_reason") == "refusal" or result.get("safety_stops"):
            return Reply(text=text, finish="refusal", served=served, usage=usage)
        if "max_output_tokens" in (result.get("api_error"), result.get("terminal_reason")):
            return Reply(text=text, finish="length", served=served, usage=usage)
        words = result.get("result") or ""
        if result.get("is_error") or result.get("num_turns") == 0:
            detail = words or str(result.get("errors") or result.get("subtype"))
            codes = f"{result.get('api_error')} {result.get('terminal_reason')}"
            cause = cause_of(f"{codes} {detail}", result.get("api_error_status"))
            return Failure(cause=cause or "unusable", detail=detail, usage=usage)
        # The CLI has a cut-off reply continued, and `result` is then the last piece only.
        return Reply(text=text or words, served=served, usage=usage)


def _home() -> Path:
    return folder_from("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _settings() -> Json:
    return parse_settings(read_text(_home() / "settings.json"))


def _text(event: Json) -> str:
    return "".join(block["text"] for block in event["message"]["content"] if "text" in block)


def _usage(result: Json) -> Usage:
    tokens = table(result, "usage")
    cached = tokens.get("cache_read_input_tokens", 0)
    uncached = tokens.get("input_tokens", 0) + tokens.get("cache_creation_input_tokens", 0)
    return Usage(
        calls=1,
        input_tokens=uncached + cached,
        cached_tokens=cached,
        output_tokens=tokens.get("output_tokens", 0),
        cost_usd=result.get("total_cost_usd"),
    )
