"""The history's files: a full disk, no permission, damage, locks and forgetting."""

import ctypes
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager

import pytest
from loopback import Hang
from repos import repo  # noqa: F401
from reviewing import FAILS, INTENT, command, finding, reviewed, shop  # noqa: F401
from scripted import answer, python
from table import CLAUDE, GPT, engine, table

import advpanel
from advpanel import JournalError, paths
from advpanel.journal import Journal

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1
CHECKED = answer(check=python("print(sum(7 for _ in range(6)))", "42"))


def without_privilege():
    """Root could otherwise write anywhere."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


def cli(*arguments, panel=None):
    argv = command(*arguments, panel=panel)
    return subprocess.run(argv, capture_output=True, text=True, preexec_fn=without_privilege)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def free_space(monkeypatch):
    """Sets what every disk reports."""
    real = shutil.disk_usage
    return lambda free: monkeypatch.setattr(
        shutil, "disk_usage", lambda path: real(path)._replace(total=2**30, free=free)
    )


def test_a_disk_that_takes_no_write_stops_a_run_before_any_call_and_can_be_read():
    with table() as panel:
        earlier = panel.ask()
        with files_limited_to(0):
            with pytest.raises(JournalError, match="full"):
                panel.ask()
            assert engine(lambda e: e.show("last")) == earlier
    assert len(panel.requests()) == earlier.usage.calls


def test_a_disk_with_no_room_for_replies_stops_a_run_before_any_call(free_space):
    with table() as panel:
        stopped = panel.ask(max_cost=0.001)
        free_space(100_000)
        with pytest.raises(JournalError, match="the disk is full"):
            panel.ask()
        with pytest.raises(JournalError, match="the disk is full"):
            engine(lambda e: e.resume("last", max_cost=1))
    assert panel.requests() == []
    assert engine(lambda e: e.forget("last")) == stopped.id


def test_a_disk_that_fills_during_a_run_leaves_it_ready_to_resume():
    with table(critique={GPT: [f"{'x' * 2**19} {{}}"], CLAUDE: [Hang()]}) as panel:
        with table() as other:
            earlier = other.ask()
        with files_limited_to(2**19), pytest.raises(JournalError, match="full"):
            panel.ask()
        assert [run.status for run in engine(lambda e: e.runs())] == ["interrupted", "complete"]
        assert engine(lambda e: e.resume("last")).status == "complete"
    assert len(panel.requests("answer")) == 2
    assert engine(lambda e: e.show(earlier.id)) == earlier


def test_an_engine_recovers_once_there_is_room():
    async def before_and_after(opened):
        with files_limited_to(0):
            assert len(opened.runs()) == 1
        await opened.ask("Again?", panel.options())
        return len(opened.runs())

    with table() as panel:
        panel.ask()
        assert engine(before_and_after) == 2


@pytest.mark.parametrize("left_by", ["a clean exit", "a kill"])
def test_a_read_only_history_is_shown_and_not_written(left_by, tmp_path, monkeypatch):
    with table() as panel:
        still_open = advpanel.Engine()
        if left_by == "a kill":  # the run stays in the log
            still_open.runs()
        result = panel.ask()
        copy = shutil.copytree(paths.history_folder(), tmp_path / "read only")
        for path in [*copy.iterdir(), copy]:
            path.chmod(0o500 if path.is_dir() else 0o400)
        monkeypatch.setenv("ADVPANEL_HOME", str(copy))
        assert result.id in cli("runs").stdout
        assert json.loads(cli("show", "last", "--format", "json").stdout)["answer"] == "42"
        refused = cli("ask", "Again?", panel=panel)
    assert refused.returncode == 3
    assert refused.stderr == f"advpanel: Cannot use the history in {copy}: it is read-only.\n"
    assert len(panel.requests()) == result.usage.calls


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[::-1],
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"CREATE TABLE steps", b"CREATE T\xeeBLE steps"),
        lambda data: data.replace(b"status TEXT", b"statos TEXT"),
    ],
)
def test_a_damaged_file_is_named_and_left_as_it_is(damage):
    with table() as panel:
        calls = panel.ask().usage.calls
        path = paths.history_folder() / "history.sqlite"
        path.write_bytes(damaged := damage(path.read_bytes()))
        for job in (lambda e: e.runs(), lambda e: e.ask("Again?", panel.options())):
            with pytest.raises(JournalError, match=r"history\.sqlite is damaged\. Move it away"):
                engine(job)
    assert (len(panel.requests()), path.read_bytes()) == (calls, damaged)


@pytest.mark.parametrize("value", ["'{'", "CAST(x'ff' AS TEXT) || value"])
def test_a_damaged_run_is_named_and_can_be_forgotten(value):
    with table() as panel:
        whole, broken = panel.ask(), panel.ask()
    with closing(sqlite3.connect(paths.history_folder() / "history.sqlite")) as database, database:
        database.execute(f"UPDATE steps SET value = {value} WHERE run = ?", [broken.id])
    with pytest.raises(JournalError, match=f"advpanel forget {broken.id}"):
        engine(lambda e: e.show("last"))
    engine(lambda e: e.forget("last"))
    assert engine(lambda e: e.show("last")) == whole


def test_forgetting_a_run_removes_its_page_and_its_marker(clean_environment, monkeypatch):
    monkeypatch.setenv("BROWSER", "/bin/true")
    with table() as panel:
        run = panel.ask(question="Marker PRIVATE?").id
    page = cli("show", run, "--open").stdout.strip()
    assert page.startswith(str(clean_environment))
    paths.unfinished_marker(run).parent.mkdir()
    paths.unfinished_marker(run).touch()
    engine(lambda e: e.forget(run))
    for path in clean_environment.rglob("*"):
        assert run not in path.name
        assert path.is_dir() or b"PRIVATE" not in path.read_bytes()


def test_a_run_that_ends_again_is_found_by_its_last_verdict_alone():
    with table(answer=answer("Lyon")) as panel:
        first = panel.ask(question="Which\ncity?")
    journal = Journal()
    journal.finish(first.model_copy(update={"answer": "Nice", "conclusion": "Nice it is."}))
    assert (len(journal.summaries(9, "which city nice")), journal.summaries(9, "lyon")) == (1, [])


def test_a_run_stays_held_whatever_else_its_process_holds_or_looks_at():
    def held_elsewhere():
        code = "from advpanel.journal import Journal; print(*map(Journal().is_held, 'ab'))"
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    with Journal().hold("a"):
        with Journal().hold("b"), pytest.raises(advpanel.UsageError, match="still going"):
            Journal().hold("a").__enter__()
        assert (Journal().is_held("a"), Journal().is_held("b")) == (True, False)
        assert held_elsewhere() == ["True", "False"]
    assert not Journal().is_held("a")


def test_a_run_that_ends_while_it_is_listed_is_not_called_interrupted(monkeypatch):
    with table() as panel:
        result = panel.ask()
    Journal().reopen(result.id)
    monkeypatch.setattr(Journal, "is_held", lambda journal, run: journal.finish(result))
    assert engine(lambda e: e.runs())[0].status == "complete"


@pytest.fixture
def full_temporary_folder(tmp_path, monkeypatch):
    """Call it to have that folder's disk report no room."""
    real, folder = shutil.disk_usage, tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))

    def usage(path):
        return real(path)._replace(total=1, free=0) if path.is_relative_to(folder) else real(path)

    return lambda: monkeypatch.setattr(shutil, "disk_usage", usage)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a sandbox")
@pytest.mark.parametrize("fills", ["before the probe", "after the probe"])
def test_a_check_on_a_full_disk_counts_as_not_run(fills, full_temporary_folder):
    async def ask(opened):
        if fills == "after the probe":
            assert (await opened.ask("6 times 7?", panel.options())).checks[0].output == "42"
        full_temporary_folder()
        return await opened.ask("6 times 7?", panel.options())

    with table(answer=CHECKED) as panel:
        result = engine(ask)
    assert {check.evidence for check in result.checks} == {"not_run"}
    assert "temporary folder is full" in " ".join(result.notices)
    assert "bubblewrap" not in " ".join(result.notices)
    assert panel.requests("repair") == []


def test_a_full_disk_does_not_confirm_a_finding(shop):  # noqa: F811
    full = "raise OSError(28, 'No space left on device')"
    shop.write({"shop.py": f"def total(prices):\n    {full}\n"})
    [found] = reviewed(shop, finding(quote=full, check=FAILS, basis=INTENT)).findings
    assert found.state != "confirmed"


def test_a_run_that_ends_while_it_is_shown_is_not_called_interrupted(monkeypatch):
    with table() as panel:
        result = panel.ask()
    Journal().reopen(result.id)

    def ends_just_then(journal, run):
        journal.finish(result)
        return False

    monkeypatch.setattr(Journal, "is_held", ends_just_then)
    assert engine(lambda e: e.show("last")).status == "complete"


def test_a_review_does_not_end_without_its_findings(shop):  # noqa: F811
    refusal = "BEFORE INSERT ON findings BEGIN SELECT RAISE(FAIL, 'no room'); END"
    Journal().execute(f"CREATE TRIGGER refuse {refusal}")
    with pytest.raises(JournalError):
        reviewed(shop, finding())
    Journal().execute("DROP TRIGGER refuse")
    [found] = engine(lambda e: e.resume("last")).findings
    assert engine(lambda e: e.dismiss(found.id)).problem == found.problem


def test_a_run_that_has_lost_its_request_is_named():
    with table() as panel:
        panel.ask(max_cost=0.001)
    Journal().execute("DELETE FROM steps WHERE key = 'request'")
    with pytest.raises(JournalError, match="is damaged"):
        engine(lambda e: e.resume("last"))


def test_a_review_names_a_temporary_folder_that_it_cannot_write(shop):  # noqa: F811
    tempfile.gettempdir()
    with files_limited_to(0), pytest.raises(advpanel.UsageError, match="temporary folder"):
        reviewed(shop)


def test_doctor_names_a_damaged_history():
    paths.history_folder().mkdir()
    (paths.history_folder() / "history.sqlite").write_text("Not a database. " * 99)
    assert "history.sqlite is damaged" in cli("doctor").stdout
