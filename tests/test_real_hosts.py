"""The real agent CLIs as hosts, with a loopback server that scripts their model's tool calls.

ADVPANEL_TEST_CLI_BIN=node_modules/.bin pytest -m real_clis
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hosting import QUESTION, write
from loopback import Loopback, Raw
from scripted import agreeable

pytestmark = pytest.mark.real_clis

ROOT = Path(__file__).parent.parent
BIN = os.environ.get("ADVPANEL_TEST_CLI_BIN")
BIN = BIN and Path(BIN).absolute()
NODE = shutil.which("node")
PANEL_KEY = "dummy-key-for-the-panel"
ASK = {"question": QUESTION, "seats": ["openrouter:qwen/qwen3-max"], "files": ["notes.md"]}


@pytest.fixture
def panel(monkeypatch):
    """The seats' server, which the MCP server can reach only through the host's variables."""
    with Loopback(agreeable) as server:
        monkeypatch.setenv("OPENROUTER_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENROUTER_API_KEY", PANEL_KEY)
        yield server


@pytest.fixture
def model(clean_environment, monkeypatch):
    """The server of the host's own model."""
    if NODE:
        (clean_environment / "bin/node").symlink_to(NODE)
    (clean_environment / "bin/sh").symlink_to("/bin/sh")
    write(clean_environment / "project/notes.md", "Count in base ten.")
    with Loopback(lambda request: "Done.") as server:
        # The server is no proxy, so a request for any other host ends there.
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        monkeypatch.setenv("OPENCODE_DISABLE_MODELS_FETCH", "1")
        yield server


def run(program, *arguments):
    if not BIN or not (BIN / program).exists():
        pytest.skip(f"ADVPANEL_TEST_CLI_BIN has no {program}")
    done = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=Path.home() / "project",
        input="",
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(host):
    subprocess.run([sys.executable, "-m", "advpanel", "install", host], check=True)


def stream(*events):
    frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Raw(200, "".join(frames), {"content-type": "text/event-stream"})


def claude_calls(tool, arguments):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{tool}", "role": "assistant", "model": "m", "content": []}
    block = {"type": "tool_use", "id": f"toolu_{tool}", "name": tool, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    return stream(
        {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    )


def codex_calls(tool, arguments):
    call = {"type": "function_call", "call_id": tool, "namespace": "mcp__advpanel", "name": tool}
    return stream(
        {"type": "response.output_item.done", "item": call | {"arguments": json.dumps(arguments)}},
        {"type": "response.completed", "response": {"id": tool}},
    )


def gemini_calls(tool, arguments):
    content = {"role": "model", "parts": [{"functionCall": {"name": tool, "args": arguments}}]}
    reply = {"candidates": [{"content": content, "finishReason": "STOP"}]}
    return Raw(200, f"data: {json.dumps(reply)}\n\n", {"content-type": "text/event-stream"})


def script(model, *replies):
    remaining = iter(replies)
    model.respond = lambda request: next(remaining, "Done.")


def assert_a_verdict_came_back(model, panel, times):
    results = model.requests[-1].text
    assert len(re.findall(r'"status": ?"complete"', results)) == times, results[-2000:]
    assert re.search(r'"answer": ?"42"', results)
    assert "base ten" in panel.requests[0].text
    assert panel.requests[0].headers["authorization"] == f"Bearer {PANEL_KEY}"


@pytest.mark.parametrize("route", ["install", "plugin"])
def test_claude_code_reads_the_skill_and_gets_a_verdict(model, panel, route):
    skill, server = "adversarial-panel", "mcp__advpanel"
    if route == "install":
        install("claude")
    else:
        command = f'#!/bin/sh\nexec "{sys.executable}" -m advpanel "$@"\n'
        write(Path.home() / "bin/advpanel", command).chmod(0o755)
        run("claude", "plugin", "marketplace", "add", ROOT)
        run("claude", "plugin", "install", "advpanel@advpanel")
        skill, server = f"advpanel:{skill}", "mcp__plugin_advpanel_advpanel"
    script(
        model,
        claude_calls("Skill", {"skill": skill}),
        claude_calls(f"{server}__ask", ASK),
        claude_calls(f"{server}__wait", {}),
    )
    run("claude", "-p", "Second opinion?", "--permission-mode", "default",
        "--allowedTools", "Skill", server)  # fmt: skip
    assert skill in model.requests[0].text
    assert "Never play a seat" in model.requests[1].text
    assert_a_verdict_came_back(model, panel, times=2)


def test_codex_reads_the_skill_and_gets_a_verdict_with_no_approval(model, panel):
    write(
        Path.home() / ".codex/config.toml",
        'model = "gpt-5.5"\nmodel_provider = "loop"\nanalytics.enabled = false\n\n'
        f'[model_providers.loop]\nname = "loop"\nbase_url = "{model.url}/v1"\n',
    )
    install("codex")
    script(model, codex_calls("ask", ASK), codex_calls("wait", {}), codex_calls("cancel", {}))
    run("codex", "exec", "--skip-git-repo-check", "Use $adversarial-panel.")
    assert "Never play a seat" in model.requests[0].text
    assert_a_verdict_came_back(model, panel, times=3)


@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_the_plugin_and_the_marketplace_are_valid(model, manifest):
    said = run("claude", "plugin", "validate", "--strict", ROOT / ".claude-plugin" / manifest)
    assert "passed" in said


def test_gemini_gets_a_verdict_and_never_stores_a_forwarded_key(model, panel, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", model.url)
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    settings["privacy"] = {"usageStatisticsEnabled": False}
    write(Path.home() / ".gemini/settings.json", json.dumps(settings))
    install("gemini")
    script(model, gemini_calls("mcp_advpanel_ask", ASK))
    run("gemini", "-m", "gemini-2.5-pro", "--allowed-tools", "mcp_advpanel_ask", "-p", "Ask.")
    assert "adversarial-panel" in model.requests[0].text
    assert "advpanel show" in json.dumps(model.requests[-1].body["contents"][-1])
    assert panel.requests[0].headers["authorization"] == f"Bearer {PANEL_KEY}"
    run("gemini", "mcp", "add", "-s", "user", "other", "true")
    stored = (file for file in (Path.home() / ".gemini").rglob("*") if file.is_file())
    assert not [file for file in stored if PANEL_KEY.encode() in file.read_bytes()]


def test_opencode_connects(model):
    install("opencode")
    assert re.search(r"advpanel.*connected", run("opencode", "mcp", "list"))
    assert "adversarial-panel" in run("opencode", "debug", "skill")
