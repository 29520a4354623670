"""Who really sits, from the settings through to the server's log and the report."""

import json

import pytest
from click.testing import CliRunner
from loopback import Loopback, Raw, Say
from machine import configure
from scripted import agreeable

import advpanel
from advpanel.cli import cli

QUESTION = "What is 6 * 7?"
NO_SUCH_MODEL = Raw(404, {"error": {"message": "No such model."}})


@pytest.fixture
def server(monkeypatch):
    with Loopback(agreeable) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        yield server


def command(*arguments):
    result = CliRunner().invoke(cli, [*arguments, "--format", "json"], catch_exceptions=False)
    return json.loads(result.stdout)


def ask(*seats):
    return advpanel.ask_sync(QUESTION, advpanel.Options(seats=seats, checks=False))


def compat(server, *models):
    return [f"compat:{model}@{server.url}/v1" for model in models]


def test_doctor_dry_run_library_and_server_agree_on_the_models(server):
    configure(f"""
        panels.default = ["lab", "openai:gpt-6.1-terra"]
        seats.lab.seat = "compat:qwen3-max@{server.url}/v1"
    """)
    models = ["qwen3-max", "gpt-6.1-terra"]
    checked, planned = command("doctor")["plan"], command("ask", QUESTION, "--dry-run")
    assert checked["seats"] == planned["seats"]
    assert [seat["model"] for seat in planned["seats"]] == models
    assert server.requests == []

    result = ask()
    assert {seat.served for seat in result.panel.seats} == set(models)
    assert {request.model for request in server.requests} == set(models)
    assert result.panel.tier == planned["tier"] == 1
    assert planned["least_calls"] <= len(server.requests) <= planned["most_calls"]


def test_a_reroute_into_another_seats_family_lowers_the_tier(server):
    server.respond = lambda request: Say(
        agreeable(request), served=request.model.replace("gpt-6.2-sol", "claude-sonnet-5-6")
    )
    result = ask(*compat(server, "claude-opus-5-6", "gpt-6.2-sol"))
    [rerouted] = [seat for seat in result.panel.seats if "gpt-6.2-sol" in seat.requested]
    assert (rerouted.served, rerouted.family) == ("claude-sonnet-5-6", "anthropic")
    assert (result.status, result.panel.tier) == ("degraded", 2)


def test_one_family_by_two_routes_is_weak_once_the_other_family_fails(server):
    server.respond = lambda request: (
        NO_SUCH_MODEL if "gemini" in request.model else agreeable(request)
    )
    result = ask(*compat(server, "claude-opus-5-6", "anthropic/claude-opus-5.6", "gemini-4-neon"))
    assert (result.status, result.panel.tier, result.confidence.level) == ("degraded", 3, "low")
    assert {agreement.strength for agreement in result.agreements} == {"weak"}


def test_a_retired_id_is_named_asked_once_and_replaced_from_the_announced_bench(server):
    server.respond = lambda request: (
        NO_SUCH_MODEL if "retired" in request.model else agreeable(request)
    )
    seats = ["openai:gpt-6.2-sol", *compat(server, "qwen-retired")]
    [stand_in] = command("ask", QUESTION, "--dry-run", "-m", seats[0], "-m", seats[1])["bench"]
    result = ask(*seats)
    [retired] = [seat for seat in result.panel.seats if seat.state == "replaced"]
    assert "qwen-retired" in retired.error
    asked = [request.model for request in server.requests]
    assert asked.count("qwen-retired") == 1
    assert set(asked) == {"gpt-6.2-sol", "qwen-retired", stand_in["model"]}
    assert (result.status, result.panel.tier) == ("degraded", 2)
