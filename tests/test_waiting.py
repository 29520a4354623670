"""What a run does to spend less time and input: stand-ins that start early, and shared prefixes."""

import json
import os
import threading

from loopback import Loopback, Raw
from scripted import agreeable, answer, critique, final, round_of
from table import CLAUDE, GEMINI, GPT, engine, table

import advpanel

REFUSED = Raw(401, {"error": {"message": "Bad key."}})
NOTES = "".join(f"Shelf {number} holds the spare parts.\n" for number in range(400))


def shared_beginning(*requests):
    return os.path.commonprefix([request.text for request in requests])  # noqa: RUF071 (not paths)


def test_a_stand_in_is_asked_while_a_slow_seat_is_still_at_work():
    stand_in_asked, waited = threading.Event(), []

    def slow(text):
        if "Your method is" in text:
            stand_in_asked.set()
        else:
            waited.append(stand_in_asked.wait(20))
        return answer()

    with table(answer={GPT: REFUSED, CLAUDE: slow}) as panel:
        result = panel.ask(GPT, CLAUDE)
        asked = len(panel.requests())
    assert waited == [True]
    assert result.status == "degraded"
    failed, first, stand_in = result.panel.seats
    assert (failed.state, stand_in.replaces, stand_in.state) == ("replaced", failed.label, "ok")
    assert (first.method, stand_in.method) == (None, "first principles")
    assert asked == 5


def test_a_run_with_an_early_stand_in_is_rebuilt_the_same_though_another_seat_failed_later():
    stand_in_asked = threading.Event()

    def late_failure(text):
        stand_in_asked.wait(20)
        return REFUSED

    def working(text):
        if "Your method is" in text:
            stand_in_asked.set()
        return answer()

    with table(answer={GPT: working, CLAUDE: late_failure, GEMINI: REFUSED}) as panel:
        options = panel.options(GPT, CLAUDE, GEMINI)
        live = engine(lambda opened: opened.ask("What is 6 times 7?", options, study="one"))
        asked = len(panel.requests())
        again = engine(lambda opened: opened.ask("What is 6 times 7?", options, study="one"))
        assert len(panel.requests()) == asked
    assert [seat.state for seat in live.panel.seats] == ["ok", "replaced", "replaced", "ok", "ok"]
    assert again.model_dump(exclude={"seconds"}) == live.model_dump(exclude={"seconds"})


def test_seats_that_fail_together_are_not_replaced_by_each_other():
    with table(answer=REFUSED) as panel:
        assert panel.ask(GPT, CLAUDE).status == "failed"
        assert len(panel.requests()) == 2


def test_every_later_call_begins_with_what_its_model_has_already_read(tmp_path):
    (notes := tmp_path / "notes.txt").write_text(NOTES)
    with table(
        answer={GPT: answer("41"), CLAUDE: answer("42")},
        critique=lambda text: critique(text, "refuted"),
        final={GPT: lambda text: final(text, "41")},
    ) as panel:
        panel.ask(files=[notes])
    for model in (GPT, CLAUDE):
        first, second, third, ruling = panel.requests(model=model)
        assert second.text.startswith(first.text)
        assert third.text.startswith(second.text)
        assert round_of(ruling.last) == "synthesis"
        assert NOTES in shared_beginning(first, ruling)


def test_other_questions_on_the_same_files_share_their_text(tmp_path):
    (notes := tmp_path / "notes.txt").write_text(NOTES)
    with table() as panel:
        panel.ask(files=[notes], question="How many shelves?")
        panel.ask(files=[notes], question="Which shelf is last?")
        notes.write_text(NOTES + "More.\n")
        panel.ask(files=[notes], question="Which shelf is last?")
    one, other, changed = panel.requests("answer", GPT)
    assert NOTES in shared_beginning(one, other)
    assert "Shelf" not in shared_beginning(other, changed)  # new text gets a new boundary


def test_the_material_is_marked_for_a_provider_that_caches_on_request(tmp_path, monkeypatch):
    (notes := tmp_path / "notes.txt").write_text(NOTES)
    with Loopback(agreeable) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        options = advpanel.Options(seats=["anthropic:claude-sonnet-4-5"], files=[notes])
        assert advpanel.ask_sync("How many shelves?", options).status == "complete"
    openings = {
        json.dumps(request.body["messages"][0]["content"][0]) for request in server.requests
    }
    [opening] = map(json.loads, openings)
    assert "cache_control" in opening
    assert NOTES in opening["text"]
    assert "How many" not in opening["text"]
