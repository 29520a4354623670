"""The bounds on what a run spends, and the account that it gives."""

import json
import re
import threading

import pytest
from fakes import fake_program
from loopback import Raw, Say
from scripted import agreeable_to, answer
from table import CLAUDE, GPT, engine, table

import advpanel
from advpanel.events import Notice
from advpanel.report import render

MYSTERY = "mystery-one"


def test_calls_in_flight_count_towards_the_budget():
    """Either first call fits the limit by itself, and both would not."""

    def costly(prompt):
        threading.Event().wait(0.2)  # the other call would be sent meanwhile
        return Say(answer(), input_tokens=11_000)

    with table(answer=costly) as panel:
        result = panel.ask(GPT, GPT, max_cost=0.035)
        assert (result.status, result.stopped_by, result.exit_code) == ("incomplete", "budget", 4)
        assert len(panel.requests()) == result.usage.calls == 1
        assert result.usage.cost_usd <= 0.035
        assert engine(lambda e: e.resume("last")).usage.calls == 1
        assert engine(lambda e: e.resume("last", max_cost=1)).status == "complete"
    assert len(panel.requests("answer")) == 2


def test_an_unpriced_model_is_announced_first_and_held_by_tokens():
    calls_before = []

    def listen(event):
        if isinstance(event, Notice) and MYSTERY in event.text and "tokens" in event.text:
            calls_before.append(len(panel.requests()))

    with table(answer={MYSTERY: Say(answer(), input_tokens=2_000_000)}) as panel:
        result = advpanel.ask_sync("6 times 7?", panel.options(MYSTERY, GPT), listen)
    assert calls_before == [0]
    assert (result.status, result.stopped_by, result.usage.cost_usd) == (
        "incomplete",
        "budget",
        None,
    )
    assert len(panel.requests(model=MYSTERY)) == 1
    assert "cost unknown" in render(result, "text")


def test_a_used_up_quota_is_tried_once_and_is_no_verdict():
    program = fake_program("claude", stderr="You've hit your usage limit.", exit_code=1)
    result = advpanel.ask_sync(
        "6 times 7?", advpanel.Options(seats=["claude:opus", "claude:sonnet"])
    )
    assert (result.status, result.exit_code, result.answer) == ("failed", 3, None)
    assert all("quota" in seat.error for seat in result.panel.seats)
    assert len([call for call in program.calls if call.stdin]) == 2


@pytest.mark.parametrize("form", ["text", "markdown", "json", "html"])
def test_each_report_gives_calls_tokens_and_cost_by_seat(form):
    def billed(read, cached, written):
        usage = {"prompt_tokens": read, "completion_tokens": written}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        return lambda prompt: Raw(
            200, {"choices": [{"message": {"content": agreeable_to(prompt)}}], "usage": usage}
        )

    bills = {GPT: billed(4100, 1300, 170), CLAUDE: billed(3700, 1100, 190)}
    with table(answer=bills, critique=bills) as panel:
        result = panel.ask()
    report = render(result, form)
    by_model = {GPT: (2, 8200, 2600, 340), CLAUDE: (2, 7400, 2200, 380)}
    for model, counts in by_model.items():
        [seat] = [seat for seat in result.panel.seats if model in seat.requested]
        if form == "json":
            seats = json.loads(report)["panel"]["seats"]
            [usage] = [each["usage"] for each in seats if each["label"] == seat.label]
            assert tuple(usage.values()) == (*counts, seat.usage.cost_usd)
        else:
            figures = [seat.label, *(f"{n:,}" for n in counts), f"{seat.usage.cost_usd:.4f}"]
            assert re.search(r"\D+".join(figures), report)
        assert seat.usage.cost_usd > 0


def test_a_priced_call_that_reports_no_cost_counts_at_its_estimate():
    silent = Raw(200, {"choices": [{"message": {"content": answer()}}]})
    with table(answer=silent) as panel:
        result = panel.ask(GPT, GPT, max_cost=0.05)
    assert (result.stopped_by, len(panel.requests())) == ("budget", 2)
