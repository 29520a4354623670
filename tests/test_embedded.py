"""The embedded backend, on the smallest model of its family."""

import psutil
import pytest

import advpanel
from advpanel.events import Downloading

SEAT = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
PROGRAM = (
    "What does this print?\n\n```python\nrows = [[0]] * 2\nrows[0].append(1)\nprint(rows)\n```"
)


@pytest.mark.real_model
def test_a_real_model_is_downloaded_sits_and_is_overruled_by_the_code():
    events, before = [], psutil.Process().children()
    options = advpanel.Options(seats=[SEAT], challenge="[[0, 1], [0]]")
    result = advpanel.ask_sync(PROGRAM, options, events.append)
    assert (result.answer, result.confidence.level) == ("[[0, 1], [0, 1]]", "high")
    assert (result.panel.tier, result.challenge.state) == (3, "refuted")
    assert result.usage.output_tokens > 0
    progress = [event for event in events if isinstance(event, Downloading)]
    assert progress[-1].done_bytes == progress[-1].total_bytes > 200_000_000
    assert psutil.Process().children() == before


def test_a_folder_that_holds_no_model_fails_with_its_cause(tmp_path):
    result = advpanel.ask_sync(PROGRAM, advpanel.Options(seats=[f"local:{tmp_path}"]))
    assert result.status == "failed"
    assert "could not be started" in result.panel.seats[0].error
