import pytest
from hypothesis import given
from hypothesis import strategies as st

from advpanel.seats.base import SeatSpec
from advpanel.seats.families import family_of, identify, tier_of


def seat(kind, model=None, **fields):
    return SeatSpec(name=kind, kind=kind, model=model, **fields)


def tier(*served):
    return tier_of(identify(None, model) for model in served)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("claude-opus-5-6", "anthropic"),
        ("opus", "anthropic"),
        ("~anthropic/claude-sonnet-latest", "anthropic"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "anthropic"),
        ("gpt-oss:120b", "openai"),
        ("o3-mini", "openai"),
        ("models/gemini-3.8-flash", "google"),
        ("gemma3:27b", "google"),
        ("us.deepseek.r1-v1:0", "deepseek"),
        ("deepseek-r1:671b", "deepseek"),
        ("deepseek-r1:14b", "alibaba"),
        ("deepseek-ai/DeepSeek-R1-Distill-Llama-70B", "meta"),
        ("someone/Qwen3-8B-Claude-Distill", "alibaba"),
        ("nvidia/llama-3.1-nemotron-70b-instruct", "meta"),
        ("hf.co/bartowski/Mistral-Small-24B-GGUF:Q4_K_M", "mistral"),
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "huggingface"),
        ("openai/house-model", None),
        ("ollama-default", None),
        ("EleutherAI/gpt-neox-20b", None),
        ("dolphin", None),
        ("openrouter/auto", None),
        ("", None),
    ],
)
def test_a_family_is_who_trained_the_weights(model, family):
    assert family_of(model) == family


@pytest.mark.parametrize(
    "names",
    [
        ("claude-haiku-4-5", "anthropic/claude-haiku-4.5:batch", "claude-4-5-haiku"),
        ("claude-haiku-4-5@20251001", "global.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("claude-opus-5-6", "claude-opus-5-6[1m]"),
        ("gpt-4o", "gpt-4o-2024-08-06", "openai/gpt-4o", "openai:gpt-4o"),
        ("gpt-oss:120b", "openai.gpt-oss-120b-1:0"),
        ("llama3.2:3b-instruct-q4_K_M", "meta-llama/Llama-3.2-3B-Instruct"),
        ("gemini-2.5-pro", "models/gemini-2.5-pro-preview-05-06"),
    ],
)
def test_dates_and_routes_of_one_model_are_equal(names):
    assert len({identify(None, name) for name in names}) == 1


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        (["claude-opus-5-6", "gpt-6.2-sol"], 1),
        (["claude-opus-5-6", "claude-opus-5-6", "gpt-6.2-sol"], 1),
        (["claude-opus-5-6", "claude-sonnet-5-6"], 2),
        (["gpt-5", "gpt-5.1"], 2),
        (["gemini-3.8-flash", "gemma3:27b"], 2),
        (["qwen3:8b", "qwen3:32b"], 2),
        (["claude-opus-5-6", "house-model"], 2),
        (["house-a", "house-b"], 2),
        (["opus", "claude-opus-5-6"], 3),
        (["llama3.2:latest", "llama3.2:3b"], 3),
        (["claude-opus-5-6", "openrouter/auto"], 3),
        (["claude-opus-5-6", None], 3),
        ([None, None], 3),
        (["claude-opus-5-6"], 3),
    ],
)
def test_the_tier_counts_only_established_differences(served, expected):
    assert tier(*served) == expected


def test_the_served_model_wins_over_the_request():
    rerouted = identify(seat("openrouter", "openai/gpt-6.2-sol"), "anthropic/claude-opus-5.6")
    direct = identify(seat("anthropic", "claude-opus-5-6"), "claude-opus-5-6")
    assert rerouted.family == "anthropic"
    assert tier_of([rerouted, direct]) == 3


def test_a_request_alone_counts_only_on_a_route_that_cannot_swap_it():
    elsewhere = "http://127.0.0.1:1/v1"
    assert identify(seat("openai", "gpt-6.2-sol"), None).family == "openai"
    assert identify(seat("local", "Qwen/Qwen3-0.6B"), None).family == "alibaba"
    for unconfirmed in ("openai", "compat"):
        identity = identify(seat(unconfirmed, "gpt-6.2-sol", url=elsewhere), None)
        assert (identity.model, identity.family) == ("", None)


def test_a_declared_family_fills_a_gap_but_cannot_overrule_a_reply():
    for spelling in ("openai", "Open-AI.", "GPT"):
        assert identify(seat("cmd", family=spelling), None).family == "openai"
    assert identify(seat("compat", "x", family="acme"), "house-model").family == "acme"
    assert identify(seat("compat", "x", family="acme"), "gpt-6.2-sol").family == "openai"
    twins = [identify(seat("compat", "x", family=name), "house-model") for name in "ab"]
    assert tier_of(twins) == 3


@given(st.text())
def test_no_name_differs_from_itself(name):
    assert tier(name, name) == 3
