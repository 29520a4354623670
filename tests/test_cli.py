"""The command as a user meets it."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time

import pytest
from fakes import wait_until
from scripted import answer
from table import CLAUDE, GPT, table

import advpanel


def run(*arguments, **more):
    command = [sys.executable, "-m", "advpanel", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", **more)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", " "], "empty"),
        (["ask", "-"], "empty"),
        (["ask", "Why?", "-f", "absent.txt"], "absent.txt"),
        (["ask", "Why?", "-f", "picture.png"], "picture.png"),
        (["ask", "Why?", "-m", "nonsense:"], "nonsense"),
        (["ask", "Why?", "--timeout", "nan"], "--timeout"),
        (["ask", "Why?", "--format", "poem"], "poem"),
        (["ask", "Why?", "-o", "absent/report.md"], "report.md"),
        (["ask", "Why?", "--follow", "last"], "no runs"),
        (["ask", "Why? " * 3000, "-m", "local"], "15,000 bytes"),
        (["show", "f00"], "f00"),
    ],
)
def test_bad_input_gets_one_line_before_any_call(arguments, cause, tmp_path):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with table() as panel:
        seat = ["-m", panel.seat(GPT)] if arguments[0] == "ask" else []
        done = run(*arguments, *seat, cwd=tmp_path, input="")
    assert (done.returncode, done.stdout, panel.requests()) == (2, "", [])
    [line] = done.stderr.splitlines()
    assert cause in line


def test_a_run_is_printed_listed_and_shown_again(tmp_path):
    with table() as panel:
        seats = ["-m", panel.seat(GPT), "-m", panel.seat(CLAUDE)]
        asked = run("ask", "-", *seats, input="What is 6 times 7?\n")
    assert (asked.returncode, asked.stdout.splitlines()[0]) == (0, "Answer: 42")
    assert GPT in asked.stderr
    assert run("show", "last").stdout == asked.stdout
    [listed] = json.loads(run("runs", "--format", "json").stdout)
    assert run("show", listed["id"], "-o", tmp_path / "report.json").stdout == ""
    stored = advpanel.Result.model_validate_json((tmp_path / "report.json").read_bytes())
    assert (stored.question, stored.answer) == ("What is 6 times 7?", "42")


def test_text_survives_a_locale_that_knows_only_ascii(monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    with table(answer=answer("señal 🔬")) as panel:
        done = run("ask", "日本語で?", "-m", panel.seat(GPT))
    assert "señal 🔬" in done.stdout
    assert "日本語で?" in panel.requests()[0].text


def test_a_reader_that_has_gone_does_not_change_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    with table() as panel:
        command = [sys.executable, "-m", "advpanel", "ask", "Why?", "-m", panel.seat(GPT)]
        assert subprocess.run(command, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)


@pytest.mark.parametrize("redirection", ["show last >/dev/full", "ask - <&-"])
def test_an_unusable_stream_gets_one_line(redirection):
    with table() as panel:
        panel.ask()
    script = f'"$0" -m advpanel {redirection}'
    done = subprocess.run(["/bin/sh", "-c", script, sys.executable], capture_output=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_a_damaged_record_gets_one_line_and_can_be_forgotten(clean_environment):
    with table() as panel:
        panel.ask()
    [path] = clean_environment.rglob("history.sqlite")
    history = sqlite3.connect(path, isolation_level=None)
    history.execute("UPDATE steps SET value = substr(value, 1, 30)")
    history.close()
    shown = run("show", "last")
    assert (shown.returncode, "damaged" in shown.stderr) == (3, True)
    assert run("forget", "last").returncode == 0


def test_repeated_interrupts_still_give_the_report(tmp_path):
    seat = "cmd:/bin/sh -c ': > \"$0\"; exec /bin/sleep 600' " + str(tmp_path / "started")
    command = [sys.executable, "-m", "advpanel", "ask", "Why?", "-m", seat, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_until((tmp_path / "started").exists)
        for _ in range(5):
            process.send_signal(signal.SIGINT)
            time.sleep(0.002)
        report, progress = process.communicate(timeout=60)
    assert (process.returncode, json.loads(report)["status"]) == (130, "incomplete")
    assert b"Traceback" not in progress


def test_a_seat_cannot_open_a_panel(monkeypatch):
    monkeypatch.setenv("ADVPANEL_SEAT", "1")
    with table() as panel, pytest.raises(advpanel.UsageError, match="panel of its own"):
        panel.ask()


def test_help_loads_no_engine():
    script = "import sys, advpanel.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"asyncio", "pydantic", "rich", "jinja2"} & set(loaded)


def test_every_exported_name_exists():
    assert all(getattr(advpanel, name) for name in advpanel.__all__)
    with pytest.raises(AttributeError):
        advpanel.absent  # noqa: B018
