"""Seats as a user meets them: through the `advpanel` command, with fake CLIs and a local server."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from fakes import fake_program, is_alive, says, wait_until
from loopback import Loopback, Raw, Say
from machine import configure, install
from scripted import agreeable, answer, round_of

ADVPANEL = [sys.executable, "-m", "advpanel"]
QUESTION = "What is 6 * 7?"
SONNET = "claude-sonnet-5"
AGREES = f"""
sys.path.append({str(Path(__file__).parent)!r})
from scripted import agreeable_to
reply = agreeable_to(stdin.decode())
"""
# Starts a grandchild that holds standard output, and logs both ids.
FORKS = """
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open(os.path.expanduser("~/pids"), "a") as pids:
    pids.write(f"{os.getpid()} {child.pid} ")
"""


def cli(kind, code="", default=SONNET):
    """A logged-in CLI that runs `code`, which may set `reply`, and otherwise agrees."""
    install(kind)
    source = f"""
{AGREES}
{code}
model = {SONNET!r} if "sonnet" in sys.argv else {default!r}
text = {says(kind, "REPLY", "MODEL")!r}.replace("MODEL", model)
text = text.replace('"REPLY"', json.dumps(reply, ensure_ascii=False))
sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
"""
    return fake_program(kind, source)


def run(*arguments, stdin=subprocess.DEVNULL):
    command = [*ADVPANEL, *arguments]
    return subprocess.run(
        command, stdin=stdin, capture_output=True, encoding="utf-8", cwd=Path.home(), timeout=120
    )


def ask(*options, question=QUESTION, **keywords):
    done = run("ask", question, "--format", "json", *options, **keywords)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def seats(result):
    return {seat["requested"]: seat for seat in result["panel"]["seats"]}


def logged_pids():
    log = Path.home() / "pids"
    return [int(pid) for pid in log.read_text().split()] if log.exists() else []


@pytest.fixture
def server(monkeypatch):
    with Loopback(agreeable, models=["qwen3:8b"]) as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


def test_discovered_clis_sit_on_their_logins_and_leave_nothing_behind(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(name, "dummy-key-value")
    claude, codex = cli("claude", FORKS), cli("codex", "open('written', 'w')")
    text = "".join(f'{n} 日本語 ñ 🙂 "q" 5% & $x\n' for n in range(9000))
    assert len(text.encode()) > 300_000
    (Path.home() / "notes.txt").write_text(text, encoding="utf-8")
    idle, held_open = os.pipe()
    code, result = ask("-f", "notes.txt", stdin=idle)
    os.close(idle), os.close(held_open)
    assert (code, result["status"], result["panel"]["tier"]) == (0, "complete", 1)
    assert result["usage"]["cost_usd"] == 0
    for call in (*claude.calls, *codex.calls):
        arrived = text.strip().encode() in call.stdin
        assert arrived
        assert "日本語" not in str(call.args)
        assert "dummy-key-value" not in call.env.values()
        assert not Path(call.cwd).exists()
    assert "read-only" in codex.calls[0].args
    assert not (Path.home() / "written").exists()
    assert logged_pids()
    assert not any(map(is_alive, logged_pids()))


@pytest.mark.parametrize("panel", ["a lone login", "codex on a gateway", "commands"])
def test_a_seat_that_cannot_confirm_its_model_does_not_degrade_the_run(panel):
    cli("claude")
    options = []
    if panel == "codex on a gateway":
        cli("codex")
        (Path.home() / ".codex/config.toml").write_text('openai_base_url = "http://127.0.0.1:1"')
    if panel == "commands":
        fake_program("plain", f"{AGREES}\nprint(reply)")
        options = ["-m", "cmd:plain one", "-m", "cmd:plain two"]
    code, result = ask(*options)
    assert (code, result["status"], result["panel"]["tier"]) == (0, "complete", 3)


def test_a_server_that_serves_another_family_degrades_the_run_or_fails_it(server):
    server.respond = lambda request: Say(agreeable(request), served="qwen3:8b")
    panel = ["-m", "ollama:qwen3:8b", "-m", "ollama:gemma3:12b"]
    code, result = ask(*panel)
    assert (code, result["status"], result["panel"]["tier"]) == (0, "degraded", 3)
    assert seats(result)["ollama:gemma3:12b"]["served"] == "qwen3:8b"
    server.requests.clear()
    code, result = ask(*panel, "--require-tier", "1")
    assert (code, result["status"]) == (3, "failed")
    assert [round_of(request.text) for request in server.requests] == ["answer", "answer"]


@pytest.mark.parametrize(
    ("output", "tries", "words"),
    [
        ("Not logged in. Please run /login", 1, ["Authentication", "codex login"]),
        ("Some loose words.", 2, ["not usable", "-m"]),
    ],
)
def test_a_failed_seat_is_replaced_one_tier_down_and_the_report_says_so(output, tries, words):
    claude = cli("claude", default="claude-opus-5")
    install("codex")
    codex = fake_program("codex", stdout=output)
    code, result = ask()
    assert (code, result["status"], len(codex.calls)) == (0, "degraded", tries)
    failed, stand_in = seats(result)["codex"], seats(result)["claude:sonnet"]
    assert (failed["state"], stand_in["replaces"]) == ("replaced", failed["label"])
    assert result["panel"]["tier"] == 2
    assert {agreement["strength"] for agreement in result["agreements"]} == {"weak"}
    assert not any(output.encode() in call.stdin for call in claude.calls)
    report = " ".join(run("show", "last").stdout.split())
    assert [word for word in ["codex", "claude:sonnet", *words] if word not in report] == []


def test_a_retired_model_and_a_truncated_prompt_are_named_and_not_retried(server):
    def respond(request):
        if request.model == "retired":
            return Raw(404, {"error": "model 'retired' not found"})
        return Say(agreeable(request), input_tokens=2050)

    server.respond = respond
    question = " ".join(f"word{n}" for n in range(4000))
    code, result = ask("-m", "ollama:retired", "-m", "ollama:qwen3:8b", question=question)
    assert (code, result["status"], len(server.requests)) == (3, "failed", 2)
    assert "ollama pull retired" in seats(result)["ollama:retired"]["error"]
    assert "context_tokens" in seats(result)["ollama:qwen3:8b"]["error"]
    assert all(request.body["options"]["num_ctx"] > 8000 for request in server.requests)


def test_doctor_the_dry_run_and_the_run_agree_and_a_seat_that_waits_stays_blind(server):
    configure(
        '[panels]\ndefault = ["ollama:qwen3:8b", "ollama:gemma3:12b"]\n'
        "[backends.ollama]\nconcurrency = 1\n"
    )
    turn = threading.Lock()

    def respond(request):
        assert turn.acquire(blocking=False), "two calls at once"
        server.closing.wait(0.1)
        turn.release()
        blind = round_of(request.text) == "answer"
        return answer(position=f"CANARY {request.model} finds 42.") if blind else agreeable(request)

    server.respond = respond
    checkup, plan = json.loads(run("doctor", "--format", "json").stdout), ask("--dry-run")[1]
    assert (checkup["plan"]["seats"], server.requests) == (plan["seats"], [])
    code, result = ask()
    assert (code, result["status"], result["panel"]["tier"]) == (0, "complete", plan["tier"])
    assert {each.model for each in server.requests} == {seat["model"] for seat in plan["seats"]}
    assert plan["least_calls"] <= len(server.requests) <= plan["most_calls"]
    assert not any("CANARY" in request.text for request in server.requests[:2])


def test_a_dry_run_warns_of_a_required_tier_that_the_panel_cannot_reach():
    claude = cli("claude")
    assert "would fail" in run("ask", QUESTION, "--dry-run", "--require-tier", "1").stdout
    assert "would fail" not in run("ask", QUESTION, "--dry-run", "--require-tier", "2").stdout
    assert claude.calls == []


def test_a_cli_off_the_path_is_looked_for_aloud_and_found_through_the_settings():
    moved = cli("claude").path.rename(Path.home() / "claude in a version manager")
    missing = run("ask", QUESTION, "-m", "claude")
    assert missing.returncode == 2
    assert os.environ["PATH"] in missing.stderr
    configure(f"[backends.claude]\ncomand = '{moved}'\n")
    misspelt = run("ask", QUESTION, "-m", "claude")
    assert misspelt.returncode == 2
    assert "comand" in misspelt.stderr
    configure(f"[backends.claude]\ncommand = '{moved}'\n")
    assert ask("-m", "claude")[1]["status"] == "complete"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_no_process_outlives_a_run_that_is_told_to_end(ending):
    for kind in ("claude", "codex"):
        cli(kind, f"{FORKS}\ntime.sleep(600)")
    with subprocess.Popen([*ADVPANEL, "ask", QUESTION], stdin=subprocess.DEVNULL) as panel:
        wait_until(lambda: len(logged_pids()) == 4)
        panel.send_signal(ending)
    assert panel.returncode == 130
    assert not any(map(is_alive, logged_pids()))


def test_no_process_outlives_a_timeout():
    fake_program("slow", f"{FORKS}\ntime.sleep(600)")
    code, result = ask("-m", "cmd:slow", "--timeout", "1")
    assert (code, result["status"]) == (3, "failed")
    assert "--timeout" in seats(result)["cmd:slow"]["error"]
    assert logged_pids()
    assert not any(map(is_alive, logged_pids()))


def test_text_survives_a_legacy_locale_and_a_bad_byte_is_replaced(monkeypatch):
    words = "日本語 señal 🙂"
    reply = json.dumps(json.loads(answer(position=f"{words} \udcff 42")), ensure_ascii=False)
    claude = cli("claude", f"if b'# Round 2' not in stdin: reply = {reply!a}")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    (Path.home() / "question").write_text(f"{words}?", encoding="utf-8")
    with (Path.home() / "question").open("rb") as question:
        done = run("ask", "-", "--full", stdin=question)
    assert done.returncode == 0, done.stderr
    assert f"{words}?".encode() in claude.calls[0].stdin
    assert f"{words} \ufffd 42" in done.stdout
    assert f"{words} \ufffd 42" in run("show", "last", "--full").stdout
