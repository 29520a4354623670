"""Histories that released versions stored. Each must open whole in this one."""

import json
import os
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import get_args

import pytest
from scripted import final, round_of
from table import CLAUDE, engine, table

import advpanel
from advpanel.report import Format

FOLDER = Path(__file__).with_name("released")
every_release = pytest.mark.parametrize("release", ["0.1.0"])


def restore(release, server="http://SERVER"):
    """Put a release's history in place, and return the results that it gave."""
    home = Path(os.environ["ADVPANEL_HOME"])
    home.mkdir()
    dump = (FOLDER / f"{release}.sql").read_text(encoding="utf-8")
    with closing(sqlite3.connect(home / "history.sqlite")) as database:
        database.executescript(dump.replace("http://SERVER", server))
    return json.loads((FOLDER / f"{release}.json").read_text(encoding="utf-8"))


def kept(now, then):
    """What is there now of the keys that there were then. A later version may add more."""
    if isinstance(then, dict):
        return {key: kept(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [kept(*pair) for pair in zip(now, then, strict=True)]
    return now


@every_release
def test_every_run_is_shown_as_it_was(release):
    stored = restore(release)
    assert len(engine(lambda opened: opened.runs())) == len(stored) - 1  # one is an evaluation's
    for then in stored:
        now = engine(lambda opened, then=then: opened.show(then["id"]))
        assert kept(json.loads(advpanel.render(now, "json")), then) == then
        assert len(now.transcript) == now.usage.calls
        assert all(then["id"] in advpanel.render(now, form) for form in get_args(Format))


@every_release
def test_a_stopped_run_goes_on_with_no_call_repeated(release):
    with table(final=partial(final, short="42")) as panel:
        stored = restore(release, panel.server.url)
        [stopped] = [run for run in stored if run["status"] == "incomplete"]
        result = engine(lambda opened: opened.resume(stopped["id"]))
    first, *rest = panel.requests()
    assert (round_of(first.last), first.model) == ("final", CLAUDE)
    assert [round_of(request.last) for request in rest] == ["synthesis"] * 2
    assert result.status == "complete"
    blind = {position["seat"]: position["blind_answer"] for position in stopped["positions"]}
    assert {position.seat: position.blind_answer for position in result.positions} == blind


@every_release
def test_a_dismissal_is_still_known(release):
    [review] = [run for run in restore(release) if run["review"]]
    dismissed = review["findings"][-1]
    finding = engine(lambda opened: opened.dismiss(dismissed["id"], undo=True))
    assert finding.problem == dismissed["problem"]
