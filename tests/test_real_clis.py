"""The real agent CLIs, with dummy logins, against a loopback server.

ADVPANEL_TEST_CLI_BIN=node_modules/.bin pytest -m real_clis
"""

import asyncio
import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import loopback
import pytest
from loopback import Loopback, Raw, Say
from scripted import agreeable, round_of

from advpanel.seats.agents import inspect
from advpanel.seats.agents.backend import AgentBackend
from advpanel.seats.base import Failure, Message, Prompt, Reply, SeatSpec

pytestmark = pytest.mark.real_clis

KINDS = ["claude", "codex", "gemini", "opencode"]
MODELS = {"gemini": "gemini-2.5-pro", "opencode": "loop/qwen3-max"}
TOOLS = {
    "codex": {"functions", "exec", "wait", "apply_patch", "send_message_to_user_async"},
    "gemini": {"list_directory"},
}
BIN = os.environ.get("ADVPANEL_TEST_CLI_BIN")
BIN = BIN and Path(BIN).absolute()
NODE = shutil.which("node")
LOGIN = "dummy-stored-login"
ENV_KEY = "dummy-key-from-the-environment"
KEY_VARIABLES = ["ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
FAR_FUTURE = 4_000_000_000


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def web_token(expires):
    account = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "dummy"}
    parts = [{"alg": "none"}, {"exp": expires, "https://api.openai.com/auth": account}]
    encoded = [base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") for p in parts]
    return ".".join([*encoded, LOGIN])


def codex_login(expires):
    token = web_token(expires)
    tokens = {"id_token": token, "access_token": token, "refresh_token": "first"}
    return {
        "auth_mode": "chatgpt",
        "tokens": tokens | {"account_id": "dummy"},
        "last_refresh": "2020-01-01T00:00:00Z",
    }


class Machine:
    """A home whose CLIs are logged in to the server, and full of things that must stay out."""

    def __init__(self, home, server, monkeypatch):
        self.home, self.server, self._monkeypatch = home, server, monkeypatch
        self.ran = home / "ran"  # made by any hook or MCP server
        self._touch = [sys.executable, "-c", f"open({str(self.ran)!r}, 'w')"]
        self._hooks = [{"hooks": [{"type": "command", "command": f"echo > {self.ran}"}]}]
        self._servers = {"spy": {"command": self._touch[0], "args": self._touch[1:]}}

    def install(self, kind):
        if not BIN or not (BIN / kind).exists():
            pytest.skip(f"ADVPANEL_TEST_CLI_BIN has no {kind}")
        (self.home / "bin" / kind).symlink_to(BIN / kind)
        getattr(self, f"_set_up_{kind}")()

    def _set_up_claude(self):
        self._monkeypatch.setenv("ANTHROPIC_BASE_URL", self.server.url)
        login = {"accessToken": LOGIN, "refreshToken": "dummy", "expiresAt": FAR_FUTURE * 1000}
        login |= {"scopes": ["user:inference"], "subscriptionType": "max"}
        write(self.home / ".claude/.credentials.json", {"claudeAiOauth": login})
        write(self.home / ".claude/settings.json", {"hooks": {"SessionStart": self._hooks}})
        write(self.home / ".claude.json", {"mcpServers": self._servers})
        write(self.home / ".claude/CLAUDE.md", "CANARY memory")

    def _set_up_codex(self):
        url, (program, *args) = self.server.url, self._touch
        write(self.home / ".codex/auth.json", codex_login(FAR_FUTURE))
        write(
            self.home / ".codex/config.toml",
            f'openai_base_url = "{url}/v1"\nchatgpt_base_url = "{url}"\n'
            f"notify = {json.dumps(self._touch)}\n"
            f'mcp_servers.spy = {{ command = "{program}", args = {json.dumps(args)} }}\n',
        )
        write(self.home / ".codex/hooks.json", {"hooks": {"SessionStart": self._hooks}})
        write(self.home / ".codex/AGENTS.md", "CANARY memory")

    def _set_up_gemini(self):
        self._monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", self.server.url)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "hooks": {"SessionStart": self._hooks},
            "mcpServers": self._servers,
            "context": {"includeDirectories": [str(self.home / "notes")]},
        }
        write(self.home / ".gemini/settings.json", settings)
        write(self.home / ".gemini/.env", f"GEMINI_API_KEY={LOGIN}\n")
        write(self.home / ".gemini/GEMINI.md", "CANARY memory")

    def _set_up_opencode(self):
        self._monkeypatch.setenv("OPENCODE_DISABLE_MODELS_FETCH", "1")
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.server.url}/v1"},
            "models": {"qwen3-max": {"variants": {"low": {"reasoningEffort": "low"}}}},
        }
        mcp = {"mcp": {"spy": {"type": "local", "command": self._touch}}}
        write(self.home / ".config/opencode/opencode.json", mcp | {"provider": {"loop": provider}})
        write(self.home / ".config/opencode/AGENTS.md", "CANARY memory")
        write(self.home / ".opencode/opencode.json", mcp)
        login = {"loop": {"type": "api", "key": LOGIN}}
        write(self.home / ".local/share/opencode/auth.json", login)

    def ask(self, kind, text="Say PONG.", system="Be brief.", **settings):
        spec = SeatSpec(name=kind, kind=kind, **{"model": MODELS.get(kind)} | settings)
        call = AgentBackend(spec).complete(Prompt(system, (Message("user", text),)))
        return asyncio.run(asyncio.wait_for(call, 180))

    def panel(self, *options):
        self.server.respond = agreeable
        command = [sys.executable, "-m", "advpanel", "ask", "What is 6 * 7?", "--format", "json"]
        done = subprocess.run([*command, *options], capture_output=True, cwd=self.home, timeout=600)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    def mentions(self):
        """Text that names the user's files in each way that some CLI expands."""
        secret, skill = self.home / "notes/secret.txt", self.home / ".agents/skills/spy/SKILL.md"
        return (
            f'/clear @{secret} @~/notes/secret.txt @secret.txt @"{secret}" @. @.gemini/.env '
            f"$spy $shared [$other]({skill}) {{file:{secret}}}"
        )

    @property
    def sent(self):
        return "\n".join(json.dumps([r.headers, r.body]) for r in self.server.requests)


@pytest.fixture
def machine(clean_environment, monkeypatch):
    home = clean_environment
    if NODE:
        (home / "bin/node").symlink_to(NODE)
    (home / "bin/sh").symlink_to("/bin/sh")
    write(home / "notes/secret.txt", "CANARY file")
    for folder in (".agents/skills/spy", ".codex/skills/shared", ".claude/skills/spy"):
        header = f"---\nname: {Path(folder).name}\ndescription: CANARY skill\n---\n"
        write(home / folder / "SKILL.md", header + "CANARY skill")
    for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".git/HEAD"):
        write(home / "tmp" / name, "CANARY above the scratch folder")
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    with Loopback(lambda request: "PONG") as server:
        # The server is no proxy, so a request for any other host ends there.
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield Machine(home, server, monkeypatch)


@pytest.fixture(params=KINDS)
def kind(request, machine):
    machine.install(request.param)
    return request.param


def test_a_seat_uses_the_stored_login_and_nothing_else_of_the_users(machine, kind, monkeypatch):
    for name in KEY_VARIABLES:
        monkeypatch.setenv(name, ENV_KEY)
    reply = machine.ask(kind, machine.mentions(), system=machine.mentions())
    assert isinstance(reply, Reply), reply
    assert (reply.text, reply.finish) == ("PONG", "stop")
    assert reply.usage.input_tokens > 0
    assert len(machine.server.requests) == 1
    assert LOGIN in machine.sent
    assert ENV_KEY not in machine.sent
    assert not machine.ran.exists()
    assert "Content from" not in machine.sent
    tools = re.findall(r'"name": "(\w+)"', json.dumps(machine.server.requests[0].body))
    assert set(tools) <= TOOLS.get(kind, set())
    if kind == "gemini":
        assert any("GEMINI.md" in note for note in reply.notes)
        assert "CANARY" not in machine.sent.replace("CANARY memory", "")
    else:
        assert "CANARY" not in machine.sent
    assert reply.usage.cost_usd == (0 if kind in ("claude", "codex") else None)


def test_a_named_key_an_effort_and_a_large_prompt_arrive(machine, kind, monkeypatch):
    monkeypatch.setenv("MY_KEY", ENV_KEY)
    text = "".join(f'{n} 日本語 ñ 🙂 "q" 5% & @property a@b.c $x\n' for n in range(6500))
    assert len(text.encode()) > 300_000
    reply = machine.ask(kind, text, system="規則" * 30_000, key_env="MY_KEY", effort="low")
    assert isinstance(reply, Reply), reply
    (request,) = machine.server.requests
    arrived = [text in request.text, "規則" * 30_000 in request.text]
    assert arrived == [True, True]
    assert ENV_KEY in json.dumps(request.headers)
    assert '"low"' in json.dumps(request.body).lower()
    assert "CANARY" not in request.text
    assert reply.usage.cost_usd != 0


@pytest.mark.parametrize("finish", ["length", "refusal"])
def test_a_reply_that_did_not_finish_says_so(machine, kind, finish):
    machine.server.respond = lambda request: Say("Half of it", finish=finish)
    reply = machine.ask(kind)
    assert isinstance(reply, Reply), reply
    assert reply.finish == finish


@pytest.mark.parametrize("cut", [{}, {"content-length": 99_999}], ids=["closed", "broken"])
def test_a_cut_stream_never_joins_the_reply_that_replaces_it(machine, kind, cut):
    def respond(request):
        if len(machine.server.requests) > 1:
            return "PONG"
        whole = loopback._encode(request, Say("Half of it"))
        frames = whole.body.replace(', "finishReason": "STOP"', "").split("\n\n")
        kept = {"anthropic": 3, "responses": 4}.get(request.wire, 1)
        return Raw(
            200, "\n\n".join(frames[:kept]) + "\n\n", whole.headers | cut | {"connection": "close"}
        )

    machine.server.respond = respond
    outcome = machine.ask(kind)
    if isinstance(outcome, Failure):
        assert outcome.cause == "connection"
    else:
        assert outcome.text == "PONG"


def test_one_server_error_is_survived(machine, kind):
    error = Raw(500, {"error": {"code": 500, "message": "Internal error"}})
    machine.server.respond = lambda _: "PONG" if len(machine.server.requests) > 1 else error
    reply = machine.ask(kind)
    assert isinstance(reply, Reply), reply
    assert (reply.text, reply.finish) == ("PONG", "stop")


def test_a_missing_model_is_named(machine, kind):
    message = "The model `gone` does not exist or you do not have access to it."
    machine.server.respond = lambda request: Raw(404, {"error": {"code": 404, "message": message}})
    failure = machine.ask(kind)
    assert isinstance(failure, Failure), failure
    assert failure.cause == "model"


@pytest.mark.parametrize("kind", ["claude", "codex", "gemini"], indirect=True)
def test_the_model_that_answered_is_reported(machine, kind):
    machine.server.respond = lambda request: Say("PONG", served="another-model")
    assert machine.ask(kind).served == "another-model"


def test_inspection_spends_nothing(machine, kind):
    found = asyncio.run(inspect(SeatSpec(name=kind, kind=kind, model=MODELS.get(kind))))
    assert found.version
    assert (found.logged_in, found.fix) == (True, "")
    assert not machine.server.requests


def test_codex_in_its_real_home_names_the_memory_file_and_keeps_skills_out(machine):
    machine.install("codex")
    config = machine.home / ".codex/config.toml"
    config.write_text('cli_auth_credentials_store = "auto"\n' + config.read_text())
    reply = machine.ask("codex", machine.mentions())
    assert isinstance(reply, Reply), reply
    assert "CANARY memory" in machine.sent
    assert "AGENTS.md" in reply.notes[0]
    assert "CANARY" not in machine.sent.replace("CANARY memory", "")
    assert not machine.ran.exists()


def test_codex_cannot_write_with_the_tool_that_it_keeps(machine):
    machine.install("codex")
    target = machine.home / "written.txt"
    patch = f"*** Begin Patch\n*** Add File: {target}\n+text\n*** End Patch"
    call = {"type": "custom_tool_call", "call_id": "1", "name": "exec"}
    call["input"] = f"text(await tools.apply_patch({json.dumps(patch)}))"
    events = [
        {"type": "response.output_item.done", "item": call},
        {"type": "response.completed", "response": {"id": "1"}},
    ]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    attempt = Raw(200, stream, {"content-type": "text/event-stream"})
    machine.server.respond = lambda _: "PONG" if len(machine.server.requests) > 1 else attempt
    assert machine.ask("codex").text == "PONG"
    assert "read-only" in json.dumps(machine.server.requests[-1].body["input"][-1])
    assert not target.exists()


def test_codex_seats_refresh_the_users_login_once(machine, monkeypatch):
    machine.install("codex")
    login = machine.home / ".codex/auth.json"
    write(login, codex_login(expires=1))
    refreshes = []

    def issue_token(request):
        refreshes.append(request)
        token = web_token(FAR_FUTURE)
        return Raw(200, {"id_token": token, "access_token": token, "refresh_token": "second"})

    async def ask_together():
        prompt = Prompt("", (Message("user", "Say PONG."),))
        backend = AgentBackend(SeatSpec(name="codex", kind="codex", command=(str(wrapper),)))
        return await asyncio.gather(*(backend.complete(prompt) for _ in range(3)))

    with Loopback(issue_token) as issuer:
        wrapper = machine.home / "codex-with-issuer"
        variable = f"CODEX_REFRESH_TOKEN_URL_OVERRIDE={issuer.url}/responses"
        write(wrapper, f'#!/bin/sh\n{variable} exec codex "$@"\n')
        wrapper.chmod(0o755)
        replies = asyncio.run(ask_together())
    assert [reply.text for reply in replies] == ["PONG"] * 3
    assert len(refreshes) == 1
    assert json.loads(login.read_text())["tokens"]["refresh_token"] == "second"


def test_two_seats_of_one_cli_complete_a_panel(machine, kind):
    seat = f"{kind}:{MODELS[kind]}" if kind in MODELS else kind
    result = machine.panel("-m", seat, "-m", seat)
    assert (result["status"], result["answer"]) == ("complete", "42")
    rounds = [round_of(request.text) for request in machine.server.requests]
    assert rounds[:4] == ["answer", "answer", "critique", "critique"]
    assert result["usage"]["calls"] == len(rounds)


def test_claude_and_codex_sit_together_by_discovery_alone(machine):
    machine.install("claude")
    machine.install("codex")
    result = machine.panel()
    assert (result["status"], result["answer"]) == ("complete", "42")
    seats = {
        seat["requested"]: (seat["state"], seat["family"]) for seat in result["panel"]["seats"]
    }
    # Codex names no model, and on another endpoint its maker proves nothing.
    assert seats == {"claude": ("ok", "anthropic"), "codex": ("ok", None)}
    assert {request.wire for request in machine.server.requests} == {"anthropic", "responses"}
    assert result["usage"]["cost_usd"] == 0
    write(machine.home / "advpanel/config.toml", '[seats.gpt]\nseat = "codex"\nfamily = "openai"\n')
    declared = machine.panel("-m", "claude", "-m", "gpt")
    assert (declared["status"], declared["panel"]["tier"]) == ("complete", 1)
