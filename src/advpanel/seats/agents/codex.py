"""Codex."""

import base64
import contextlib
import json
import re
import shutil
import time
import tomllib
from pathlib import Path

from advpanel.seats.agents.agent import (
    Agent,
    Call,
    folder_from,
    memory_notes,
    option,
    present,
    read_text,
    table,
)
from advpanel.seats.agents.failures import cause_of
from advpanel.seats.agents.launch import Json, Output, json_object
from advpanel.seats.base import Failure, Reply, SeatSpec, Usage

_ARGS = (
    "exec", "--json", "--skip-git-repo-check", "--ephemeral", "--ignore-rules", "-s", "read-only",
)  # fmt: skip
_FEATURES_OFF = (
    "hooks", "plugins", "apps", "memories", "shell_tool", "shell_snapshot", "unified_exec",
    "view_image", "image_generation", "goals", "sleep_tool", "tool_suggest", "browser_use",
    "computer_use", "unbounded_connection_retries",
)  # fmt: skip
_LEAN: Json = {
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "agents.enabled": False,
    "analytics.enabled": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
# All that a seat takes from the user's config.toml: who answers, and how to log in.
_CARRIED = (
    "model", "model_provider", "openai_base_url", "chatgpt_base_url",
    "cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
)  # fmt: skip
_LOGIN = "auth.json"
_REFRESH_SECONDS = 360  # Codex renews a token in its last five minutes
_SKILL_DEPTH = 7


class Codex(Agent):
    package = "@openai/codex"
    tested_version = "0.177.4"
    how_to_log_in = "Run `codex login`."
    status_args = ("login", "status")

    def __init__(self, spec: SeatSpec) -> None:
        super().__init__(spec)
        self._lean = dict(_LEAN)
        self._home = folder_from("CODEX_HOME", Path.home() / ".codex")
        self._config: Json = {}
        self._config_error: str | None = None
        try:
            self._config = tomllib.loads(read_text(self._home / "config.toml"))
        except tomllib.TOMLDecodeError as error:
            self._config_error = f"{self._home / 'config.toml'} is not valid: {error}"
        self._provider_name = str(self._config.get("model_provider", "openai"))
        self._provider = table(self._config, "model_providers", self._provider_name)

    def variables(self) -> list[str]:
        own = [self._provider.get("env_key"), *table(self._provider, "env_http_headers").values()]
        return ["CODEX_HOME", "CODEX_CA_CERTIFICATE", *filter(None, own)]

    def has_login(self) -> bool | None:
        if (self._home / _LOGIN).is_file() or self._has_own_provider():
            return True
        return None if self._may_use_keyring() else False

    def login_is_metered(self) -> bool:
        login = json_object(read_text(self._home / _LOGIN))
        has_only_key = bool(login.get("OPENAI_API_KEY")) and not login.get("tokens")
        return self._has_own_provider() or has_only_key

    def is_redirected(self) -> bool:
        return self._provider_name != "openai" or "openai_base_url" in self._config

    def objection(self) -> Failure | None:
        if self._config_error is None:
            return None
        return Failure(cause="launch", detail=self._config_error, remedy="Correct that file.")

    def prepare(self, folder: Path, system_file: Path, text: str) -> Call:
        args = [*_ARGS, *option("-m", self.spec.model)]
        env = present(**{self._provider.get("env_key", "CODEX_API_KEY"): self.key})
        lines = [f"{key}={_toml(value)}" for key, value in self._settings(system_file).items()]
        # No flag keeps AGENTS.md out, but a home of its own does.
        home = _scratch_home(folder)
        home.mkdir()
        if self._can_log_in_from(home):
            (home / "config.toml").write_text("\n".join(lines), encoding="utf-8")
            return Call([*args, "-"], env | {"CODEX_HOME": str(home)}, text)
        overrides = [word for line in lines for word in ("-c", line)]
        notes = memory_notes(self._home / "AGENTS.override.md", self._home / "AGENTS.md")
        return Call([*args, "--ignore-user-config", *overrides, "-"], env, text, notes[:1])

    def _settings(self, system_file: Path) -> Json:
        settings = {key: self._config[key] for key in _CARRIED if key in self._config}
        settings |= present(openai_base_url=self.spec.url, model_reasoning_effort=self.spec.effort)
        if self._provider:
            provider = self._provider | present(base_url=self.spec.url)
            settings["model_providers"] = {self._provider_name: provider}
        if "openai_base_url" in settings:  # another server may not read zstd
            settings["features.enable_request_compression"] = False
        return settings | {
            **self._lean,
            "approval_policy": "never",
            "model_instructions_file": str(system_file),
            # $name in a prompt inlines any skill that is enabled.
            "skills.config": [{"path": str(path), "enabled": False} for path in self._skills()],
        }

    def _skills(self) -> list[Path]:
        roots = (Path.home() / ".agents", self._home, Path("/etc/codex"))
        patterns = [f"skills/{'*/' * depth}SKILL.md" for depth in range(_SKILL_DEPTH)]
        return [path for root in roots for pattern in patterns for path in root.glob(pattern)]

    def _can_log_in_from(self, home: Path) -> bool:
        if self.key or self._has_own_provider():
            return True
        # A keyring entry is filed under the path of the real home.
        if self._may_use_keyring() or not (self._home / _LOGIN).is_file():
            return False
        with contextlib.suppress(OSError):  # Windows may not allow links
            (home / _LOGIN).symlink_to(self._home / _LOGIN)
            return True
        return False

    def _has_own_provider(self) -> bool:
        return self._provider_name != "openai" and not self._provider.get("requires_openai_auth")

    def _may_use_keyring(self) -> bool:
        return bool(self._config.get("cli_auth_credentials_store", "file") != "file")

    def refresh_is_due(self) -> bool:
        token = table(json_object(read_text(self._home / _LOGIN)), "tokens").get("access_token")
        try:
            claims = json.loads(base64.urlsafe_b64decode(f"{str(token).split('.')[1]}=="))
            return not self.key and float(claims["exp"]) < time.time() + _REFRESH_SECONDS
        except (IndexError, KeyError, TypeError, ValueError):
            return False

    def tidy(self, folder: Path) -> None:
        # A refresh that replaces the link leaves the only valid token here.
        login = _scratch_home(folder) / _LOGIN
        if (
            not (self.key or self._has_own_provider())
            and login.is_file()
            and not login.is_symlink()
        ):
            shutil.copyfile(login, self._home / _LOGIN)

    def adapt(self, call: Call, output: Output) -> bool:
        # As a flag, a setting that this version lacks is fatal. It has nothing to switch off.
        unknown = re.search(r"unknown configuration field `([\w.]+)`", output.stderr)
        if not unknown or output.events:
            return False
        sent = {arg.partition("=")[0] for arg in call.args} & _LEAN.keys()
        rejected = [key for key in sent if f"{key}.".startswith(f"{unknown[1]}.")]
        for key in rejected:
            self._lean.pop(key, None)
        return bool(rejected)

    def is_hopeless(self, line: bytes) -> bool:
        event = json_object(line)
        return event.get("type") == "error" and "content_filter" in str(event.get("message"))

    def read(self, output: Output, folder: Path) -> Reply | Failure | None:
        items = [event["item"] for event in output.of_type("item.completed")]
        texts = [item["text"] for item in items if item["type"] == "agent_message"]
        notices = "\n".join(item["message"] for item in items if item["type"] == "error")
        reroute = re.search(r"^model rerouted: \S+ -> (\S+)", notices, re.MULTILINE)
        completed = output.of_type("turn.completed")
        reply = Reply(
            text=texts[-1] if texts else "",
            served=reroute[1] if reroute else None,
            usage=_usage(table(completed[-1], "usage") if completed else {}),
        )
        if completed:  # error events also occur in runs that succeed
            return reply
        errors = output.of_type("error") + [e["error"] for e in output.of_type("turn.failed")]
        if not errors:
            return None
        words = errors[-1]["message"]
        if reason := re.search(r"reason: (max_output_tokens|content_filter)", words):
            finish = "length" if reason[1] == "max_output_tokens" else "refusal"
            return reply.model_copy(update={"finish": finish})
        status = re.search(r"status\W{1,3}(\d{3})\b", words)
        cause = cause_of(words, int(status[1]) if status else None)
        return Failure(cause=cause or "unusable", detail=words)


def _scratch_home(folder: Path) -> Path:
    return folder.parent / "codex"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _usage(tokens: Json) -> Usage:
    return Usage(
        calls=1,
        input_tokens=tokens.get("input_tokens", 0),
        cached_tokens=tokens.get("cached_input_tokens", 0),
        output_tokens=tokens.get("output_tokens", 0),
        cost_usd=None,
    )
