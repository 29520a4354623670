import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import Loopback
from machine import configure, install, started

from advpanel.config import load_config
from advpanel.errors import UsageError
from advpanel.options import Options, Recorded
from advpanel.plan import describe, plan
from advpanel.seats.families import default_models, family_of
from advpanel.seats.roster import choose_roster, replacement
from advpanel.seats.spec import KEY_VARIABLES

A, B = (f"compat:{model}@http://127.0.0.1:1/v1" for model in "ab")
RECORDED = Recorded("claude-opus-5-6", "42")


def choose(*seats, **options):
    return asyncio.run(choose_roster(Options(seats=seats, **options), load_config(None)))


def names(specs):
    return [spec.name for spec in specs]


def kinds(specs):
    return [spec.kind for spec in specs]


@pytest.fixture
def keys(monkeypatch):
    def keys(*providers):
        for provider in providers:
            monkeypatch.setenv(KEY_VARIABLES[provider][0], "dummy")

    return keys


@pytest.fixture
def ollama(monkeypatch):
    with Loopback(lambda request: "unused") as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


def test_named_seats_are_filled_up_but_never_changed():
    assert names(choose(A).seats) == [A, A]
    assert names(choose(A, thorough=True).seats) == [A, A, A]
    assert names(choose(A, B, thorough=True).seats) == [A, B, A]
    assert names(choose(A, B, A, B).seats) == [A, B, A, B]
    with pytest.raises(UsageError, match="at most 4"):
        choose(A, B, A, B, A)


def test_recorded_answers_get_no_live_seat_unless_one_is_named():
    install("claude")
    configure('facilitator = "claude"\npanels.default = ["claude"]')
    roster = choose(recorded=[RECORDED] * 2)
    assert (roster.seats, roster.bench, roster.facilitator) == ((), (), None)
    assert names(choose(A, recorded=[RECORDED]).seats) == [A]
    with pytest.raises(UsageError, match="not a panel"):
        choose(recorded=[RECORDED])


def test_the_config_supplies_what_the_options_leave_out():
    install("claude")
    configure(f'facilitator = "{A}"\n[panels]\ndefault = ["{A}", "{B}"]\nduo = ["{B}", "claude"]')
    assert (names(choose().seats), choose().facilitator.name) == ([A, B], A)
    roster = choose("duo", A, facilitator=B, critics=["claude"])
    assert names([*roster.seats, roster.facilitator, *roster.critics]) == [
        *(B, "claude", A),
        *(B, "claude"),
    ]


def test_a_cli_off_the_path_is_reported_and_can_be_configured(tmp_path):
    program = install("codex", folder=tmp_path)
    with pytest.raises(UsageError) as caught:
        choose("codex")
    assert str(Path.home() / "bin") in str(caught.value)
    assert "`command`" in str(caught.value)
    configure(f"backends.codex.command = '{program}'")
    assert choose("codex").seats[0].command == (str(program),)
    assert kinds(choose().seats) == ["codex", "codex"]


def test_two_subscriptions_sit_and_no_key_stands_behind_them(keys):
    install("claude"), install("codex"), install("gemini", logged_in=False)
    keys(*KEY_VARIABLES)
    roster = choose()
    assert names(roster.seats) == ["claude", "codex"]
    assert sorted(kinds(roster.bench)) == ["claude", "codex"]
    assert not any(spec.key_env for spec in (*roster.seats, *roster.bench))


def test_two_subscriptions_are_found_with_no_process_or_heavy_import(ollama):
    install("claude"), install("codex"), install("gemini", logged_in=False)
    settings = Path.home() / ".gemini/settings.json"
    settings.parent.mkdir()
    settings.write_text('{"security": {"auth": {"selectedType": "vertex-ai"}}}')
    script = """
import asyncio, sys
from advpanel.config import load_config
from advpanel.options import Options
from advpanel.seats.roster import choose_roster
roster = asyncio.run(choose_roster(Options(), load_config(None)))
heavy = {"httpx2", "pydantic_ai", "openai", "anthropic", "genai_prices", "huggingface_hub"}
print(*(seat.name for seat in roster.seats), *heavy & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["claude", "codex"]
    assert started() == []


def test_a_key_is_used_only_for_a_family_that_no_subscription_gives(keys):
    install("claude")
    keys("anthropic")
    assert kinds(choose(thorough=True).seats) == ["claude"] * 3
    assert len({seat.model for seat in choose().seats}) == 2
    keys("openai", "google")
    roster = choose()
    assert kinds(roster.seats) == ["claude", "openai"]
    assert "google" not in kinds(roster.bench)
    assert kinds(choose(thorough=True).seats) == ["claude", "openai", "google"]


def test_a_cli_that_stores_a_key_is_no_subscription():
    install("claude"), install("codex"), install("gemini")
    (Path.home() / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "dummy"}')
    roster = choose()
    assert names(roster.seats) == ["claude", "gemini"]
    assert "codex" not in kinds(roster.bench)
    assert plan(choose("codex"), Options(), 100).most_cost_usd is None


def test_one_router_key_gives_several_families(keys):
    keys("openrouter")
    families = [family_of(seat.model) for seat in choose(thorough=True).seats]
    assert families == ["anthropic", "openai", "google"]


def test_ollama_seats_its_strongest_local_chat_models_of_different_families(ollama):
    ollama.models = [
        *("smollm2:135m", "qwen3:14b", "qwen3:32b", "gemma3:27b"),
        *("nomic-embed-text:latest", "gpt-oss:120b-cloud"),
    ]
    roster = choose()
    assert names(roster.seats) == ["ollama:qwen3:32b", "ollama:gemma3:27b"]
    assert names(roster.bench) == ["ollama:qwen3:14b"]


def test_a_much_weaker_model_is_not_seated_for_diversity(ollama):
    install("claude")
    ollama.models = ["qwen3:8b"]
    assert kinds(choose().seats) == ["claude", "claude"]
    ollama.models = ["gpt-oss:120b"]
    assert kinds(choose().seats) == ["claude", "ollama"]


def test_the_embedded_model_sits_only_where_there_is_nothing_else(ollama):
    install("claude", logged_in=False), install("opencode")
    roster = choose()
    assert (names(roster.seats), roster.bench) == (["local", "local"], ())


def test_the_bench_of_a_named_panel_stays_on_its_backends(keys):
    install("claude"), install("codex")
    keys(*KEY_VARIABLES)
    assert names(choose("claude+low", A).bench) == ["claude:sonnet+low"]
    assert choose("openai:gpt-6-luna", "openrouter:qwen/qwen3.8-27b", "local").bench == ()


def test_the_ladder_goes_family_then_model_then_method():
    install("claude"), install("codex"), install("gemini")
    roster = choose()
    working, failed, rungs = [roster.seats[0]], [roster.seats[1]], []
    while (spec := replacement(roster, working, failed)) is not None:
        rungs.append(spec.name)
        failed.append(spec)
    assert rungs == ["gemini", "claude:sonnet", "claude"]


def test_a_pinned_model_that_fails_alone_is_not_swapped_for_a_default(keys):
    keys("openai")
    roster = choose("openai:gpt-4-retired")
    assert roster.bench
    assert replacement(roster, [], roster.seats) is None


def test_the_embedded_model_never_stands_in():
    roster = choose("local", A)
    assert replacement(roster, roster.seats[:1], roster.seats[1:]) is None
    assert replacement(roster, roster.seats[1:], roster.seats[:1]).name == A


@pytest.mark.parametrize("kind", ["anthropic", "openai", "google", "openrouter"])
def test_every_default_model_has_a_family_and_a_price(kind, keys):
    keys(kind)
    for model in default_models(kind):
        planned = plan(choose(f"{kind}:{model}"), Options(), 100)
        assert planned.seats[0].family
        assert 0 < planned.least_cost_usd < planned.most_cost_usd


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({}, (4, 8)),
        ({"quick": True}, (4, 6)),
        ({"thorough": True}, (6, 11)),
        ({"critics": [B]}, (5, 9)),
    ],
)
def test_a_plan_counts_the_calls(options, calls):
    planned = plan(choose(A, B, **options), Options(**options), 100)
    assert (planned.least_calls, planned.most_calls) == calls


def test_a_plan_tells_unknown_from_free_and_warns_of_the_budget(keys):
    install("claude"), install("codex")
    keys("anthropic")
    free, unknown = (plan(choose("claude", seat), Options(), 100) for seat in ("codex", A))
    assert (free.tier, free.most_cost_usd) == (1, 0)
    assert (unknown.tier, unknown.best_tier) == (3, 2)
    assert (unknown.least_cost_usd, unknown.most_cost_usd) == (None, None)
    assert "unknown, since" in describe(unknown)
    assert "--max-cost 5" in describe(plan(choose("anthropic"), Options(), 3_000_000))
    assert "small steps" in describe(plan(choose("local"), Options(), 100))
