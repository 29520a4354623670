"""Gemini CLI."""

import json
import os
import re
from pathlib import Path

from advpanel.seats.agents.agent import (
    Agent,
    Call,
    folder_from,
    memory_notes,
    option,
    parse_settings,
    present,
    read_text,
    table,
)
from advpanel.seats.agents.failures import cause_of
from advpanel.seats.agents.launch import Json, Output, json_object
from advpanel.seats.base import Failure, Reply, Usage

_ARGS = ("-o", "json", "-e", "none", "--allowed-mcp-server-names", "__none__")
# With --skip-trust in place of the variable, the settings below would not load.
_ENV = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
_SETTINGS: Json = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    # Plan mode is not read-only, and Google rejects an empty tool list.
    "tools": {"core": ["list_directory"], "sandbox": False, "discoveryCommand": ""},
    "mcp": {"serverCommand": ""},
    "context": {
        "includeDirectoryTree": False,
        "memoryBoundaryMarkers": [],
        "fileFiltering": {"respectGeminiIgnore": True},
    },
    "general": {"maxAttempts": 2},
    "model": {"maxSessionTurns": 3, "disableLoopDetection": True},
    "privacy": {"usageStatisticsEnabled": False},
}
_BASE_URL = "GOOGLE_GEMINI_BASE_URL"
_AUTH_EXIT_CODE = 41
_MENTION = re.compile(r"""(?<!\\)@(?:"[^"\n\r]*"|\\.|[^ \t\n\r,;!?()\[\]{}"'`])+""")
_LEAVES_FOLDER = re.compile(r'@[/\\~]|\.\.|:\\|["\\:][^"\\:/]*/')
_LOGIN_LINE = re.compile(r"^(?:export )?(?:GEMINI_API_KEY|GOOGLE_\w+)\s*=.*", re.MULTILINE)


class Gemini(Agent):
    package = "@google/gemini-cli"
    tested_version = "0.72.0"
    how_to_log_in = 'Set key_env = "GEMINI_API_KEY" for this seat, or run `gemini` and log in.'

    def variables(self) -> list[str]:
        cloud = ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"]
        if _auth_type() == "vertex-ai":
            cloud.append("GOOGLE_APPLICATION_CREDENTIALS")
        return ["GEMINI_CLI_HOME", _BASE_URL, *cloud]

    def has_login(self) -> bool | None:
        if _auth_type() == "gemini-api-key":  # a key in the environment needs key_env
            if "GEMINI_API_KEY" in _dotenv():
                return True
            return False if os.environ.get("GEMINI_API_KEY") else None
        if (_home() / "oauth_creds.json").is_file():
            return True
        return None if _auth_type() else False

    def login_is_metered(self) -> bool:
        auth_type = _auth_type()
        return auth_type != "oauth-personal" if auth_type else "_API_KEY" in _dotenv()

    def is_redirected(self) -> bool:
        return bool(os.environ.get(_BASE_URL)) or _BASE_URL in _dotenv()

    def prepare(self, folder: Path, system_file: Path, text: str) -> Call:
        (folder / ".gemini").mkdir()
        (folder / ".gemini/settings.json").write_text(json.dumps(self._settings(folder)))
        # The CLI loads the nearest .env, which would otherwise be in the shared temporary folder.
        (folder / ".gemini/.env").write_text("" if self.key else _dotenv(), encoding="utf-8")
        # No @name in the folder resolves now, so only a mention that leaves it needs escaping.
        (folder / ".geminiignore").write_text("*\n")
        escaped = _MENTION.sub(_escape, text)
        notes = ["paths after an @ sign were sent as \\@path"] if escaped != text else []
        env = _ENV | present(GEMINI_SYSTEM_MD=str(system_file), **{_BASE_URL: self.spec.url})
        if self.key:  # no login is needed, so none of the user's files are
            home = folder.parent / "home"
            home.mkdir()
            env |= {"GEMINI_API_KEY": self.key, "GEMINI_CLI_HOME": str(home)}
        else:
            names = table(_user_settings(), "context").get("fileName", [])
            names = {"GEMINI.md", *([names] if isinstance(names, str) else names)}
            notes += memory_notes(*(_home() / name for name in sorted(names)))
        return Call([*_ARGS, *option("-m", self.spec.model)], env, escaped, tuple(notes))

    def _settings(self, folder: Path) -> Json:
        # A local trace is the only place where the CLI shows how a reply ended.
        trace = {"enabled": True, "target": "local", "logPrompts": False}
        settings = _SETTINGS | {"telemetry": trace | {"outfile": str(_trace_file(folder))}}
        if self.key:
            settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        if self.spec.effort:
            thinking = {"thinkingConfig": {"thinkingLevel": self.spec.effort.upper()}}
            override = {"match": {"overrideScope": "core"}}
            settings["modelConfigs"] = {
                "customOverrides": [override | {"modelConfig": {"generateContentConfig": thinking}}]
            }
        return settings

    def read(self, output: Output, folder: Path) -> Reply | Failure | None:
        report = _last_object(output.stdout)
        if "response" not in report:
            report = _from_events(output)
        if not report:
            return _api_failure(output)
        models = table(report, "stats", "models")
        # A router model is listed too, under another role.
        main = [name for name in models if "main" in models[name].get("roles", ["main"])]
        reply = Reply(
            text=report["response"], served=main[-1] if main else None, usage=_usage(models)
        )
        words = table(report, "error").get("message") or " ".join(report.get("warnings", []))
        trace = read_text(_trace_file(folder)).partition('"role": "main"')[2]  # past the router
        endings = re.findall(r'finish_reasons": \[\s*"?(\w*)', trace)
        if "blocked due to" in words or endings[-1:] == ["content_filter"]:
            return reply.model_copy(update={"finish": "refusal"})
        if "token limit" in words or endings[-1:] == ["length"]:
            return reply.model_copy(update={"finish": "length"})
        if words and "empty response" not in words:
            return Failure(cause=cause_of(words) or "unusable", detail=words, usage=reply.usage)
        if re.search("NO_FINISH_REASON|network_retry_attempt", trace):
            detail = "the stream was cut, and the CLI joined its text to that of the retry"
            return Failure(cause="connection", detail=detail, usage=reply.usage)
        is_unsent = "stats" in report and not main and not reply.text
        if is_unsent or "stdin input truncated" in output.stderr:
            return Failure(cause="context", detail="the prompt is too long for the CLI to send")
        return reply


def _home() -> Path:
    return folder_from("GEMINI_CLI_HOME", Path.home()) / ".gemini"


def _user_settings() -> Json:
    return parse_settings(read_text(_home() / "settings.json"))


def _auth_type() -> str | None:
    return table(_user_settings(), "security", "auth").get("selectedType")


def _dotenv() -> str:
    """The lines of the user's .env file that belong to this CLI's login."""
    text = read_text(_home() / ".env") or read_text(_home().parent / ".env")
    return "\n".join(_LOGIN_LINE.findall(text))


def _trace_file(folder: Path) -> Path:
    return folder.parent / "trace.json"


def _escape(mention: re.Match[str]) -> str:
    return mention[0].replace("@", "\\@") if _LEAVES_FOLDER.search(mention[0]) else mention[0]


def _last_object(text: str) -> Json:
    """The JSON object that ends a stream, after any banner or stack trace."""
    return json_object(text[text.rfind("\n{") + 1 :])


def _from_events(output: Output) -> Json:
    """The same report, where it was written as a stream of events."""
    if not (results := output.of_type("result")):
        return {}
    said = [event["content"] for event in output.of_type("message") if event["role"] != "user"]
    error = [table(results[-1], "error"), *output.of_type("error")][-1]
    return results[-1] | {"response": "".join(said), "error": error}


def _api_failure(output: Output) -> Failure | None:
    error = table(_last_object(output.stderr), "error")
    if output.exit_code == _AUTH_EXIT_CODE:
        return Failure(cause="auth", detail=error.get("message") or output.stderr)
    if not error or output.exit_code == 0:
        return None
    status = error.get("code")
    cause = cause_of(error["message"], status if isinstance(status, int) else None)
    return Failure(cause=cause or "unusable", detail=error["message"])


def _usage(models: Json) -> Usage:
    def total(*names: str) -> int:
        return sum(table(m, "tokens").get(name, 0) for m in models.values() for name in names)

    return Usage(
        calls=1,
        input_tokens=total("prompt"),
        cached_tokens=total("cached"),
        output_tokens=total("candidates", "thoughts"),
        cost_usd=None,
    )
