"""The tools, driven by the SDK's own client against a loopback model server."""

import asyncio
import functools
import json
import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
import scripted
from fakes import fake_program, is_alive, says, wait_until
from hosting import (
    COMMAND,
    MODELS,
    QUESTION,
    call,
    configure,
    connected,
    launched,
    outcome,
    refusal,
    until,
    write,
)
from loopback import Hang, Loopback, Raw
from mcp import MCPError
from scripted import agreeable, round_of

from advpanel import Engine, Options

GIT = shutil.which("git")
INSTALLED = os.environ.get("ADVPANEL_TEST_INSTALLED")
INSTALLED = INSTALLED and Path(INSTALLED).absolute()
BUG = "return total / len(values) + 1"


def synchronous(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 120))

    return run


@pytest.fixture
def models():
    with Loopback(agreeable) as server:
        configure(server.url)
        yield server


@pytest.fixture
def project(clean_environment):
    """A work tree whose uncommitted change has a bug."""
    (clean_environment / "bin/git").symlink_to(GIT)
    folder = clean_environment / "project"
    source = "def mean(values):\n    total = sum(values)\n    {}\n"
    write(folder / "lib/stats.py", source.format("return total / len(values)"))
    author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Start"]):
        subprocess.run([GIT, *arguments], cwd=folder, check=True)
    write(folder / "lib/stats.py", source.format(BUG))
    return folder


def finds_the_bug(request):
    if round_of(request.last) != "answer":
        return agreeable(request)
    finding = {"file": "lib/stats.py", "line": 3, "quote": BUG, "severity": "high"}
    finding |= {"problem": "The mean is one too large.", "fix": "Drop the + 1."}
    return json.dumps(json.loads(scripted.answer(None, "It adds one.")) | {"findings": [finding]})


def stalls_after_the_blind_round(request):
    return agreeable(request) if round_of(request.last) == "answer" else Hang()


def rounds(server):
    return [round_of(request.last) for request in server.requests]


async def history():
    async with Engine() as engine:
        return [await engine.show(run.id) for run in engine.runs()]


@synchronous
async def test_the_tool_list_is_small_and_plain():
    async with connected() as client:
        listed = await client.list_tools()
    text = listed.model_dump_json(by_alias=True, exclude_none=True)
    assert len(text.encode()) < 6000
    assert not any(keyword in text for keyword in ("anyOf", "$ref"))
    hints = {tool.name: tool.annotations for tool in listed.tools}
    reads = {name: hint.read_only_hint for name, hint in hints.items()}
    assert reads == {"ask": True, "review": True, "wait": True, "cancel": False}
    assert hints["cancel"].destructive_hint is False


@synchronous
async def test_ask_gives_a_verdict_and_keeps_the_challenge_from_the_blind_round(models):
    async with connected() as client:
        reply = await call(
            client, "ask", question=QUESTION, context="In base ten.", challenge="OURS", seats=None
        )
        full = await client.call_tool("wait", {"run": reply["run"], "full": True})
    assert (reply["status"], reply["answer"], reply["tier"]) == ("complete", "42", 1)
    assert [seat["served"] for seat in reply["seats"][:2]] == list(MODELS.values())
    assert reply["challenge"]["state"]
    assert f"advpanel show {reply['run']}" in reply["record"]
    assert ["OURS" in request.text for request in models.requests[:4]] == [False, False, True, True]
    assert "In base ten." in models.requests[0].text
    assert "Audit trail" in full.content[0].text


@synchronous
async def test_a_long_dispute_gives_a_short_result_with_both_sides(models):
    def respond(request):
        short = "42" if request.model == MODELS["first"] else "41"
        steps = " ".join(f"Step {number} carries {number * 7}." for number in range(900))
        return {
            "answer": scripted.answer(short, f"It is {short}.\n{steps}"),
            "critique": scripted.critique(request.last, "refuted"),
            "final": scripted.final(request.last, short),
            "synthesis": scripted.synthesis(),
        }[round_of(request.last)]

    models.respond = respond
    async with connected() as client:
        result = await client.call_tool("ask", {"question": QUESTION})
    reply = result.structured_content
    assert json.loads(result.content[0].text) == reply
    assert len(result.content[0].text) < 8000
    assert reply["confidence"]["level"] == "unresolved"
    assert len(reply["conflicts"][0]["sides"]) == 2
    assert {reply["answer"], reply["minority"][0]["answer"]} == {"41", "42"}


@synchronous
async def test_a_missing_seat_is_disclosed_and_nothing_is_said_in_its_name(models):
    gone = Raw(404, {"error": "model not found"})
    models.respond = lambda r: gone if r.model == MODELS["second"] else agreeable(r)
    async with connected() as client:
        assert "codex" in await refusal(client, "ask", question=QUESTION, seats=["first", "codex"])
        assert not models.requests
        reply = await call(client, "ask", question=QUESTION)
    assert (reply["status"], reply["tier"]) == ("degraded", 3)
    (missing,) = [seat for seat in reply["seats"] if seat["requested"] == "second"]
    assert missing["error"]
    assert "served" not in missing


@synchronous
async def test_a_usage_limit_fails_once_and_is_never_restarted():
    limit = {"type": "result", "is_error": True, "result": "You've hit your usage limit"}
    claude = fake_program("claude", stdout=json.dumps(limit), exit_code=1)
    async with connected() as client:
        reply = await call(client, "ask", question=QUESTION, seats=["claude:opus"])
    calls = len(claude.calls)
    async with connected() as client:
        assert await call(client, "wait", run=reply["run"]) == reply
    assert reply["status"] == "failed"
    assert "could not run" in reply["next"]
    assert "Do not run it again" in reply["next"]
    assert "usage limit" in reply["seats"][0]["error"]
    assert len(claude.calls) == calls <= 4


@synchronous
async def test_a_slow_panel_gives_a_run_id_and_progress_and_then_its_result(models):
    release, progress = threading.Event(), []
    models.respond = lambda request: release.wait(60) and agreeable(request)

    async def note(step, total, message):
        progress.append(message)

    async with connected(wait=0.1) as client:
        first = await client.call_tool("ask", {"question": QUESTION}, progress_callback=note)
        assert first.structured_content["status"] == "running"
        release.set()
        reply = await outcome(client, first.structured_content["run"])
    assert first.structured_content["run"] in progress[-1]
    assert reply["status"] == "complete"
    assert rounds(models) == ["answer", "answer", "critique", "critique"]


@synchronous
async def test_a_run_survives_the_clients_timeout(models):
    release = threading.Event()
    models.respond = lambda request: release.wait(60) and agreeable(request)
    async with connected() as client:
        with pytest.raises(MCPError):
            await client.call_tool("ask", {"question": QUESTION}, read_timeout_seconds=0.3)
        release.set()
        assert (await outcome(client))["status"] == "complete"
    assert len(models.requests) == 4


@synchronous
async def test_a_run_can_be_waited_for_before_the_engine_has_named_it(models):
    async with connected(wait=0) as client:
        ticket = (await call(client, "ask", question=QUESTION))["run"]
        reply = await outcome(client, ticket)
    assert [run.id for run in await history()] == [reply["run"]] != [ticket]


@synchronous
async def test_wait_resumes_after_a_restart_with_no_finished_call_repeated(models):
    models.respond = stalls_after_the_blind_round
    async with connected(wait=0) as client:
        await call(client, "ask", question=QUESTION)
        await until(lambda: len(models.requests) == 4)
        run = (await call(client, "wait"))["run"]
        async with connected(wait=0) as other:
            assert (await call(other, "wait", run=run))["status"] == "running"
            assert "another session" in await refusal(other, "cancel", run=run)
    models.respond = agreeable
    async with connected() as client:
        replies = await asyncio.gather(outcome(client, run), outcome(client, run))
    assert [reply["status"] for reply in replies] == ["complete"] * 2
    assert rounds(models) == ["answer"] * 2 + ["critique"] * 4


@pytest.mark.parametrize("stop", ["cancel", "cancel after a restart", "deadline", "interrupt"])
@synchronous
async def test_a_run_that_somebody_stopped_stays_stopped(models, stop):
    models.respond = stalls_after_the_blind_round
    async with connected(wait=0, deadline=0.2 if stop == "deadline" else None) as client:
        if stop == "interrupt":
            async with Engine() as engine:
                task = asyncio.create_task(engine.ask(QUESTION, Options(checks=False)))
                await until(lambda: len(models.requests) == 4)
                task.cancel()
                await asyncio.wait([task])
        else:
            await call(client, "ask", question=QUESTION)
            await (outcome(client) if stop == "deadline" else until(lambda: models.requests[3:]))
        if stop == "cancel":
            assert (await call(client, "cancel"))["status"] == "incomplete"
    (stopped,) = await history()
    models.respond = agreeable
    async with connected() as client:
        if stop == "cancel after a restart":
            await call(client, "cancel", run=stopped.id)
        reply = await call(client, "wait", run=stopped.id)
    assert reply["status"] == "incomplete"
    assert "Do not run it again" in reply["next"]


@synchronous
async def test_a_caller_can_lower_the_spending_limit_but_not_raise_it(models, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{models.url}/v1")
    ask = {"question": QUESTION, "seats": ["openai:gpt-4o"]}
    async with connected(max_cost=1) as client:
        assert "limit of 1 USD" in await refusal(client, "ask", **ask, max_cost=1.5)
        for unreal in (-1, "nan", "inf"):
            assert "max_cost" in await refusal(client, "ask", **ask, max_cost=unreal)
        reply = await call(client, "ask", **ask, max_cost=0)
    async with connected() as client:
        assert await call(client, "wait", run=reply["run"]) == reply
    assert "--max-cost 0" in reply["status_reason"]
    assert not models.requests


@synchronous
async def test_a_caller_cannot_define_a_command_or_an_endpoint(models):
    program = fake_program("program", stdout=scripted.answer())
    own = f"ollama:qwen3:8b@{models.url}"
    seats = ["cmd:program", " cmd:program", "cmd+low:program", "local:.", "opencode:opencode/free"]
    seats += [f"compat:m@{models.url}/v1", f"ollama:m@{models.url}", f"{own}/other"]
    async with connected(seats=[own]) as client:
        for seat in seats:
            assert "Use one of: first" in await refusal(client, "ask", question="?", seats=[seat])
        for name in ("facilitator", "critics", "config", "timeout"):
            assert name in await refusal(client, "ask", question="?", **{name: "cmd:program"})
        assert not program.calls
        assert not models.requests
        reply = await call(client, "ask", question=QUESTION, seats=[own, "second+low"])
    assert reply["status"] == "complete"


@synchronous
async def test_no_model_is_downloaded(models, monkeypatch):
    (Path(os.environ["ADVPANEL_HOME"]) / "config.toml").unlink()
    monkeypatch.setenv("HF_HOME", str(Path.home() / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", models.url)
    async with launched() as client:
        for seats in ([], ["local"]):
            assert "download" in await refusal(client, "ask", question=QUESTION, seats=seats)
    assert not await history()


@synchronous
async def test_bad_calls_are_refused_in_one_line(models):
    async with connected() as client:
        assert "question: Field required" in await refusal(client, "ask")
        assert "empty" in await refusal(client, "ask", question=" ")
        assert "no tool 'vote'" in await refusal(client, "vote")
        assert "no run" in await refusal(client, "wait", run="0" * 8)
        for name in ("last", "0", "../locks"):
            assert "run: " in await refusal(client, "cancel", run=name)
    async with connected() as client:
        assert "run's id" in await refusal(client, "wait")


@synchronous
async def test_files_come_from_the_project_wherever_the_server_started(models, project):
    notes = write(Path.home() / "notes/plan.md", "Ship on Friday.").parent
    calls = [
        (project, {"files": ["lib/stats.py"]}),
        (project / "lib", {"files": ["../lib/stats.py"]}),
        (Path.home(), {"files": ["lib"], "folder": str(project)}),
        (notes, {"files": ["plan.md"]}),
    ]
    for started_in, arguments in calls:
        models.requests.clear()
        async with connected(started_in) as client:
            await call(client, "ask", question=QUESTION, **arguments)
        assert ("Friday" if started_in == notes else BUG) in models.requests[0].text


@synchronous
async def test_nothing_outside_the_project_is_read(models, project):
    private = write(Path.home() / "private/diary.txt", "Dear diary")
    (project / "link.txt").symlink_to(private)
    write(Path.home() / ".git/HEAD", "ref: refs/heads/dotfiles")
    async with connected(private.parent) as client:
        assert "holds the home folder" in await refusal(client, "review")
    async with connected(project) as client:
        for name in (str(private), "../private/diary.txt", "~/private/diary.txt", "link.txt"):
            assert "outside" in await refusal(client, "ask", question="?", files=[name])
            assert "outside" in await refusal(client, "review", paths=[name])
        for folder in (str(private.parent), "..", "/"):
            assert "not a project" in await refusal(client, "review", folder=folder)
        assert "URL" in await refusal(client, "ask", question="?", files=[models.url])
        assert "null" in await refusal(client, "ask", question="?", files=["a\0"])
        assert not models.requests
        await call(client, "ask", question=QUESTION, files=["."])
    assert "Dear diary" not in models.requests[0].text


@synchronous
async def test_review_reads_the_named_folder(models, project):
    models.respond = finds_the_bug
    async with connected() as client:
        assert "Set folder" in await refusal(client, "review")
        reply = await call(client, "review", folder=str(project), focus="arithmetic")
    assert "arithmetic" in models.requests[0].text
    (finding,) = reply["findings"]
    assert (finding["file"], finding["line"]) == ("lib/stats.py", 3)
    assert reply["review"]["files_reviewed"] == 1


@synchronous
async def test_a_review_that_could_not_run_is_no_pass(models, project):
    models.respond = lambda request: Raw(401, {"error": "no key"})
    async with connected(project) as client:
        reply = await call(client, "review")
    assert reply["status"] == "failed"
    assert "blocking" not in reply["review"]


@synchronous
async def test_a_triaged_answer_is_labelled_unreviewed(models):
    rating = json.dumps({"stakes": "low", "contested": False, "checkable": False})
    models.respond = lambda request: rating if "# Triage" in request.last else agreeable(request)
    async with connected() as client:
        reply = await call(client, "ask", question=QUESTION, auto=True)
    assert (reply["status"], reply["triaged"]) == ("single", True)
    assert "unreviewed" in reply["next"]


@synchronous
async def test_a_follow_up_names_the_earlier_run(models):
    async with connected() as client:
        earlier = await call(client, "ask", question=QUESTION)
        reply = await call(client, "ask", question="And in hex?", follow=earlier["run"])
    assert reply["follows"] == earlier["run"]


@synchronous
async def test_ten_panels_at_once_leave_ten_intact_records(models):
    everyone = threading.Barrier(20, timeout=60)

    def respond(request):
        if round_of(request.last) != "answer":
            return agreeable(request)
        everyone.wait()
        return scripted.answer(request.text.split("Echo ")[1][0])

    models.respond = respond
    configure(models.url, "concurrency = 20")
    async with connected() as client:
        asked = [call(client, "ask", question=f"Echo {number}.") for number in range(10)]
        replies = await asyncio.gather(*asked)
    records = {run.id: (run.status, run.question, run.answer) for run in await history()}
    expected = [("complete", f"Echo {number}.", str(number)) for number in range(10)]
    assert [records[reply["run"]] for reply in replies] == expected


@synchronous
async def test_a_looping_caller_is_held_to_sixteen_runs(models):
    models.respond = lambda request: Hang()
    async with connected(wait=0) as client:
        for _ in range(16):
            await call(client, "ask", question=QUESTION)
        assert "16 runs" in await refusal(client, "ask", question=QUESTION)


@synchronous
async def test_a_seat_off_the_path_is_found_and_takes_no_protocol_bytes():
    folder = Path.home() / "versions"
    claude = fake_program("claude", stdout=says("claude", scripted.answer()), folder=folder)
    async with launched("--no-checks", "--path", folder) as client:
        asking = asyncio.create_task(call(client, "ask", question=QUESTION, seats=["claude"]))
        while not asking.done():
            assert len((await client.list_tools(cache_mode="bypass")).tools) == 4
            await asyncio.sleep(0.05)
    assert asking.result()["answer"] == "42"
    assert not any(b"jsonrpc" in each.stdin for each in claude.calls)


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_child_outlives_the_server_and_the_run_can_go_on(ending):
    pids = Path.home() / "pids"
    lingering = f"""
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        print(os.getpid(), child.pid, file=open({str(pids)!r}, "a"), flush=True)
        time.sleep(120)
    """
    fake_program("seat", lingering)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    ask = {"name": "ask", "arguments": {"question": QUESTION}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": ask},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "--no-checks", "-m", "cmd:seat"], **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        wait_until(lambda: pids.exists() and len(pids.read_text().split()) == 4)
        server.send_signal(ending) if ending else server.stdin.close()
        server.wait(20)
    wait_until(lambda: not any(is_alive(int(pid)) for pid in pids.read_text().split()))

    async def resume():
        (run,) = await history()
        async with connected() as client:
            return await outcome(client, run.id)

    fake_program("seat", stdout=scripted.answer())
    assert asyncio.run(resume())["answer"] == "42"


@pytest.mark.installed
@synchronous
async def test_each_tool_works_from_the_installed_wheel(models, project):
    assert INSTALLED, "set ADVPANEL_TEST_INSTALLED to the bin folder of the wheel's environment"
    subprocess.run([INSTALLED / "advpanel", "install", "claude"], check=True)
    assert (Path.home() / ".claude/skills/adversarial-panel/SKILL.md").is_file()
    entry = json.loads((Path.home() / ".claude.json").read_text())["mcpServers"]["advpanel"]
    assert Path(entry["command"]).parent == INSTALLED
    command = [entry["command"], *entry["args"]]
    async with launched("--wait", 0, command=command, folder=project) as client:
        assert len((await client.list_tools()).tools) == 4
        await call(client, "ask", question=QUESTION)
        assert (await outcome(client))["answer"] == "42"
        models.respond = finds_the_bug
        await call(client, "review")
        assert (await outcome(client))["findings"][0]["file"] == "lib/stats.py"
        models.respond, before = lambda request: Hang(), len(models.requests)
        await call(client, "ask", question=QUESTION)
        await until(lambda: models.requests[before:])
        assert (await call(client, "cancel"))["status"] == "incomplete"
