"""The journal: resuming, limits on a run, and runs side by side."""

import asyncio
import json
import signal
import sqlite3
import stat
import subprocess
import sys
from collections import Counter
from functools import partial

import pytest
from fakes import wait_until
from loopback import Hang, Raw
from scripted import answer, critique, final, round_of
from table import CLAUDE, GPT, engine, table

import advpanel
from advpanel import JournalError, UsageError

DISPUTE = {
    "answer": {GPT: answer("41"), CLAUDE: answer("42")},
    "critique": dict.fromkeys((GPT, CLAUDE), partial(critique, outcome="refuted")),
    "final": {GPT: partial(final, short="41"), CLAUDE: partial(final, short="42")},
    "synthesis": dict.fromkeys((GPT, CLAUDE), '{"conclusion": []}'),
}


def stalling_in(round):
    """A full dispute in which one seat's first call of this round never returns."""
    script = DISPUTE[round]
    return table(**DISPUTE | {round: {**script, CLAUDE: [Hang(), script[CLAUDE]]}})


def launch(panel):
    seats = ["-m", panel.seat(GPT), "-m", panel.seat(CLAUDE)]
    command = [sys.executable, "-m", "advpanel", "ask", "6 times 7?", *seats, "--format", "json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def wait_for_stall(panel, round):
    finished = 2 * list(DISPUTE).index(round) + 1
    wait_until(lambda: len(panel.requests(round)) == 2)
    wait_until(lambda: engine(lambda e: e.show("last")).usage.calls == finished)


@pytest.mark.parametrize("round", DISPUTE)
def test_after_sigkill_resume_repeats_no_finished_call(round):
    with stalling_in(round) as panel, launch(panel) as process:
        wait_for_stall(panel, round)
        assert engine(lambda e: e.runs())[0].status == "running"
        with pytest.raises(UsageError, match="still going"):
            engine(lambda e: e.resume("last"))
        process.kill()
        process.wait()
        assert engine(lambda e: e.runs())[0].status == "interrupted"
        assert engine(lambda e: e.show("last")).status == "incomplete"
        result = engine(lambda e: e.resume("last"))
    made = Counter((round_of(request.last), request.model) for request in panel.requests())
    assert made.pop((round, CLAUDE)) == 2
    assert list(made.values()) == [1] * 7
    assert (result.status, result.usage.calls) == ("complete", 8)
    assert engine(lambda e: e.show(result.id[:5])) == result


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_what_it_has(sent):
    with stalling_in("critique") as panel, launch(panel) as process:
        wait_for_stall(panel, "critique")
        process.send_signal(sent)
        report = json.loads(process.stdout.read())
    assert (process.returncode, report["status"], len(report["audit"])) == (130, "incomplete", 1)


def test_a_deadline_ends_the_run_and_claims_no_confidence():
    with table(critique={CLAUDE: [Hang()]}) as panel:
        panel.ask(GPT, "warm-up")
        result = panel.ask(deadline=1.5)
        assert (result.status, result.exit_code, result.confidence.level) == (
            "incomplete",
            4,
            "low",
        )
        assert engine(lambda e: e.resume("last")).confidence.level == "medium"


def test_the_budget_is_checked_before_each_call():
    with table() as panel:
        result = panel.ask(max_cost=0.001)
        assert (result.status, panel.requests()) == ("incomplete", [])
        assert engine(lambda e: e.resume("last", max_cost=1)).status == "complete"


def test_an_unknown_price_is_announced_and_is_not_zero():
    events = []
    with table() as panel:
        result = advpanel.ask_sync("6 times 7?", panel.options("mystery-one", GPT), events.append)
    assert result.usage.cost_usd is None
    assert "price" in events[1].text


def test_a_failed_run_resumes_once_its_key_works():
    with table(answer={model: [Raw(401)] for model in (GPT, CLAUDE)}) as panel:
        assert panel.ask().status == "failed"
        result = engine(lambda e: e.resume("last"))
        assert (result.status, result.usage.calls) == ("complete", 6)
        assert engine(lambda e: e.resume("last")) == result
    assert len(panel.requests()) == 6


def test_runs_at_once_leave_intact_records():
    async def ten(options):
        return await asyncio.gather(*(advpanel.ask(f"Question {n}?", options) for n in range(10)))

    with table() as panel, launch(panel) as one, launch(panel) as other:
        results = asyncio.run(ten(panel.options()))
        assert (one.wait(), other.wait()) == (0, 0)
    assert [run.status for run in engine(lambda e: e.runs())] == ["complete"] * 12
    assert all(engine(lambda e, run=result.id: e.show(run)) == result for result in results)


def test_the_history_is_private_and_versioned(clean_environment):
    with table() as panel:
        panel.ask()
    path = clean_environment / "advpanel" / "history.sqlite"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(JournalError, match="newer advpanel"):
        engine(lambda e: e.runs())


def test_the_history_is_searched_by_question_and_verdict():
    with table(answer=answer("Ötztal")) as panel:
        first = panel.ask(question="Where was the 100% intact mummy found?")
        panel.ask(question="And where is it now?")

    def found(words):
        return [run.id for run in engine(lambda e: e.runs(search=words))]

    assert found("MUMMY ötz") == found("%") == [first.id]
    assert (len(found("ÖTZTAL")), found("glacier")) == (2, [])


def test_a_forgotten_run_is_gone_from_the_disk(clean_environment):
    with table(answer={GPT: [answer(position="Marker SECRETIVE. " + "x1 y2 " * 20)]}) as panel:
        forgotten = panel.ask(question="Marker PRIVATE?")
        kept = panel.ask()
    still_open = advpanel.Engine()
    assert len(still_open.runs()) == 2
    assert engine(lambda e: e.forget(forgotten.id)) == forgotten.id
    for path in (clean_environment / "advpanel").rglob("*.sqlite*"):
        assert b"marker" not in path.read_bytes().lower()
    assert engine(lambda e: e.show("last")) == kept
