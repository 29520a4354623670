import asyncio
import csv
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
from loopback import Hang, Loopback, Raw, Say
from scripted import agreeable, answer, round_of
from table import CLAUDE, GPT, Table, engine

from advpanel import Engine, Options, UsageError
from advpanel.engine import study_id
from advpanel.study import batch

COMMAND = [sys.executable, "-m", "advpanel", "batch"]
REFUSED = Raw(401, {"error": {"message": "Incorrect API key"}})


def question(number):
    return f"How many crates are in shed {number}?"


def shed(request):
    return int(re.search(r"shed (\d+)", request.text)[1])


@pytest.fixture
def server():
    with Loopback(agreeable) as server:
        yield server


@pytest.fixture
def write(tmp_path):
    """A row is a shed's number, a dict, or a line as it stands."""

    def write(rows):
        rows = [{"question": question(row)} if isinstance(row, int) else row for row in rows]
        path = tmp_path / "rows.jsonl"
        path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
        return path

    return write


def run(server, path, models=(), options=None, **settings):
    lines = []
    options = Table(server).options(*models, **options or {})
    return asyncio.run(batch(path, options, on_row=lines.append, **settings)), lines


def command(server, *arguments):
    seats = [word for model in (GPT, CLAUDE) for word in ("-m", Table(server).seat(model))]
    return [*COMMAND, *seats, *map(str, arguments)]


def launch(server, *arguments):
    return subprocess.run(command(server, *arguments), capture_output=True, text=True, timeout=120)


def statuses(path):
    return [json.loads(line)["status"] for line in path.read_text().splitlines()]


def test_ids_come_back_as_they_went_in(server, write):
    ids = [0, "007", True, {"shed": 1}]
    _, lines = run(server, write([{"id": each, "question": question(1)} for each in ids]))
    assert [line.id for line in lines] == [0, "007", "true", '{"shed": 1}']
    _, lines = run(server, write(["id,question", "many,How many,or how few?", "one,How many?"]))
    assert [(line.id, line.status) for line in lines] == [("many", "invalid"), ("one", "complete")]


def test_every_row_gets_a_line_and_a_bad_one_stops_nothing(server, write):
    rows = [
        "not JSON",
        {"id": "a", "question": question(2), "context": "Crates stand in sixes.", "challenge": 42},
        {"id": "b", "label": 1},
        {"question": "shed 4 " * 70_000},
        {"question": question(5), "label": "a private remark"},
    ]
    summary, lines = run(server, write(rows))
    assert [(line.row, line.id, line.status) for line in lines] == [
        (1, "1", "invalid"), (2, "a", "complete"), (3, "b", "invalid"),
        (4, "4", "invalid"), (5, "5", "complete"),
    ]  # fmt: skip
    assert lines[2].error == "Line 3 has no question." and "bytes" in lines[3].error
    assert (lines[1].answer, lines[1].level, lines[1].challenge) == ("42", "medium", "upheld")
    assert {shed(request) for request in server.requests if "sixes" in request.text} == {2}
    assert not any("private remark" in request.text for request in server.requests)
    assert (summary.status, summary.exit_code) == ("incomplete", 4)
    assert summary.notices == ("No model sees these columns: label.",)
    assert summary.usage.calls == sum(line.usage.calls for line in lines) == len(server.requests)
    assert engine(lambda e: e.runs()) == []
    assert engine(lambda e: e.show(lines[4].run)).question == question(5)


def test_a_column_named_answer_needs_a_decision(server, write):
    path = write([{"prompt": question(1), "answer": "31337"}])
    for columns, message in [
        ({"question": "prompt"}, "--column challenge=answer"),
        ({"question": "prompt", "challenge": "anwser"}, "Did you mean answer"),
        ({}, "--column question=NAME"),
    ]:
        with pytest.raises(UsageError, match=message):
            run(server, path, columns=columns)
    _, [unread] = run(server, path, columns={"question": "prompt", "challenge": ""})
    assert unread.challenge is None and not any("31337" in r.text for r in server.requests)
    _, [checked] = run(server, path, columns={"question": "Prompt", "challenge": "answer"})
    assert checked.challenge is not None
    assert {round_of(r.last) for r in server.requests if "31337" in r.last} == {"critique"}


def test_resuming_pays_only_for_new_and_failed_rows(server, write):
    server.respond = lambda request: Raw(400) if shed(request) == 2 else agreeable(request)
    _, first = run(server, write([1, 2, 3, 3]))
    assert [line.status for line in first] == ["complete", "failed", "complete", "complete"]
    assert (first[1].level, first[1].conclusion) == (None, None)
    assert first[2].run != first[3].run
    server.respond = agreeable
    server.requests.clear()
    summary, second = run(server, write([9, 1, 2, 3, 3]), concurrency=3, rate=60_000)
    assert [line.run for line in second[1:]] == [line.run for line in first]
    assert Counter(map(shed, server.requests)) == {9: 4, 2: 4}
    assert summary.exit_code == 0


def test_a_slow_row_holds_up_neither_the_others_nor_their_order(server, write):
    last_began = threading.Event()

    def respond(request):
        if shed(request) == 12:
            last_began.set()
        assert shed(request) != 1 or last_began.wait(60)
        return agreeable(request)

    server.respond = respond
    _, lines = run(server, write(range(1, 13)), jobs=2)
    assert [(line.row, line.status) for line in lines] == [(n, "complete") for n in range(1, 13)]


@pytest.mark.parametrize("models", [(GPT, CLAUDE), ("house-a", "house-b")], ids=["priced", "not"])
def test_one_budget_buys_whole_rows_and_counts_earlier_sittings(server, write, models):
    server.respond = lambda request: Say(agreeable(request), input_tokens=10_000)
    summary, lines = run(server, write(range(1, 31)), models, {"max_cost": 1})
    assert (summary.exit_code, len(lines)) == (4, 30) and "--max-cost 1" in summary.status_reason
    assert 8 <= summary.verdicts <= 10 and summary.statuses["incomplete"] == 1
    assert 35 <= len(server.requests) <= 40
    calls = len(server.requests)
    # What was spent lies below the new rows, and counts all the same.
    path = write([*range(101, 111), *range(1, 31)])
    again, _ = run(server, path, models, {"max_cost": 1})
    assert len(server.requests) <= calls + 2 and again.verdicts >= summary.verdicts
    finished, _ = run(server, path, models, {"max_cost": 10})
    assert (finished.verdicts, finished.usage.calls, len(server.requests)) == (40, 160, 160)


@pytest.mark.parametrize("bad", [(GPT, CLAUDE), (GPT,)], ids=["panel", "one seat"])
def test_a_bad_key_stops_a_batch_after_three_rows(server, write, bad):
    server.respond = lambda request: REFUSED if request.model in bad else agreeable(request)
    summary, lines = run(server, write(range(1, 201)))
    assert summary.exit_code == 3 and "Incorrect API key" in summary.status_reason
    assert set(map(shed, server.requests)) == {1, 2, 3}
    assert {line.status for line in lines[3:]} == {"not_run"}


def test_a_key_that_dies_midway_stops_a_batch(server, write):
    server.respond = lambda request: REFUSED if shed(request) > 2 else agreeable(request)
    summary, _ = run(server, write(range(1, 201)), jobs=2)
    assert (summary.exit_code, summary.verdicts) == (3, 2)
    assert max(map(shed, server.requests)) < 50


def test_rows_that_always_fail_do_not_bar_the_rest_for_good(server, write):
    server.respond = lambda request: Raw(400) if shed(request) <= 3 else agreeable(request)
    assert [run(server, write(range(1, 6)))[0].verdicts for _ in range(2)] == [0, 2]


def test_a_provider_that_takes_two_calls_at_once_costs_no_row_a_seat(server, write):
    places, refusals = threading.Semaphore(2), []

    def respond(request):
        if not places.acquire(blocking=False):
            refusals.append(request)
            return Raw(429, {"error": {}}, {"Retry-After": "0.01"})
        time.sleep(0.02)
        places.release()
        return agreeable(request)

    server.respond = respond
    summary, _ = run(server, write(range(1, 16)))
    assert summary.statuses == {"complete": 15}
    assert 0 < len(refusals) < 60


def test_each_provider_keeps_to_its_limits(server, write, tmp_path):
    places = threading.Semaphore(3)

    def respond(request):
        assert places.acquire(blocking=False)
        time.sleep(0.02)
        places.release()
        return agreeable(request)

    server.respond = respond
    path = write(range(1, 7))
    assert run(server, path, concurrency={"compat": 3, "": 50})[0].verdicts == 6
    with pytest.raises(UsageError, match="names opnai, which has no seat"):
        run(server, path, rate={"opnai": 3})
    config = tmp_path / "config.toml"
    config.write_text("[backends.compat]\nrate = 1\n")
    server.requests.clear()
    summary, lines = run(server, path, options={"deadline": 1}, name="slow", config=config)
    assert len(server.requests) <= 1 and "--deadline 1" in summary.status_reason
    assert [line.status for line in lines] == ["incomplete"] * 3 + ["not_run"] * 3


def test_a_queue_holds_one_budget_by_capping_each_row(server, write, monkeypatch):
    seats = Table(server).options().seats

    class Remote(Engine):
        """A worker in this process, which knows only the cap that comes with a row."""

        def __init__(self, url):
            super().__init__()

        def run_of(self, question, options, study):
            return study_id(study, requests[question])

        async def ask(self, question, options, on_event, study):
            return await super().ask(question, replace(options, seats=seats), None, study)

    def submit(max_cost):
        options = Options(max_cost=max_cost)
        return asyncio.run(batch(path, options, on_row=print, queue="postgresql:///q"))

    path, asked = write(range(1, 11)), map(question, range(1, 11))
    requests = {text: asyncio.run(Engine().prepare(text, Options(seats=seats))) for text in asked}
    monkeypatch.setattr("advpanel.queue.Remote", Remote)
    server.respond = lambda request: Say(agreeable(request), input_tokens=50_000)
    summary = submit(3)
    assert (summary.exit_code, summary.verdicts) == (4, 5)
    assert summary.usage.calls == len(server.requests) and summary.usage.cost_usd < 3.3
    summary = submit(20)
    assert (summary.verdicts, summary.usage.calls, len(server.requests)) == (10, 40, 40)


def test_cells_stay_text_in_a_spreadsheet(server, write, tmp_path):
    formulas = ["=1+1", "+A1", "-1+cmd|'x'!A0", "@SUM(A1)", "\tA1", " =1", "＝1", "\u200b=1"]
    ids = {text: f"'{text}" for text in formulas}
    ids |= {"-5": "-5", "größe 東京": "größe 東京", "\r=1": "\\r=1", "a;=1\n=2": "a; =1\n =2"}
    path = write([{"id": "q", "question": question(1)}, *({"id": text} for text in ids)])
    server.respond = lambda r: answer("=A1") if round_of(r.last) == "answer" else agreeable(r)
    done = launch(server, path, "-o", tmp_path / "out.CSV")
    assert (done.returncode, done.stdout) == (4, "")
    assert "Row 2 (=1+1): invalid. Line 2 has no question." in done.stderr
    assert (tmp_path / "out.CSV").read_bytes().startswith(b"\xef\xbb\xbfrow,id,")
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        first, *rest = csv.DictReader(file)
    assert (first["answer"], first["calls"]) == ("'=A1", "4")
    assert [row["id"] for row in rest] == list(ids.values())


def test_ctrl_c_keeps_what_there_is_and_never_leaves_less(server, write, tmp_path):
    path, out = write([1, 2, 3]), tmp_path / "out.jsonl"

    def interrupt(*arguments):
        reached = threading.Event()
        server.respond = lambda r: (reached.set() or Hang()) if shed(r) == 2 else agreeable(r)
        started = command(server, path, "-o", out, "--jobs", 1, *arguments)
        with subprocess.Popen(started, stderr=subprocess.PIPE, text=True) as process:
            reached.wait(60)
            process.send_signal(signal.SIGINT)
            log = process.communicate()[1]
        assert process.returncode == 130 and "Traceback" not in log
        return log

    interrupt()
    assert statuses(out) == ["complete", "incomplete", "not_run"]
    server.respond = agreeable
    assert launch(server, path, "-o", out).returncode == 0
    assert sum(shed(request) == 1 for request in server.requests) == 4
    assert "out.jsonl.partial" in interrupt("--name", "afresh")
    assert statuses(out) == ["complete"] * 3
    assert statuses(tmp_path / "out.jsonl.partial") == ["complete", "incomplete", "not_run"]


def test_the_input_is_never_the_output(server, write, tmp_path):
    path = write([1])
    (tmp_path / "link").symlink_to(path)
    done = launch(server, path, "-o", tmp_path / "link")
    assert (done.returncode, server.requests) == (2, [])
    assert question(1) in path.read_text()


def test_a_dry_run_prices_the_rows_that_are_left(server, write):
    path = write([1, 2, 3, "{"])
    run(server, path, limit=1)
    done = launch(server, path, "--dry-run")
    assert (done.returncode, len(server.requests)) == (0, 4)
    assert "2 not run, 1 complete, 1 invalid" in done.stdout
    assert re.search(r"Calls +8 to 16.*\nCost +about \$0\.\d", done.stdout)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_rows_may_come_down_a_pipe(server, write):
    screen, terminal = os.openpty()
    done = subprocess.run(
        command(server, "/dev/stdin"),
        input=write([1, 2]).read_bytes(),
        stdout=subprocess.PIPE,
        stderr=terminal,
        timeout=120,
    )
    shown = os.read(screen, 2**16).decode()
    os.close(screen)
    os.close(terminal)
    assert [json.loads(line)["answer"] for line in done.stdout.splitlines()] == ["42", "42"]
    assert re.search(r"\[[#-]{20}\] \d/2 rows, \$\d\.\d+ of \$5", shown)
