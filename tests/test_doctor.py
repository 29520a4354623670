import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from loopback import Loopback, Raw, Say
from machine import configure, install

from advpanel.cli.doctor import doctor
from advpanel.config import load_config


def examine(*arguments):
    result = CliRunner().invoke(doctor, [*arguments, "--format", "json"], catch_exceptions=False)
    checkup = json.loads(result.stdout)
    findings = {(each["section"], each["name"]): each for each in checkup["findings"]}
    return result.exit_code, findings, checkup["plan"]


@pytest.fixture(autouse=True)
def no_downloaded_model(monkeypatch, tmp_path):
    """HF_ variables reach the tests, and may name a cache that holds the embedded model."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def server(monkeypatch):
    with Loopback(lambda request: Say("ready", served="gpt-6.2-sol-2026-12-01")) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key-value")
        yield server


def test_it_says_what_it_found_where_it_looked_and_spends_nothing(server):
    program = install("claude")
    install("codex", logged_in=False)
    code, findings, plan = examine()
    assert code == 0
    assert [seat["name"].split(":")[0] for seat in plan["seats"]] == ["claude", "openai"]
    assert str(program) in findings["agents", "claude"]["detail"]
    assert findings["agents", "codex"]["state"] == "problem"
    assert "codex login" in findings["agents", "codex"]["fix"]
    assert str(program.parent) in findings["agents", "gemini"]["detail"]
    assert "ANTHROPIC_API_KEY" in findings["apis", "anthropic"]["fix"]
    assert findings["apis", "local"]["state"] == "absent"
    assert ("checks", "sandbox") in findings
    assert "dummy-key-value" not in str(findings)
    assert server.requests == []


def test_a_panel_that_cannot_sit_fails_with_the_findings_intact():
    install("codex", logged_in=False)
    code, findings, plan = examine("-m", "anthropic")
    assert (code, plan) == (2, None)
    assert "ANTHROPIC_API_KEY" in findings["panel", "panel"]["detail"]
    code, findings, _ = examine("-m", "codex")
    assert (code, findings["panel", "codex"]["state"]) == (3, "problem")


def test_a_cli_that_does_not_start_is_a_problem_but_an_unnamed_opencode_is_not():
    install("claude").write_text("#!/bin/sh\nexit 9\n")
    install("opencode")
    code, findings, _ = examine()
    assert (code, findings["agents", "claude"]["state"]) == (3, "problem")
    assert findings["agents", "opencode"]["state"] == "ok"


def test_ping_asks_each_seat_once_and_downloads_nothing(server):
    code, findings, _ = examine("--ping", "-m", "openai", "-m", "openai", "-m", "local")
    assert (code, len(server.requests)) == (0, 1)
    assert "gpt-6.2-sol-2026-12-01" in findings["ping", "openai"]["detail"]
    assert findings["ping", "local"]["state"] == "absent"


def test_ping_names_a_retired_model_without_retrying(server):
    server.respond = lambda request: Raw(404, {"error": {"message": "No such model.\x1b[2J"}})
    result = CliRunner().invoke(doctor, ["--ping", "-m", "openai:gpt-retired"], color=True)
    assert (result.exit_code, len(server.requests)) == (3, 1)
    assert "Check the model id 'gpt-retired'" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_server_that_is_not_ollama_is_a_problem_with_a_fix(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"{server.url}/elsewhere")
    _, findings, _ = examine()
    assert findings["apis", "ollama"]["state"] == "problem"
    assert "ollama serve" in findings["apis", "ollama"]["fix"]


def test_the_documented_settings_load():
    page = (Path(__file__).parents[1] / "docs/config.md").read_text(encoding="utf-8")
    configure(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert load_config(None).panels["wide"] == ["claude", "codex+high", "lab"]
    _, findings, _ = examine()
    assert "LAB_API_KEY" in findings["settings", "lab"]["detail"]
