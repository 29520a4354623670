"""Submitters and workers on a real PostgreSQL."""

import asyncio
import base64
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest
from cluster import PASSWORD, Cluster, sql
from loopback import Hang, Loopback, Raw, Say
from scripted import agreeable, answer, python, round_of

from advpanel import Engine, Options, UsageError
from advpanel.errors import NoPanelError
from advpanel.events import Notice
from advpanel.evidence.runs import Ran
from advpanel.journal import Journal, Steps
from advpanel.protocol.request import Request
from advpanel.queue import Remote, screen, worker
from advpanel.queue.address import connect
from advpanel.queue.attempt import drop_leftovers
from advpanel.report import render

pytestmark = pytest.mark.postgres

QUESTION = "What is 6 * 7?"
PLAIN = Options(checks=False)
OWNERS = "SELECT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"
SAVED = "SELECT 1 FROM advpanel.rows WHERE work LIKE '%call/A/%' AND work LIKE '%call/B/%'"


@pytest.fixture(scope="module")
def cluster():
    with Cluster(os.environ["ADVPANEL_TEST_POSTGRES"]) as cluster:
        asyncio.run(connect(cluster.url("template1"))).close()
        yield cluster


@pytest.fixture
def url(cluster):
    return cluster.create()


@pytest.fixture
def launch(url):
    """Start a command, with a history of its own unless it is the submitter's."""
    processes = []

    def start(*arguments, home=None):
        environment = os.environ | {"QUEUE": url} | ({"ADVPANEL_HOME": str(home)} if home else {})
        argv = [sys.executable, "-m", "advpanel", *map(str, arguments), "--queue", "env:QUEUE"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        processes.append(subprocess.Popen(argv, env=environment, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def seats(server, models=("gpt-4o", "claude-sonnet-4")):
    return [f"compat:{model}@{server.url}/v1" for model in models]


def flags(server):
    return [word for seat in seats(server) for word in ("-m", seat)]


def is_probe(request):
    return request.last == "Are you ready?"


def rounds(*servers):
    asked = [request for server in servers for request in server.requests]
    return Counter(round_of(request.last) for request in asked if not is_probe(request))


def stalls_in_critique(request):
    return Hang() if round_of(request.last) == "critique" else agreeable(request)


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario, 90))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)


@asynccontextmanager
async def working(url, seats, config=None, **options):
    """A worker in this process. Gives its task and its log."""
    log = []
    settings = worker.Settings(Options(seats=seats, **options), config, 4, 30, log.append)
    task = asyncio.create_task(worker.work(url, settings))
    try:
        yield task, log
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def enqueue(remote, url, question=QUESTION):
    """Start asking, and return once the row is in the queue."""
    asking = asyncio.create_task(remote.ask(question, PLAIN, None, "study"))
    row = f"%/{remote.run_of(question, PLAIN, 'study')}"
    await until(lambda: sql(url, "SELECT 1 FROM advpanel.rows WHERE id LIKE %s", row))
    return asking, row


def test_two_workers_finish_a_batch_while_one_is_killed_for_good(
    url, launch, tmp_path, monkeypatch
):
    questions = [f"What is {number} + {42 - number}?" for number in range(12)]
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps({"question": q}) for q in questions))

    async def scenario():
        victim = launch("worker", *flags(doomed), "--jobs", 2, "--lease", 3, home=tmp_path / "a")
        batch = launch("batch", tmp_path / "rows.jsonl")
        await until(lambda: len(sql(url, SAVED)) == 2 and rounds(doomed)["critique"] == 4)
        survivor = launch("worker", *flags(sound), "--jobs", 3, home=tmp_path / "a")
        assert len(sql(url, OWNERS)) == 2
        await until(lambda: rounds(sound))
        listening = [c for c in psutil.Process(victim.pid).net_connections() if not c.raddr]
        assert not listening
        victim.kill()
        await until(lambda: batch.poll() is not None)
        survivor.terminate()
        return batch, survivor

    with Loopback(stalls_in_critique) as doomed, Loopback(agreeable) as sound:
        batch, survivor = run(scenario())
    printed, progress = batch.communicate()
    lines = [json.loads(line) for line in printed.splitlines()]
    assert batch.returncode == 0, progress
    assert sorted(line["row"] for line in lines) == list(range(1, 13))
    assert {(line["status"], line["answer"]) for line in lines} == {("complete", "42")}
    assert rounds(doomed, sound)["answer"] == 2 * 12
    assert rounds(sound)["critique"] == 2 * 12
    assert "is gone" in survivor.communicate()[1]
    assert survivor.returncode == 0
    for table in ("advpanel.rows", "dbos.workflow_input", "dbos.workflow_output"):
        assert not sql(url, f"SELECT 1 FROM {table}")
    shown = asyncio.run(Engine().show(lines[0]["run"]))
    assert shown.question in questions
    assert len(shown.transcript) == shown.usage.calls == 4
    monkeypatch.setenv("ADVPANEL_HOME", str(tmp_path / "a"))
    assert len(Journal().execute("SELECT id FROM runs")) == 2
    drop_leftovers(Journal())
    assert not Journal().execute("SELECT run FROM steps")


def test_a_paused_worker_that_wakes_adds_no_result_and_no_call(url, launch):
    released = threading.Event()

    def slow(request):
        if not is_probe(request):
            released.wait()
        return agreeable(request)

    async def scenario():
        sleeper = launch("worker", *flags(first), "--lease", 3)
        async with Remote(url) as remote:
            asking, _ = await enqueue(remote, url)
            await until(lambda: rounds(first)["answer"] == 2)
            [paused] = sql(url, OWNERS)
            sleeper.send_signal(signal.SIGSTOP)
            released.set()
            async with working(url, seats(second)):
                result = await asking
            sleeper.send_signal(signal.SIGCONT)
            await until(lambda: paused in sql(url, "SELECT id FROM advpanel.workers"))
            await until(lambda: len(Journal().execute("SELECT id FROM runs")) == 1)
            assert rounds(first) == {"answer": 2}
            assert await remote.ask(QUESTION, PLAIN, None, "study") == result
            assert (await remote.ask("And 40 + 2?", PLAIN)).status == "complete"
        return result

    with Loopback(slow) as first, Loopback(agreeable) as second:
        assert run(scenario()).usage.calls == 4


def test_no_key_command_or_endpoint_is_in_the_database(cluster, url, tmp_path, monkeypatch):
    key, token = "worker-credential-value", "submitter-token-value"
    monkeypatch.setenv("CREDENTIAL", key)
    monkeypatch.setenv("QUEUE", url)
    script = tmp_path / "private_tool.py"
    script.write_text(
        "import os, sys\n"
        "assert 'QUEUE' not in os.environ\n"
        "if 'Are you ready?' not in sys.stdin.read():\n"
        "    sys.exit(f'{sys.argv} broke')\n"
    )
    (tmp_path / "notes.txt").write_text(f"Log in with {token}.")

    def leaky(request):
        if request.model == "llama-3" and not is_probe(request):
            return Raw(403, {"error": {"message": f"{server.url} will not do that for {key}"}})
        return agreeable(request).replace("Working it", f"At {server.url} as {key}, working it")

    async def scenario():
        config = tmp_path / "config.toml"
        config.write_text(f'[seats.own]\nseat = "{seats(server)[0]}"\nkey_env = "CREDENTIAL"')
        panel = ["own", *seats(server, ["claude-sonnet-4", "llama-3"])]
        critic = f"cmd:{sys.executable} {script} --private-flag"
        options = Options(files=[tmp_path / "notes.txt"], context=token, challenge=f"41 {token}")
        async with Remote(url) as remote:
            with monkeypatch.context() as submitter:
                submitter.setenv("SOME_TOKEN", token)
                asking = asyncio.create_task(remote.ask(f"{QUESTION} {token}", options, None, "s"))
                await until(lambda: sql(url, "SELECT 1 FROM advpanel.rows"))
        await asyncio.gather(asking, return_exceptions=True)
        async with working("env:QUEUE", panel, config, critics=[critic]) as (_, log):
            await until(lambda: sql(url, "SELECT 1 FROM dbos.workflow_output"))
        monkeypatch.setenv("SOME_TOKEN", token)
        dump, calls = cluster.dump(url), len(server.requests)
        # The submitter went away, and its next start finds the result.
        async with Remote(url) as remote:
            result = await remote.ask(f"{QUESTION} {token}", options, None, "s")
        assert len(server.requests) == calls
        return dump, result, "\n".join(log)

    with Loopback(leaky) as server:
        dump, result, log = run(scenario())
    history = str(Journal().execute("SELECT * FROM steps"))
    errors = {seat.requested: seat.error for seat in result.panel.seats if seat.error}
    assert (result.status, result.answer) == ("degraded", "42")
    assert set(errors) == {"compat:llama-3", "cmd"}
    assert "HTTP 403. The log of worker" in errors["compat:llama-3"]
    assert "--private-flag" in log
    assert PASSWORD not in log
    for text in (dump, history):
        assert "HTTP 403" in text
        assert "Log in with [masked secret]" in text
        for private in (key, token, PASSWORD, "CREDENTIAL", "127.0.0.1", "private", sys.executable):
            assert private not in text
    assert Steps(Journal(), result.id).get("request", Request).roster.seats == ()


def test_a_row_stopped_by_its_cap_continues_and_the_worker_has_a_ceiling(url):
    def dear(request):
        is_first = round_of(request.last) == "answer"
        check = python("print(sum(6 for _ in range(7)))", "42")
        return Say(answer(check=check) if is_first else agreeable(request), input_tokens=100_000)

    async def scenario():
        def ask(question, cap):
            return remote.ask(question, Options(max_cost=cap), None, "study")

        async with Remote(url) as remote:
            async with working(url, seats(server)):
                stopped = await ask(QUESTION, 0.3)
                assert (stopped.stopped_by, rounds(server)) == ("budget", {"answer": 2})
                finished = await ask(QUESTION, 5)
                assert (finished.id, finished.status) == (stopped.id, "complete")
                assert rounds(server) == {"answer": 2, "critique": 2}
                assert {check.output.strip() for check in finished.checks} == {"42"}
                assert Steps(Journal(), finished.id).all("execution/", Ran)
                await ask("And 40 + 2?", 0.3)
            # Another panel cannot use those answers, but they count towards its ceiling.
            async with working(url, seats(server, ["gpt-4o", "gpt-4.1"]), max_cost=0.4):
                return await ask("And 40 + 2?", 1000)

    with Loopback(dear) as server:
        capped = run(scenario())
    assert (capped.status, capped.usage.calls) == ("failed", 2)
    assert "worker's own --max-cost 0.4" in capped.status_reason
    assert len(Journal().execute("SELECT id FROM runs")) == 2


def test_a_cancelled_or_abandoned_row_stops_and_keeps_its_calls(url):
    async def scenario():
        def is_idle():
            return not sql(url, OWNERS) and len(Journal().execute("SELECT id FROM runs")) == 1

        async with working(url, seats(server)):
            async with Remote(url) as remote:
                asking, _ = await enqueue(remote, url)
                await until(lambda: sql(url, SAVED))
                asking.cancel()
                await asyncio.gather(asking, return_exceptions=True)
                assert not sql(url, "SELECT 1 FROM dbos.workflow_status")
                await until(is_idle)
                shown = await Engine().show(remote.run_of(QUESTION, PLAIN, "study"))
                assert (shown.status, shown.usage.calls) == ("incomplete", 2)
                with pytest.raises(UsageError, match="came from a queue"):
                    await Engine().resume(shown.id)
                with pytest.raises(UsageError, match="no seat to ask"):
                    await Engine().ask("Why?", Options(follow=shown.id))
                asking, _ = await enqueue(remote, url)
                await until(lambda: rounds(server)["critique"] == 4)
            # This time the submitter is gone without a word, and has been for a week.
            await asyncio.gather(asking, return_exceptions=True)
            sql(url, "UPDATE advpanel.rows SET wanted = now() - interval '8 days'")
            await until(lambda: is_idle() and not sql(url, "SELECT 1 FROM advpanel.rows"))

    with Loopback(stalls_in_critique) as server:
        run(scenario())
    assert rounds(server)["answer"] == 2


def test_a_worker_whose_key_stops_working_hands_its_rows_back(url):
    def revoked(request):
        if rounds(bad).keys() <= {"answer"}:
            return agreeable(request)
        return Raw(401, {"error": {"message": "The key was revoked."}})

    async def scenario():
        async with Remote(url) as remote:
            asking, _ = await enqueue(remote, url)
            for _ in range(2):  # the second finds out before it takes a row
                async with working(url, seats(bad)) as (task, _):
                    with pytest.raises(NoPanelError, match="revoked"):
                        await task
            assert sql(url, "SELECT recovery_attempts FROM dbos.workflow_status") == [(0,)]
            async with working(url, seats(good)):
                return await asking

    with Loopback(revoked) as bad, Loopback(agreeable) as good:
        result = run(scenario())
    assert (result.status, result.usage.calls) == ("complete", 4)
    assert rounds(good) == {"critique": 2}


def test_a_worker_rests_while_its_provider_is_down(url, monkeypatch):
    monkeypatch.setattr(screen, "_PROBE_WAITS", (0,))
    monkeypatch.setattr(worker, "_REST_SECONDS", 0.2)
    mended = threading.Event()

    def flaky(request):
        is_up = mended.is_set() or not rounds(server)["critique"]
        return agreeable(request) if is_up else Raw(503, {"error": {"message": "Down."}})

    async def scenario():
        async with Remote(url) as remote, working(url, seats(server)) as (_, log):
            asking, _ = await enqueue(remote, url)
            await until(lambda: "Taking no rows" in "".join(log))
            assert not sql(url, "SELECT 1 FROM advpanel.workers")
            mended.set()
            return await asking

    with Loopback(flaky) as server:
        result = run(scenario())
    assert (result.status, result.usage.calls, rounds(server)["answer"]) == ("complete", 4, 2)


def test_a_worker_with_no_model_takes_no_row(url, monkeypatch):
    async def scenario():
        async with working(url, ()) as (task, _):
            await task

    with Loopback(agreeable) as server, pytest.raises(NoPanelError, match="No model is ready"):
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        run(scenario())


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_worker_refuses_bad_rows_and_goes_on(url, tmp_path):
    def spoil(row, change):
        where = "WHERE workflow_uuid LIKE %s"
        [(text,)] = sql(url, f"SELECT inputs FROM dbos.workflow_input {where}", row)
        job = json.loads(text)["positionalArgs"][0] | change
        text = json.dumps({"positionalArgs": [job]})
        sql(url, f"UPDATE dbos.workflow_input SET inputs = %s {where}", text, row)

    def pickled(row):
        data = base64.b64encode(pickle.dumps(Touch(tmp_path / "unpickled"))).decode()
        where = "WHERE workflow_uuid LIKE %s"
        sql(url, f"UPDATE dbos.workflow_input SET inputs = %s {where}", data, row)
        sql(url, f"UPDATE dbos.workflow_status SET serialization = 'py_pickle' {where}", row)

    def deadly(row):
        died = "status = 'PENDING', executor_id = 'dead', recovery_attempts = 3"
        sql(url, f"UPDATE dbos.workflow_status SET {died} WHERE workflow_uuid LIKE %s", row)

    faults = [
        lambda row: spoil(row, {"seats": ["cmd:true"]}),
        lambda row: spoil(row, {"files": [str(tmp_path / "notes.txt")]}),
        lambda row: spoil(row, {"files": {"../notes.txt": "text"}}),
        lambda row: spoil(row, {"max_cost": float("nan")}),
        pickled,
        deadly,
    ]

    async def scenario():
        async with Remote(url) as remote:
            questions = [f"{QUESTION} ({number})" for number in range(len(faults) + 1)]
            waiting = await asyncio.gather(*(enqueue(remote, url, each) for each in questions))
            for fault, (_, row) in zip(faults, waiting, strict=False):
                fault(row)
            async with working(url, seats(server)):
                return await asyncio.gather(*(asking for asking, _ in waiting))

    with Loopback(agreeable) as server:
        *refused, sound = run(scenario())
    assert {result.status for result in refused} == {"failed"}
    assert "died" in refused[-1].status_reason
    assert "died" in render(refused[-1], "text")
    assert sound.status == "complete"
    assert rounds(server).total() == 4
    assert not (tmp_path / "unpickled").exists()


def test_a_submitter_keeps_only_what_a_reply_may_say(url):
    async def reply(remote, question, ending):
        asking, row = await enqueue(remote, url, question)
        sql(
            url,
            """WITH ended AS (
                UPDATE dbos.workflow_status SET status = 'SUCCESS' WHERE workflow_uuid LIKE %s
                RETURNING workflow_uuid
            ) INSERT INTO dbos.workflow_output (workflow_uuid, output, retention_timestamp)
            SELECT workflow_uuid, %s, 0 FROM ended""",
            *(row, json.dumps(ending)),
        )
        return await asking

    async def scenario():
        async with Engine() as engine, Remote(url) as remote:
            local = await engine.ask(QUESTION, Options(seats=seats(server), checks=False))
            said = local.model_dump(mode="json") | {"answer": "41"}
            request = json.loads(
                Steps(Journal(), local.id).get("request", Request).model_dump_json()
            )
            endings = [
                {"work": {}, "outcome": said},
                {"work": {"others": {"request": request}}, "outcome": said},
                {"work": {}, "outcome": said | {"usage": {"cost_usd": -100}}},
                "nonsense",
            ]
            replies = (reply(remote, f"Row {n}?", each) for n, each in enumerate(endings))
            taken, *refused = await asyncio.gather(*replies)
            assert await engine.show(local.id) == local
            assert (taken.answer, taken.question) == ("41", "Row 0?")
            assert {result.status_reason for result in refused} == {
                "The worker's reply was not valid."
            }

    with Loopback(agreeable) as server:
        run(scenario())


def test_both_sides_outlast_a_restart_of_the_database(cluster, url):
    released, events = threading.Event(), []

    def slow(request):
        if not is_probe(request):
            released.wait()
        return agreeable(request)

    async def scenario():
        async with Remote(url) as remote:
            asking = asyncio.create_task(remote.ask(QUESTION, PLAIN, events.append))
            await until(lambda: events)
            async with working(url, seats(server)) as (_, log):
                await until(lambda: rounds(server))
                await asyncio.to_thread(cluster.stop)
                try:
                    released.set()
                    await until(lambda: len(events) > 1 and "Waiting for it" in "".join(log))
                finally:
                    await asyncio.to_thread(cluster.start)
                return await asking

    with Loopback(slow) as server:
        assert run(scenario()).status == "complete"
    assert rounds(server) == {"answer": 2, "critique": 2}
    assert events[0] == Notice(
        "No worker is live on the queue. Rows wait until `advpanel worker` starts one."
    )
    assert events[1].text.startswith("Cannot use the queue")


def test_a_new_worker_leaves_alone_the_rows_of_a_submitter_that_is_gone(url):
    async def scenario():
        async with Remote(url) as remote:
            asking, _ = await enqueue(remote, url)
        await asyncio.gather(asking, return_exceptions=True)
        sql(url, "UPDATE advpanel.rows SET wanted = now() - interval '2 minutes'")
        async with working(url, seats(server)), Remote(url) as remote:
            await remote.ask("And 40 + 2?", PLAIN)
            assert rounds(server)["answer"] == 2
            return await remote.ask(QUESTION, PLAIN, None, "study")

    with Loopback(agreeable) as server:
        assert run(scenario()).status == "complete"


def test_a_wrong_password_or_workers_of_another_version_are_refused(url):
    async def enter(url):
        async with Remote(url):
            pass

    with pytest.raises(UsageError, match="password authentication failed") as caught:
        run(enter(url.replace(PASSWORD, "open-sesame")))
    assert "sesame" not in str(caught.value)
    sql(url, "INSERT INTO advpanel.workers VALUES ('other', '99.0', now(), 30)")
    with pytest.raises(UsageError, match=r"workers run advpanel 99\.0"):
        run(enter(url))
