"""What a queue refuses before it reaches a database."""

import asyncio
import socket
import subprocess
import sys

import pytest

from advpanel import Options, UsageError
from advpanel.options import Recorded
from advpanel.queue import Remote, check_options


def refusal(url):
    async def enter():
        async with Remote(url):
            pass

    with pytest.raises(UsageError) as caught:
        asyncio.run(enter())
    return str(caught.value)


@pytest.mark.parametrize(
    "option",
    [
        {"seats": ["claude"]},
        {"critics": ["claude"]},
        {"facilitator": "claude"},
        {"thorough": True},
        {"follow": "last"},
        {"recorded": [Recorded("gpt-4o", "42")]},
    ],
)
def test_options_that_choose_seats_cannot_travel(option):
    check_options(Options(quick=True, challenge="41", files=["notes.txt"]))
    with pytest.raises(UsageError, match=r"own seats|through a queue"):
        check_options(Options(**option))


@pytest.mark.parametrize(
    "url",
    [
        "sesame",
        "sqlite:///sesame.db",
        "postgresql://panel:sesame/queue",
        "postgresql://panel:open@sesame@127.0.0.1/queue",
        "postgresql://panel:sesame@127.0.0.1",
        "postgresql://panel@127.0.0.1/queue?port=sesame",
    ],
)
def test_a_bad_url_is_refused_unquoted(url):
    message = refusal(url)
    assert message.startswith("--queue takes")
    assert "sesame" not in message


def test_a_url_from_a_variable_that_is_unset_or_unreachable(monkeypatch):
    assert "not set" in refusal("env:QUEUE")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "QUEUE", f"postgres://panel:sesame@127.0.0.1:{closed.getsockname()[1]}/q"
        )
        message = refusal("env:QUEUE")
    assert "Connection refused" in message
    assert "sesame" not in message
    assert "\n" not in message


@pytest.mark.parametrize("command", [["worker"], ["batch", "rows.jsonl"]])
def test_without_the_extra_the_commands_say_how_to_install_it(command, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"question": "6 * 7?"}\n')
    hidden = "sys.modules.update(dbos=None, sqlalchemy=None, psycopg=None)"
    program = f"import sys; {hidden}; from advpanel.cli import main; main()"
    argv = [sys.executable, "-c", program, *command, "--queue", "env:QUEUE"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.endswith("pip install '.[queue]'")
