"""OpenCode."""

import json
import os
import re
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
from advpanel.seats.agents.launch import Json, Output, json_object
from advpanel.seats.base import Cause, Failure, Reply, SeatSpec, Usage

# Without --title it spends a second call on naming the session.
_ARGS = ("run", "--format", "json", "--pure", "--title", "panel", "--agent", "panelist")
_ENV = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
}
_CONFIG: Json = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,
    "compaction": {"auto": False},
    "permission": {"*": "deny"},  # also binds the default agent, should the CLI fall back to it
}
_ERRORS: dict[str, Cause] = {
    "ProviderAuthError": "auth",
    "ContextOverflowError": "context",
    "UnknownError": "model",  # all that it says of a model that its catalogue lacks
}


class OpenCode(Agent):
    package = "opencode-ai"
    tested_version = "1.19.5"
    how_to_log_in = "Run `opencode auth login`."

    def __init__(self, spec: SeatSpec) -> None:
        super().__init__(spec)
        self._provider_name = (spec.model or "").partition("/")[0]
        self._provider = _configured_provider(self._provider_name)

    def variables(self) -> list[str]:
        named = re.findall(r"\{env:(\w+)\}", json.dumps(self._provider))
        return ["OPENCODE_DISABLE_MODELS_FETCH", *named]

    def has_login(self) -> bool | None:
        if not self._provider_name:
            return bool(_logins())
        if self._provider or self._provider_name in _logins():
            return True
        return None if self._provider_name == "opencode" else False  # some of those are free

    def login_is_metered(self) -> bool:
        return table(_logins(), self._provider_name).get("type") != "oauth"

    def is_redirected(self) -> bool:
        return "baseURL" in table(self._provider, "options")

    def objection(self) -> Failure | None:
        if self.spec.model:
            return None
        # Left to choose, it may send the prompt to a free hosted model.
        return Failure(
            cause="model", detail="no model was named", remedy="Write opencode:PROVIDER/MODEL."
        )

    def prepare(self, folder: Path, system_file: Path, text: str) -> Call:
        key = self.key and "{env:ADVPANEL_SEAT_KEY}"
        options = table(self._provider, "options") | present(apiKey=key, baseURL=self.spec.url)
        provider = self._provider | ({"options": options} if options else {})
        # By reference, because the CLI expands {file:…} and {env:…} anywhere in its config.
        panelist = {"mode": "primary", "prompt": f"{{file:{system_file.as_posix()}}}"}
        config = _CONFIG | {
            "agent": {"panelist": panelist | {"permission": _CONFIG["permission"]}},
            "provider": {self._provider_name: provider} if provider else {},
        }
        env = _ENV | present(
            OPENCODE_CONFIG_CONTENT=json.dumps(config, ensure_ascii=False),
            XDG_CONFIG_HOME=str(folder.parent / "config"),
            OPENCODE_TEST_HOME=str(folder.parent),  # or ~/.opencode is read as well
            ADVPANEL_SEAT_KEY=self.key,
        )
        args = [*_ARGS, *option("-m", self.spec.model), *option("--variant", self.spec.effort)]
        return Call(args, env, text)

    def is_hopeless(self, line: bytes) -> bool:
        # After a step with no finish reason, or a call to a tool that it lacks, it asks for ever.
        event = json_object(line)
        is_step = event.get("type") == "step_finish"
        return is_step and table(event, "part").get("reason") in ("unknown", "tool-calls")

    def read(self, output: Output, folder: Path) -> Reply | Failure | None:
        steps = [event["part"] for event in output.of_type("step_finish")]
        usage = sum(map(_usage, steps), Usage(calls=1))
        reason = steps[-1].get("reason") if steps else None
        text = _last_text(output)
        if "Falling back to default agent" in output.stderr:
            return Failure(cause="launch", detail="it ignored the seat's settings", usage=usage)
        if reason == "content-filter":
            return Reply(text=text, finish="refusal", usage=usage)
        if errors := output.of_type("error"):
            return _failure(errors[-1]["error"])
        if reason in ("stop", "length"):
            return Reply(text=text, finish=reason, usage=usage)
        if reason is None:
            return None
        cause: Cause = "connection" if reason == "unknown" else "unusable"
        return Failure(cause=cause, detail=f"the reply ended with reason {reason}", usage=usage)


def _logins() -> Json:
    data = folder_from("XDG_DATA_HOME", Path.home() / ".local/share")
    return json_object(read_text(data / "opencode/auth.json"))


def _configured_provider(name: str) -> Json:
    """The one part of the user's config that a seat keeps."""
    folder = folder_from("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
    files = [folder / file for file in ("config.json", "opencode.json", "opencode.jsonc")]
    files.append(Path(os.environ.get("OPENCODE_CONFIG", os.devnull)).absolute())
    provider: Json = {}
    for text in [*map(_read_config, files), os.environ.get("OPENCODE_CONFIG_CONTENT", "")]:
        provider |= table(parse_settings(text), "provider", name)
    return provider


def _read_config(path: Path) -> str:
    """The file's text, with each relative {file:…} made to work from another folder."""
    anchored = f"{{file:{path.parent.as_posix()}/"
    return re.sub(r"\{file:(?![/~]|\w:)", lambda _: anchored, read_text(path))


def _last_text(output: Output) -> str:
    """The text of the last attempt: a step that is tried again starts its text again."""
    pieces: list[str] = []
    for event in output.events:
        if event["type"] == "step_start":
            pieces = []
        elif event["type"] == "text":
            pieces.append(event["part"]["text"])
    return "".join(pieces)


def _failure(error: Json) -> Failure:
    data = table(error, "data")
    detail = data.get("message") or error["name"]
    cause = _ERRORS.get(error["name"]) or cause_of(
        f"{detail} {data.get('responseBody', '')}", data.get("statusCode")
    )
    remedy = "Choose a model that `opencode models` lists." if cause == "model" else ""
    return Failure(cause=cause or "unusable", detail=detail, remedy=remedy)


def _usage(step: Json) -> Usage:
    tokens, cache = table(step, "tokens"), table(step, "tokens", "cache")
    return Usage(
        input_tokens=tokens.get("input", 0) + cache.get("read", 0) + cache.get("write", 0),
        cached_tokens=cache.get("read", 0),
        output_tokens=tokens.get("output", 0) + tokens.get("reasoning", 0),
        cost_usd=step.get("cost") or None,  # it reports 0 for a model that it has no price for
    )
