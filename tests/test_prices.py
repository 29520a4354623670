import subprocess
import sys

import pytest

from advpanel.seats import prices
from advpanel.seats.base import SeatSpec

MILLION = 1_000_000


def seat(kind, model=None, **fields):
    return SeatSpec(name=kind, kind=kind, model=model, **fields)


@pytest.mark.parametrize(
    "spec",
    [
        seat("openai", "gpt-4o"),
        seat("openrouter", "openai/gpt-4o"),
        seat("compat", "gpt-4o", url="http://127.0.0.1:8000/v1"),
        seat("compat", "openai/gpt-4o", url="http://127.0.0.1:8000/v1"),
        seat("codex", "gpt-4o", key_env="KEY"),
        seat("opencode", "openai/gpt-4o", key_env="KEY"),
    ],
)
def test_a_metered_seat_pays_the_listed_price(spec):
    assert prices.estimate(spec, MILLION, MILLION) == pytest.approx(2.5 + 10)


@pytest.mark.parametrize(
    "spec",
    [
        seat("openai", "house-model"),
        seat("compat", "house-model", url="http://127.0.0.1:8000/v1"),
        seat("claude", key_env="KEY"),
        seat("cmd", "gpt-4o"),
    ],
)
def test_an_unlisted_price_is_unknown(spec):
    assert prices.estimate(spec, 1000, 1000) is None


def test_a_cli_that_stores_a_key_is_not_free(clean_environment):
    login = clean_environment / ".codex/auth.json"
    login.parent.mkdir()
    login.write_text('{"tokens": {"access_token": "dummy"}}')
    assert prices.estimate(seat("codex", "gpt-4o"), 9, 9) == 0
    login.write_text('{"OPENAI_API_KEY": "dummy"}')
    assert prices.estimate(seat("codex", "gpt-4o"), 9, 9) is None


def test_the_served_model_sets_the_price():
    spec = seat("openai", "gpt-4o")
    assert prices.cost(spec, "gpt-4o-mini", MILLION, 0, 0) == pytest.approx(0.15)
    assert prices.cost(spec, "house-model", MILLION, 0, 0) is None


def test_counts_that_do_not_add_up_have_no_price():
    assert prices.cost(seat("openai", "gpt-4o"), None, 10, 500, 10) is None


FREE_SEATS = """
import sys
from advpanel.seats import prices
from advpanel.seats.base import SeatSpec

kinds = "claude codex gemini ollama local".split()
print({prices.estimate(SeatSpec(name=kind, kind=kind, model="gpt-4o"), 9, 9) for kind in kinds})
print("genai_prices" in sys.modules)
"""


def test_subscriptions_and_local_models_cost_nothing_and_load_no_table():
    run = subprocess.run([sys.executable, "-c", FREE_SEATS], capture_output=True, text=True)
    assert run.stdout == "{0.0}\nFalse\n"
