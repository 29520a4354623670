import json
import re
import signal
import subprocess
import sys
import threading

import pytest
from loopback import Hang, Loopback, Raw, Say
from scripted import agreeable

MODELS = ("gpt-4o", "claude-3-5-sonnet", "gemini-1.5-pro")
REPLAY = [word for model in MODELS for word in ("--replay", model)]
COMMAND = [sys.executable, "-c", "from advpanel.cli import main; main()"]


def write(tmp_path, rows):
    """Each row is its known answer, then the answers of the recorded models."""
    path = tmp_path / "rows.jsonl"
    with path.open("w") as file:
        for number, (known, *given) in enumerate(rows, 1):
            replies = {
                model: json.dumps({"working": f"Counting the crates gives {a}.", "answer": a})
                if a
                else "Sorry, I cannot count these."
                for model, a in zip(MODELS, given, strict=False)
            }
            question = f"How many crates are in shed {number}?"
            row = {"id": f"q{number}", "question": question, "answer": known, "recorded": replies}
            print(json.dumps(row), file=file)
    return str(path)


def seats(server, flag="-m", models=MODELS[:2]):
    return [word for model in models for word in (flag, f"compat:{model}@{server.url}/v1")]


def critic(server):
    return [*REPLAY, *seats(server, "--critic", ["mistral-large"])]


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120)


def figures(*arguments, code=0):
    done = run("eval", *arguments, "--format", "json")
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)


def shed(request):
    return int(re.search(r"shed (\d+)", request.text)[1])


def test_a_replayed_panel_is_scored_against_its_vote(tmp_path):
    rows = [
        ("1000", "1,000", "$1000", "1000.0"),
        ("7", "7", "7", "8"),
        ("7", "9", "9", "9"),
        ("7", "7", "8", None),
    ]
    with Loopback(agreeable) as server:
        arguments = [write(tmp_path, rows), *critic(server)]
        found = figures(*arguments)
        text = run("eval", *arguments).stdout
    outcomes = found["outcomes"]
    assert [row["vote"] for row in outcomes] == [1, 1, 0, 0.5]
    assert [row["right"] for row in outcomes[:3]] == [True, True, False]
    assert outcomes[3]["members"][MODELS[2]] == {"answer": None, "right": False}
    right = 2 + outcomes[3]["right"]
    assert found["accuracy"] == {"panel": right / 4, "vote": 0.625, "best_member": 0.75}
    assert found["intervals"]["best_member"] == pytest.approx([0.3006, 0.9544], abs=1e-4)
    gain = found["against"]["vote"]
    assert (gain["fixed"], gain["broken"]) == ((0.5, 0) if right == 3 else (0, 0.5))
    assert gain["interval"][0] < 0 < gain["interval"][1]
    assert found["unanimous"] == {"count": 2, "wrong": 1, "high": 2}
    assert found["coverage"][0] == {"level": "high", "coverage": 0.5, "error": 0.5}
    assert sum(level["count"] for level in found["levels"].values()) == 4
    assert [(p["wrong_together"], p["same_wrong_answer"]) for p in found["pairs"]] == [
        (1, 1), (1, 1), (2, 1),
    ]  # fmt: skip
    assert found["usage"]["calls"] == len(server.requests) > 0
    assert re.search(r"Vote +62\.5%", text) and re.search(r"50\.0% \| {25}H", text)


def test_a_study_grows_and_rescores_without_repeating_a_call(tmp_path):
    with Loopback(agreeable) as server:
        path = write(tmp_path, [("31337",), ("31337",)])
        first = figures(path, *seats(server), "--limit", "1")
        calls = len(server.requests)
        write(tmp_path, [(first["outcomes"][0]["answer"],), ("31337",)])
        second = figures(path, *seats(server))
        assert {shed(request) for request in server.requests[calls:]} == {2}
        figures(path, *seats(server), "--limit", "1", "--name", "again")
        assert len(server.requests) == 3 * calls
    assert (first["accuracy"]["panel"], second["accuracy"]["panel"]) == (0, 0.5)
    assert not any("31337" in request.text for request in server.requests)
    run_id = first["outcomes"][0]["run"]
    assert second["outcomes"][0]["run"] == run_id
    assert run_id not in run("runs").stdout
    assert "shed 1" in run("show", run_id, "--format", "json").stdout


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name)
def test_a_stopped_study_resumes(tmp_path, ending):
    reached = threading.Event()

    def respond(request):
        if shed(request) == 2 and not reached.is_set():
            reached.set()
            return Hang()
        return agreeable(request)

    with Loopback(respond) as server:
        arguments = [write(tmp_path, [("7",) * 4] * 3), *critic(server), "--jobs", "1"]
        command = [*COMMAND, "eval", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            hung = reached.wait(60)
            process.send_signal(ending)
            output = process.communicate()[0]
        assert hung
        if ending == signal.SIGINT:
            assert process.returncode == 130
            assert output.startswith("PARTIAL. Rows scored: 1 of 3.")
        before = len(server.requests)
        found = figures(*arguments)
    assert (found["status"], found["rows"], found["accuracy"]["panel"]) == ("complete", 3, 1)
    assert {shed(request) for request in server.requests[before:]} == {2, 3}


@pytest.mark.parametrize("panel", [seats, critic])
def test_a_bad_key_stops_the_study_until_it_is_mended(tmp_path, panel):
    with Loopback(lambda _: Raw(401, {"error": {"message": "Incorrect API key"}})) as server:
        arguments = [write(tmp_path, [("7",) * 4] * 5), *panel(server)]
        found = figures(*arguments, code=3)
        assert found["partial"] and "Incorrect API key" in found["status_reason"]
        assert max(map(shed, server.requests)) <= 3
        server.respond = agreeable
        assert figures(*arguments)["status"] == "complete"


def test_a_failed_row_counts_as_wrong(tmp_path):
    def respond(request):
        return Raw(400, {"error": {"message": "no"}}) if shed(request) == 2 else agreeable(request)

    with Loopback(respond) as server:
        found = figures(write(tmp_path, [("42",)] * 3), *seats(server), "--jobs", "3")
    assert (found["status"], found["rows"], found["rows_failed"]) == ("degraded", 3, 1)
    assert [row["right"] for row in found["outcomes"]] == [True, False, True]
    assert found["levels"]["none"]["wrong"] == 1


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_the_budget_bounds_all_rows_together(tmp_path, monkeypatch, jobs):
    with Loopback(lambda request: Say(agreeable(request), input_tokens=100_000)) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        path = write(tmp_path, [("7",) * 4] * 8)
        arguments = [path, *REPLAY, "--critic", "openai:gpt-4o", "--jobs", jobs]
        found = figures(*arguments, "--max-cost", "1", code=4)
        assert found["partial"] and 0 < found["rows"] < 8
        # A call's cost is known only afterwards, so those in flight may cross the limit.
        assert 0.7 < found["usage"]["cost_usd"] < 1 + 0.26 * int(jobs)
        finished = figures(*arguments, "--max-cost", "10")
    assert finished["rows"] == 8
    assert finished["usage"]["calls"] == len(server.requests)


def test_bad_input_is_refused_before_any_call(tmp_path):
    with Loopback(agreeable) as server:
        done = run("eval", write(tmp_path, [("7",) * 4, ("7", "7")]), *critic(server))
    assert (done.returncode, done.stdout, server.requests) == (2, "", [])
    assert "line 2, has no reply by claude-3-5-sonnet. It has: gpt-4o." in done.stderr
