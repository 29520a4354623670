import asyncio
import json
import subprocess
import sys
import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from loopback import Hang, Loopback, Raw, Say

from advpanel.seats.backends import open_backend
from advpanel.seats.base import Failure, Message, Prompt, Reply, SeatSpec

KEY = "dummy-key-0123456789"
# kind: (model, the URL's path, wire, the header that carries the key)
SEATS = {
    "anthropic": ("claude-sonnet-4-5", "", "anthropic", "x-api-key"),
    "openai": ("gpt-5.6", "/v1", "responses", "authorization"),
    "google": ("gemini-2.5-pro", "", "gemini", "x-goog-api-key"),
    "openrouter": ("anthropic/claude-sonnet-4.5", "/api/v1", "chat", "authorization"),
    "compat": ("house-model", "/v1", "chat", "authorization"),
    "ollama": ("llama3.2", "", "ollama", "authorization"),
}
every_kind = pytest.mark.parametrize("kind", SEATS)
self_hosted = pytest.mark.parametrize("kind", ["compat", "ollama"])
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def prompt(*turns, roomy=False):
    roles = ("user", "assistant")
    messages = tuple(Message(roles[index % 2], text) for index, text in enumerate(turns))
    return Prompt("Be exact.", messages, roomy=roomy)


QUESTION = prompt("What is 6 * 7?")
ROOMY = prompt("What is 6 * 7?", roomy=True)
LONG = "The quick brown fox jumps over the lazy dog. " * 800  # about 8,000 tokens


@pytest.fixture(autouse=True)
def key(clean_environment, monkeypatch):
    monkeypatch.setenv("SEAT_KEY", KEY)


def backend(kind, url, **fields):
    model, path, _, _ = SEATS[kind]
    fields = {"model": model, "url": url + path, "key_env": "SEAT_KEY"} | fields
    spec = SeatSpec(name=kind, kind=kind, **fields)
    return open_backend(spec, print)


def calls(kind, answer, prompts, **fields):
    """Send the prompts through one backend, and return the outcomes and the requests."""

    async def send(seat):
        try:
            return [await seat.complete(each) for each in prompts]
        finally:
            await seat.close()

    with Loopback(answer if callable(answer) else lambda _: answer) as server:
        return asyncio.run(send(backend(kind, server.url, **fields))), server.requests


def call(kind, answer, asked=QUESTION, **fields):
    """One call, which must be one request."""
    [outcome], [request] = calls(kind, answer, [asked], **fields)
    return outcome, request


def error(status, message, /, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def chat(message, finish="stop", **fields):
    return Raw(200, {"choices": [{"message": message, "finish_reason": finish}], **fields})


@every_kind
def test_a_conversation_goes_out_on_the_providers_own_wire(kind):
    model, _, wire, header = SEATS[kind]
    reply, request = call(kind, Say("四十二", input_tokens=77), prompt("Ask", "Answer", "なぜ?"))
    assert (reply.text, reply.finish, reply.served, reply.notes) == ("四十二", "stop", model, ())
    assert (reply.usage.calls, reply.usage.input_tokens, reply.usage.output_tokens) == (1, 77, 3)
    assert (request.wire, request.model) == (wire, model)
    assert request.text == "Be exact.\nAsk\nAnswer\nなぜ?"
    assert [name for name, value in request.headers.items() if KEY in value] == [header]
    assert "temperature" not in json.dumps(request.body)


@every_kind
@pytest.mark.parametrize(("named", "served"), [("other-model", "other-model"), ("", None)])
def test_served_is_what_the_response_names(kind, named, served):
    assert call(kind, Say("42", served=named))[0].served == served


@every_kind
@pytest.mark.parametrize("text", [None, ""])
def test_an_allowance_spent_on_reasoning_is_a_billed_empty_reply(kind, text):
    reply, _ = call(kind, Say(text, finish="length", input_tokens=50))
    assert (reply.text, reply.finish, reply.usage.input_tokens) == ("", "length", 50)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [
        ("anthropic", lambda body: body["max_tokens"]),
        ("openai", lambda body: body["max_output_tokens"]),
        ("google", lambda body: body["generationConfig"]["maxOutputTokens"]),
        ("openrouter", lambda body: body["max_tokens"]),
        ("compat", lambda body: body["max_tokens"]),
        ("ollama", lambda body: body["options"]["num_predict"]),
    ],
)
def test_a_roomy_prompt_allows_more_output(kind, limit):
    _, (plain, roomy) = calls(kind, "42", [QUESTION, ROOMY])
    assert limit(roomy.body) > limit(plain.body)


@pytest.mark.parametrize("kind", [kind for kind in SEATS if kind != "ollama"])
def test_a_refusal_is_marked(kind):
    assert call(kind, Say("", finish="refusal"))[0].finish == "refusal"


@pytest.mark.parametrize("kind", ["compat", "openrouter", "ollama"])
@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("<think>41?</think>\n42", "42"),
        ("41?\n</think>\n\n42", "42"),
        ("<think>41? No,", ""),
        ('{"fix": "strip <think>x</think> first"}', '{"fix": "strip <think>x</think> first"}'),
        ("half a pair: \ud83d", "half a pair: ?"),
    ],
)
def test_only_leading_reasoning_is_removed(kind, sent, kept):
    message = {"content": sent, "reasoning": "41?", "reasoning_content": "41?", "thinking": "41?"}
    answer = Raw(200, {"message": message}) if kind == "ollama" else chat(message)
    assert call(kind, answer)[0].text == kept


def test_anthropic_thinking_is_hidden_and_cache_traffic_is_priced():
    thought = {"type": "thinking", "thinking": "41?", "signature": "s"}
    body = {
        "id": "msg_1",
        "model": "claude-sonnet-4-5",
        "content": [thought, {"type": "text", "text": "42"}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 1000,
            "cache_read_input_tokens": 2000,
            "cache_creation_input_tokens": 4000,
            "output_tokens": 100,
        },
    }
    reply, _ = call("anthropic", Raw(200, body))
    assert (reply.text, reply.usage.input_tokens, reply.usage.cached_tokens) == ("42", 7000, 2000)
    assert reply.usage.cost_usd == pytest.approx((3000 + 600 + 15000 + 1500) / 1e6)


def test_gemini_thoughts_are_hidden_and_billed():
    parts = [{"text": "41?", "thought": True}, {"text": "42"}]
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 9,
            "candidatesTokenCount": 1,
            "thoughtsTokenCount": 5,
        },
    }
    reply, _ = call("google", Raw(200, body))
    assert (reply.text, reply.usage.output_tokens, reply.served) == ("42", 6, None)


@pytest.mark.parametrize("finish", ["stop", "eos", None])
def test_a_bare_completion_is_read_and_its_cost_is_unknown(finish):
    reply, _ = call("compat", chat({"content": "42"}, finish), model="gpt-5")
    assert (reply.text, reply.served, reply.usage.cost_usd) == ("42", None, None)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [("anthropic", "cache_control"), ("openrouter", "cache_control"), ("openai", "prompt_cache")],
)
def test_cache_markers_are_set(kind, marker):
    assert marker in json.dumps(call(kind, "42")[1].body)


@pytest.mark.parametrize(
    ("kind", "marker"),
    [
        ("anthropic", "cache_control"),
        ("openrouter", "cache_control"),
        ("openai", "prompt_cache_breakpoint"),
    ],
)
def test_a_shared_beginning_gets_a_marker_of_its_own(kind, marker):
    asked = replace(prompt("Material. Question. Task."), cache_points=(10, 20))
    body = call(kind, "42", asked)[1].body
    blocks = (body.get("messages") or body["input"])[-1]["content"]
    assert [block["text"] for block in blocks] == ["Material. ", "Question. ", "Task."]
    assert all(marker in block for block in blocks[:2])
    assert json.dumps(body).count(marker) <= 4  # the most that a request may carry


@pytest.mark.parametrize("kind", ["compat", "google", "ollama"])
def test_a_provider_that_needs_no_marker_gets_the_same_words(kind):
    asked = replace(prompt("Material. Question. Task."), cache_points=(10, 20))
    assert call(kind, "42", asked)[1].last.replace("\n", "") == "Material. Question. Task."


def test_a_compatible_servers_blocks_and_cached_tokens_are_read():
    blocks = [{"type": "thinking", "thinking": [{"text": "41?"}]}, {"type": "text", "text": "42"}]
    usage = {"prompt_tokens": 2000, "prompt_tokens_details": {"cached_tokens": 1000}}
    reply, _ = call("compat", chat({"content": blocks}, usage=usage), model="gpt-4o")
    assert (reply.text, reply.usage.cached_tokens) == ("42", 1000)
    assert reply.usage.cost_usd == pytest.approx((2500 + 1250) / 1e6)


def test_openai_is_asked_not_to_store_the_conversation():
    assert call("openai", "42")[1].body["store"] is False


@pytest.mark.parametrize(
    ("kind", "model", "expected"),
    [
        ("anthropic", "claude-opus-4-6", '"effort": "low"'),
        ("openai", "gpt-not-yet-listed", '"effort": "low"'),
        ("google", "gemini-3-pro-preview", '"LOW"'),
        ("openrouter", "maker/model", '"effort": "low"'),
        ("compat", "house-model", '"reasoning_effort": "low"'),
        ("ollama", "gpt-oss", '"think": "low"'),
    ],
)
def test_effort_is_sent_only_when_set(kind, model, expected):
    assert expected in json.dumps(call(kind, "42", model=model, effort="low")[1].body)
    assert expected not in json.dumps(call(kind, "42", model=model)[1].body)


def test_refused_parameters_are_renamed_or_dropped_once_and_remembered():
    def picky(request):
        for name in ("temperature", "max_tokens", "reasoning_effort", "max_completion_tokens"):
            if name in request.body:
                return error(400, f"Unsupported parameter: '{name}'")
        return "42"

    replies, requests = calls("compat", picky, [QUESTION, QUESTION], effort="high")
    assert [sorted(set(each.body) - {"model", "messages", "stream"}) for each in requests] == [
        ["max_tokens", "reasoning_effort"],
        ["max_completion_tokens", "reasoning_effort"],
        ["max_completion_tokens"],
        [],
        [],
    ]
    assert [reply.notes for reply in replies] == [("the server refused effort 'high'",)] * 2


def test_an_output_limit_beyond_a_small_window_is_dropped():
    def small(request):
        if limit := request.body.get("max_tokens"):
            return error(400, f"The maximum context length is 4096 ({limit} in the completion)")
        return "42"

    replies, requests = calls("compat", small, [QUESTION, ROOMY])
    assert ([reply.text for reply in replies], len(requests)) == (["42", "42"], 3)


@every_kind
def test_a_server_that_refuses_everything_never_gets_the_same_request_twice(kind):
    refusal = error(400, "Bad max_tokens, thinking, reasoning_effort or cache_control")
    [failure], requests = calls(kind, refusal, [QUESTION], effort="low")
    bodies = [json.dumps(request.body) for request in requests]
    assert (failure.cause, failure.transient) == ("server", False)
    assert len(set(bodies)) == len(bodies) > 1


def test_anthropic_falls_back_on_the_models_own_output_limit():
    def capped(request):
        return "42" if request.body["stream"] else error(400, "max_tokens: too many")

    [reply], _ = calls("anthropic", capped, [QUESTION], model="claude-opus-4-6")
    assert (reply.text, reply.served) == ("42", "claude-opus-4-6")


@every_kind
@pytest.mark.parametrize(
    ("status", "cause", "transient", "remedy"),
    [
        (401, "auth", False, "Set SEAT_KEY"),
        (402, "quota", False, "credit"),
        (404, "model", False, None),
        (429, "rate_limit", True, "concurrency"),
        (500, "server", True, "again"),
        (529, "server", True, "again"),
    ],
)
def test_each_status_has_its_own_cause_and_remedy(kind, status, cause, transient, remedy):
    failure, _ = call(kind, error(status, f"No luck\n\x1b with {KEY}."))
    assert (failure.cause, failure.transient) == (cause, transient)
    assert failure.detail == f"HTTP {status}: No luck with [key]."
    assert (remedy or SEATS[kind][0]) in failure.remedy


def google_429(quota):
    kind = "type.googleapis.com/google.rpc."
    details = [
        {"@type": kind + "QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": kind + "RetryInfo", "retryDelay": "7s"},
    ]
    return error(429, "You exceeded your quota", status="RESOURCE_EXHAUSTED", details=details)


INVALID = {"type": "invalid_request_error"}


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("anthropic", error(400, "Your credit balance is too low", **INVALID), "quota"),
        ("anthropic", error(400, "prompt is too long: 9 tokens > 8 maximum", **INVALID), "context"),
        ("openai", error(429, "Check your plan", code="insufficient_quota"), "quota"),
        ("openai", error(400, "Too long", code="context_length_exceeded"), "context"),
        ("google", google_429("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
        ("openrouter", error(400, "maker/x is not a valid model ID", code=400), "model"),
        ("compat", error(429, "Check your plan", code="insufficient_quota"), "quota"),
        ("compat", error(400, "the request exceeds the available context size"), "context"),
        ("ollama", Raw(500, {"error": "input length exceeds the context length"}), "context"),
    ],
)
def test_a_vendors_own_words_decide_under_a_vague_status(kind, answer, cause):
    failure, _ = call(kind, answer)
    assert (failure.cause, failure.transient) == (cause, False)


def test_gemini_gives_its_wait_in_the_body():
    failure, _ = call("google", google_429("GenerateRequestsPerMinutePerProjectPerModel"))
    assert (failure.cause, failure.transient, failure.retry_after) == ("rate_limit", True, 7)


@every_kind
def test_retry_after_is_passed_on(kind):
    def wait(value):
        return call(kind, error(429, "Slow down", {"Retry-After": value}))[0].retry_after

    assert (wait("12"), wait("0")) == (12, 0)
    assert wait(formatdate(time.time() + 86400, usegmt=True)) == pytest.approx(86400, rel=0.1)
    assert wait("soon") is wait("inf") is None


@every_kind
@pytest.mark.parametrize(("code", "cause"), [(502, "server"), (402, "quota")])
def test_an_error_inside_a_200(kind, code, cause):
    failure, _ = call(kind, error(200, "Upstream said no", code=code))
    assert (failure.cause, failure.transient) == (cause, code == 502)
    assert "Upstream said no" in failure.detail


@pytest.mark.parametrize("kind", ["compat", "openrouter"])
def test_a_reply_that_ends_in_an_error_is_not_a_reply(kind):
    failure, _ = call(kind, chat({"content": "The answer is"}, "error"))
    assert (failure.cause, failure.transient) == ("server", True)


@every_kind
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Raw(200, '{"id": "1", "cho', {"Content-Length": 500}), "connection"),
        (Raw(200, '{"id": "1", "cho'), "server"),
        (Raw(200, "{}"), "server"),
        (Raw(200, "[]"), "server"),
        (Raw(200, "<h1>Sign in</h1>", {"Content-Type": "text/html"}), "server"),
        (Raw(502, b"\xff<h1>Bad gateway</h1>" * 999, {"Content-Type": "text/html"}), "server"),
    ],
)
def test_a_broken_body_is_a_transient_failure(kind, answer, cause):
    failure, _ = call(kind, answer)
    assert (failure.cause, failure.transient) == (cause, True)
    assert 0 < len(failure.detail) <= 400


@every_kind
def test_a_server_that_has_stopped(kind):
    with Loopback(lambda _: "42") as server:
        seat = backend(kind, server.url)
    failure = asyncio.run(seat.complete(QUESTION))
    assert (failure.cause, failure.transient) == ("connection", True)
    assert server.url in failure.remedy


def test_a_model_id_that_the_library_rejects():
    [failure], requests = calls("openrouter", "42", [QUESTION], model="no-maker")
    assert (failure.cause, failure.transient, requests) == ("model", False, [])


@self_hosted
@pytest.mark.parametrize("value", ["", "two\nlines", "ключ"])
def test_an_unusable_key_sends_nothing(kind, value, monkeypatch):
    monkeypatch.setenv("SEAT_KEY", value)
    [failure], requests = calls(kind, "42", [QUESTION])
    assert (failure.cause, requests) == ("auth", [])
    assert failure.detail.startswith("SEAT_KEY ")


@pytest.mark.parametrize("kind", [kind for kind in SEATS if kind != "openai"])
def test_nothing_ambient_is_sent(kind, monkeypatch):
    for name in (
        *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"),
        *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "OPENROUTER_API_KEY"),
    ):
        monkeypatch.setenv(name, "ambient")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: ambient\nAuthorization: ambient")
    reply, request = call(kind, "42", key_env=None)
    assert reply.text == "42"
    assert "ambient" not in repr(request)
    assert SEATS[kind][3] not in request.headers


@self_hosted
def test_a_server_on_this_machine_is_not_reached_through_a_proxy(kind, monkeypatch):
    with Loopback(lambda _: "from the proxy") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert call(kind, "42")[0].text == "42"


@every_kind
def test_a_redirect_is_not_followed(kind):
    with Loopback(lambda _: "42") as elsewhere:
        failure, _ = call(kind, lambda r: Raw(307, "", {"Location": elsewhere.url + r.path}))
    assert (failure.cause, failure.transient, elsewhere.requests) == ("connection", False, [])
    assert elsewhere.url in failure.detail


@every_kind
@pytest.mark.parametrize("trickle", [False, True])
def test_a_stalled_call_can_be_cancelled_and_the_seat_used_again(kind, trickle):
    async def stall_then_ask(server):
        seat = backend(kind, server.url)
        stalled = asyncio.create_task(seat.complete(prompt("Stall")))
        while not server.requests and not stalled.done():
            await asyncio.sleep(0.01)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(stalled, 0.15)
        reply = await seat.complete(QUESTION)
        await seat.close()
        return reply

    with Loopback(lambda request: Hang(trickle) if request.last == "Stall" else "42") as server:
        assert asyncio.run(stall_then_ask(server)).text == "42"


@self_hosted
def test_concurrent_calls_keep_their_own_responses(kind):
    names = [f"model-{number}" for number in range(8)]

    async def together(seat):
        replies = await asyncio.gather(*(seat.complete(prompt(name)) for name in names))
        await seat.close()
        return [(reply.text, reply.served) for reply in replies]

    with Loopback(lambda request: Say(request.last, served=request.last)) as server:
        assert asyncio.run(together(backend(kind, server.url))) == [(n, n) for n in names]


@self_hosted
@pytest.mark.parametrize(
    ("asked", "read"),
    [
        (prompt(LONG), 2050),
        (prompt(LONG), 4096),
        (prompt(LONG), 2900),
        (prompt(LONG, "42", "Sure?"), 2050),
        (prompt("素早い茶色の狐がのろまな犬を飛び越える。" * 1000), 2050),
    ],
)
def test_a_silently_truncated_prompt_is_a_failure(kind, asked, read):
    failure, _ = call(kind, Say("42", input_tokens=read), asked)
    assert isinstance(failure, Failure)
    assert (failure.cause, failure.transient) == ("context", False)
    assert failure.usage.input_tokens == read
    assert f"{read:,}" in failure.detail


@self_hosted
@pytest.mark.parametrize(
    ("asked", "read", "noted"),
    [
        (prompt(LONG), 8000, False),
        (prompt(LONG), 0, False),  # no count at all
        (prompt(LONG), 130, True),  # a fixed count
        (prompt(LONG, "42", LONG[:6000]), 1400, True),  # all but the last turn was cached
        (prompt(LONG[:9000] + " " * 30000 + "-" * 30000), 2050, False),  # text that packs well
    ],
)
def test_a_low_count_with_an_innocent_reading_is_not_a_failure(kind, asked, read, noted):
    reply, _ = call(kind, Say("42", input_tokens=read), asked)
    assert isinstance(reply, Reply)
    assert bool(reply.notes) == noted


def test_ollamas_window_grows_with_the_prompt_and_never_shrinks():
    _, requests = calls("ollama", "42", [QUESTION, prompt("1, " * 20000), QUESTION])
    small, large, again = (request.body["options"]["num_ctx"] for request in requests)
    assert small < 40000 < large == again
    assert requests[0].body["truncate"] is False


def test_ollamas_window_can_be_set():
    assert call("ollama", "42", context_tokens=6000)[1].body["options"]["num_ctx"] == 6000


FIRST_CALL = """
import asyncio, sys
from advpanel.seats.backends import open_backend
from advpanel.seats.base import Message, Prompt, SeatSpec

def loaded():
    return [n for n in ("httpx2", "anthropic", "openai", "google.genai") if n in sys.modules]

print(loaded())
kind, url = sys.argv[1:]
seat = open_backend(SeatSpec(name=kind, kind=kind, model="m", url=url), print)
print(asyncio.run(seat.complete(Prompt("", (Message("user", "?"),)))).text, loaded())
"""


@pytest.mark.parametrize(("kind", "sdks"), [("openai", ["openai"]), ("compat", []), ("ollama", [])])
def test_only_the_needed_sdk_is_loaded_and_only_on_the_first_call(kind, sdks):
    with Loopback(lambda _: "42") as server:
        command = [sys.executable, "-c", FIRST_CALL, kind, server.url]
        run = subprocess.run(command, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == (f"[]\n42 {['httpx2', *sdks]}\n", "")
