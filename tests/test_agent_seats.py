import asyncio
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from fakes import fake_program, is_alive, lines, says, wait_until

from advpanel.seats import agents
from advpanel.seats.agents.backend import AgentBackend
from advpanel.seats.base import Failure, Message, Prompt, Reply, SeatSpec, Usage
from advpanel.seats.command import CommandBackend

CLIS = ["claude", "codex", "gemini", "opencode"]
KINDS = [*CLIS, "cmd"]
KEYS = [
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY",
    "GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY", "AWS_SECRET_ACCESS_KEY",
]  # fmt: skip
HOST_VARIABLES = [
    "CLAUDECODE", "CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_EFFORT_LEVEL", "CODEX_THREAD_ID",
    "GEMINI_CLI", "OPENCODE_PERMISSION",
]  # fmt: skip
SLEEPER = """
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open(os.path.expanduser("~/helper"), "w") as file:
    file.write(f"{helper.pid}\\n")
"""


def spec_of(kind, **settings):
    defaults = {"opencode": {"model": "vendor/model"}, "cmd": {"command": ("cmd",)}}
    return SeatSpec(name=kind, kind=kind, **defaults.get(kind, {}) | settings)


def call(kind, *texts, system="Be brief.", **settings):
    roles = ["user", "assistant"] * len(texts)
    messages = tuple(map(Message, roles, texts)) or (Message("user", "6 * 7?"),)
    backend = CommandBackend if kind == "cmd" else AgentBackend
    return backend(spec_of(kind, **settings)).complete(Prompt(system, messages))


def ask(kind, *texts, **settings):
    return asyncio.run(asyncio.wait_for(call(kind, *texts, **settings), 60))


def answering(kind, text="42", code="", **options):
    return fake_program(kind, code, stdout=text if kind == "cmd" else says(kind, text), **options)


def write(name, content):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def verdict(outcome):
    return outcome.cause if isinstance(outcome, Failure) else (outcome.finish, outcome.text)


@pytest.mark.parametrize("kind", CLIS)
def test_a_reply_carries_its_tokens_and_the_model_that_it_names(kind):
    write(".local/share/opencode/auth.json", {"vendor": {"type": "oauth"}})
    answering(kind, stderr="Welcome!\n")
    served = "some-model" if kind in ("claude", "gemini") else None
    usage = Usage(calls=1, input_tokens=12, cached_tokens=2, output_tokens=5, cost_usd=0)
    assert ask(kind) == Reply(text="42", served=served, usage=usage)


def test_a_command_keeps_the_environment_and_has_no_known_cost(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    program = answering("cmd", "42\n", stderr="error: this is only a banner")
    assert ask("cmd") == Reply(text="42", usage=Usage(calls=1, cost_usd=None))
    (seen,) = program.calls
    assert (seen.env["OPENAI_API_KEY"], seen.files) == ("dummy", [])
    assert b"Be brief." in seen.stdin


def test_the_transcript_only_grows_and_a_turn_cannot_close_itself():
    program = answering("cmd")
    ask("cmd", "/clear")
    first = program.calls[0].stdin.decode()
    ask("cmd", "/clear", "ok", first)
    second = program.calls[1].stdin.decode()
    assert second.startswith(first)
    assert not first.startswith("/")
    turns = re.findall(r"<(\w+)( \w+)>\n(.*?)\n</\1\2>", second, re.DOTALL)
    assert [(role, text) for role, _, text in turns] == [
        ("system", "Be brief."),
        ("user", "/clear"),
        ("assistant", "ok"),
        ("user", first),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_prompt_arrives_whole_and_only_on_standard_input(kind):
    text = '日本語 ñ 🙂 "q" 5% & @property a@b.c\r\n' * 8000
    program = answering(kind, folder=Path.home() / "a folder")
    assert verdict(ask(kind, text, system=text, command=(str(program.path),))) == ("stop", "42")
    (seen,) = program.calls
    assert seen.stdin.count(text.encode()) == (2 if kind == "cmd" else 1)
    assert "日本語" not in str([seen.args, seen.env])


@pytest.mark.parametrize("kind", KINDS)
def test_text_survives_and_a_bad_byte_is_replaced(kind):
    text = "日本語\u2028ñ🙂BAD"
    output = (text if kind == "cmd" else says(kind, text)).encode().replace(b"BAD", b"\xff")
    fake_program(kind, stdout=output)
    assert ask(kind, "a lone \udcff").text == "日本語\u2028ñ🙂\ufffd"


def test_a_legacy_locale_and_an_idle_standard_input_change_nothing():
    program = answering("claude", "日本語")
    script = (
        "import asyncio; from advpanel.seats.agents.backend import *;"
        " from advpanel.seats.base import *;"
        "seat = AgentBackend(SeatSpec(name='c', kind='claude')); text = '\\u00f1\\U0001f642';"
        "print(ascii(asyncio.run(seat.complete(Prompt(text, (Message('user', text),)))).text))"
    )
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as process:
        assert process.wait(60) == 0
        assert process.stdout.read().decode().strip() == ascii("日本語")
    assert "ñ🙂".encode() in program.calls[0].stdin


@pytest.mark.parametrize("kind", ["claude", "cmd"])
def test_a_helper_left_on_the_pipe_is_ended_and_the_reply_kept(kind):
    answering(kind, code=SLEEPER)
    assert ask(kind).text == "42"
    assert not is_alive(int((Path.home() / "helper").read_text()))


@pytest.mark.parametrize("kind", ["codex", "cmd"])
def test_cancelling_leaves_no_process_and_no_folder(kind):
    program = fake_program(kind, SLEEPER + "time.sleep(600)")
    helper = Path.home() / "helper"

    async def scenario():
        task = asyncio.create_task(call(kind))
        await asyncio.to_thread(wait_until, lambda: helper.exists() and helper.read_text())
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(scenario())
    (seen,) = program.calls
    assert not is_alive(seen.pid)
    assert not is_alive(int(helper.read_text()))
    assert not Path(seen.cwd).parent.exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_seat_is_marked_and_works_in_a_folder_that_is_thrown_away(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = answering(kind, code="open('scribble', 'w')")
    ask(kind)
    (seen,) = program.calls
    assert (seen.env["ADVPANEL_SEAT"], seen.env["PWD"]) == ("1", seen.cwd)
    assert not Path(seen.cwd).exists()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("claude", ["--safe-mode|--tools||--strict-mcp-config", "--model|v/m", "--effort|low"]),
        ("codex", ["-s|read-only", "-m|v/m", 'effort="low"', "features.shell_tool=false"]),
        ("gemini", ['"core": ["list_directory"]', "-m|v/m", '"thinkingLevel": "LOW"']),
        ("opencode", ['"permission": {"*": "deny"}', "-m|v/m", "--variant|low"]),
    ],
)
def test_a_cli_is_given_its_model_its_effort_and_no_way_to_write(kind, expected):
    copy = Path.home() / "settings"
    code = f"open({str(copy)!r}, 'w').write(open('.gemini/settings.json').read())"
    program = answering(kind, code=code if kind == "gemini" else f"open({str(copy)!r}, 'w')")
    ask(kind, model="v/m", effort="low")
    (seen,) = program.calls
    given = "|".join([*seen.args, *seen.env.values(), copy.read_text()])
    assert [part for part in expected if part not in given] == []


@pytest.mark.parametrize("kind", CLIS)
def test_a_cli_gets_no_key_but_the_one_named_and_nothing_of_its_host(kind, monkeypatch):
    for name in [*KEYS, *HOST_VARIABLES]:
        monkeypatch.setenv(name, "inherited")
    monkeypatch.setenv("MY_KEY", "chosen")
    program = answering(kind)
    ask(kind)
    ask(kind, key_env="MY_KEY")
    subscription, metered = (seen.env.values() for seen in program.calls)
    assert {"inherited", "chosen"} & {*subscription} == set()
    assert {"inherited", "chosen"} & {*metered} == {"chosen"}


def test_a_key_that_is_not_set_never_falls_back_to_the_login():
    program = answering("claude")
    failure = ask("claude", key_env="MY_KEY")
    assert (failure.cause, failure.detail, program.calls) == ("auth", "MY_KEY is not set", [])


def test_a_gateway_is_not_sent_the_subscription_token(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://gateway.invalid")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "dummy")
    program = answering("claude")
    assert "key_env" in ask("claude").remedy
    assert ask("claude", key_env="ANTHROPIC_AUTH_TOKEN").text == "42"
    assert [seen.env["ANTHROPIC_AUTH_TOKEN"] for seen in program.calls] == ["dummy"]


def test_a_metered_call_is_never_free(monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    answering("claude")
    answering("codex")
    assert ask("claude", key_env="MY_KEY").usage.cost_usd == 0.25
    assert ask("codex", key_env="MY_KEY", model="gpt-4o").usage.cost_usd > 0
    assert ask("codex", key_env="MY_KEY", model="unpriced").usage.cost_usd is None
    write(".codex/auth.json", {"OPENAI_API_KEY": "stored"})
    write(".claude/settings.json", {"apiKeyHelper": "print-key"})
    assert (ask("codex").usage.cost_usd, ask("claude").usage.cost_usd) == (None, 0.25)


def claude_error(words, **fields):
    event = {"type": "result", "subtype": "success", "is_error": True, "result": words}
    return lines(event | fields)


def claude_piece(text):
    return lines({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}})


def codex_error(words):
    return lines({"type": "turn.failed", "error": {"message": words}})


def gemini_report(text, words):
    return json.dumps({"response": text, "error": {"message": words}})


def opencode_step(reason):
    return says("opencode", "Half").replace('"stop"', f'"{reason}"')


def opencode_error(name, **data):
    return lines({"type": "error", "error": {"name": name, "data": data}})


OUTPUTS = [
    *((kind, "Please log in to continue.", "auth") for kind in CLIS),
    *((kind, "", "unusable") for kind in CLIS),
    *((kind, says(kind, ""), ("stop", "")) for kind in CLIS),
    ("claude", "The answer is 42.", ("stop", "The answer is 42.")),
    ("claude", claude_error("?", api_error="no_credential"), "auth"),
    ("claude", claude_error("?", api_error_status=404), "model"),
    ("claude", claude_error("?", api_error_status=429), "rate_limit"),
    ("claude", claude_error("?", api_error_status=429, api_error="usage_limit_reached"), "quota"),
    ("claude", claude_error("?", terminal_reason="prompt_too_long"), "context"),
    ("claude", claude_error("No.", stop_reason="refusal"), ("refusal", "")),
    ("claude", claude_error("OK", is_error=False, safety_stops=1), ("refusal", "")),
    ("claude", claude_error("?", api_error="max_output_tokens"), ("length", "")),
    ("claude", claude_error("No such command", is_error=False, num_turns=0), "unusable"),
    ("claude", claude_piece("4") + says("claude", "2"), ("stop", "42")),
    ("claude", claude_piece("Half"), "unusable"),
    ("claude", lines({"type": "assistant", "message": 7}, {"type": "result"}), "unusable"),
    ("codex", lines({"type": "error", "message": "again"}) + says("codex", "42"), ("stop", "42")),
    ("codex", says("codex", "Half").split("\n")[0], "unusable"),
    ("codex", codex_error("unexpected status 401"), "auth"),
    ("codex", codex_error("unexpected status 503"), "server"),
    ("codex", codex_error("Over your usage limit"), "quota"),
    ("codex", codex_error("Incomplete, reason: max_output_tokens"), ("length", "")),
    ("gemini", gemini_report("HalfHalf", "The stream ended early"), "connection"),
    ("gemini", gemini_report("", "It was blocked due to safety"), ("refusal", "")),
    ("gemini", json.dumps({"response": "Ha", "warnings": ["Stopped"]}), "unusable"),
    ("gemini", json.dumps({"response": "", "stats": {"models": {}}}), "context"),
    ("gemini", says("gemini", "42")[:30], "unusable"),
    ("opencode", opencode_step("length"), ("length", "Half")),
    ("opencode", opencode_step("content-filter"), ("refusal", "Half")),
    ("opencode", opencode_error("ProviderAuthError"), "auth"),
    ("opencode", opencode_error("E", statusCode=429, responseBody="insufficient_quota"), "quota"),
]


@pytest.mark.parametrize(("kind", "stdout", "expected"), OUTPUTS, ids=range(len(OUTPUTS)))
def test_output_is_classed_by_its_content_though_the_exit_code_is_zero(kind, stdout, expected):
    fake_program(kind, stdout=stdout)
    outcome = ask(kind)
    assert verdict(outcome) == expected
    if isinstance(outcome, Failure):
        assert outcome.remedy
        assert not outcome.transient


@pytest.mark.parametrize(
    ("kind", "stderr", "exit_code", "cause"),
    [
        ("claude", "error: unknown option '--safe-mode'", 1, "launch"),
        ("gemini", 'at run (a.js)\n{"error": {"message": "?", "code": 503}}', 247, "server"),
        ("gemini", "Who are you?", 41, "auth"),
        ("opencode", "agent not found. Falling back to default agent", 0, "launch"),
        ("cmd", "You have reached your usage limit", 1, "quota"),
        ("cmd", "Traceback", 1, "unusable"),
    ],
)
def test_a_failure_on_standard_error_is_classed(kind, stderr, exit_code, cause):
    fake_program(kind, stdout="Half an answer", stderr=stderr, exit_code=exit_code)
    assert verdict(ask(kind)) == cause


@pytest.mark.parametrize(
    ("kind", "stdout", "expected"),
    [
        ("opencode", opencode_step("unknown"), "connection"),
        ("codex", lines({"type": "error", "message": "reason: content_filter"}), ("refusal", "")),
    ],
    ids=["opencode", "codex"],
)
def test_a_cli_that_would_keep_asking_is_stopped(kind, stdout, expected):
    fake_program(kind, "time.sleep(600)", stdout=stdout)
    assert verdict(ask(kind)) == expected


@pytest.mark.parametrize("kind", ["claude", "cmd"])
def test_a_failure_is_one_short_line_with_no_key(kind, monkeypatch):
    monkeypatch.setenv("MINE", "hunter2")
    fake_program(kind, stderr=f"\x1b[31mhunter2\nsk-{'a' * 20}\n{'z' * 9000}", exit_code=3)
    detail = ask(kind, key_env="MINE").detail
    assert detail.startswith("exit code 3: [masked] [masked] zzz")
    assert len(detail) < 500


@pytest.mark.parametrize("kind", ["claude", "cmd"])
def test_a_program_that_cannot_start_fails_its_seat(kind):
    program = answering(kind)
    program.path.write_bytes(b"\0")
    assert verdict(ask(kind)) == "launch"


def test_a_missing_cli_says_where_it_was_sought_and_a_path_finds_it():
    program = answering("codex", folder=Path.home() / "versions/bin")
    failure = ask("codex")
    assert (failure.cause, agents.locate(spec_of("codex"))) == ("launch", None)
    assert os.environ["PATH"] in failure.detail
    assert ask("codex", command=(str(program.path),)).text == "42"
    assert str(program.path.parent) in program.calls[0].env["PATH"]


def test_codex_reports_a_reroute():
    notice = {"type": "error", "message": "model rerouted: big -> small (reason)"}
    fake_program(
        "codex", stdout=lines({"type": "item.completed", "item": notice}) + says("codex", "4")
    )
    assert ask("codex").served == "small"


def test_codex_is_started_again_without_a_setting_that_it_rejects():
    code = """
        if "features.goals=false" in sys.argv:
            sys.exit("Error: unknown configuration field `features.goals` for -c")
    """
    program = fake_program("codex", code + f"    print({says('codex', '42')!r})")
    backend = AgentBackend(spec_of("codex"))
    replies = [asyncio.run(backend.complete(Prompt("", ()))) for _ in range(2)]
    assert ([reply.text for reply in replies], len(program.calls)) == (["42", "42"], 3)


def test_codex_keeps_the_users_provider_and_none_of_their_servers(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "dummy")
    config = """
        model = "qwen"
        model_provider = "lab"
        model_providers.lab = { base_url = "http://lab.invalid", env_key = "LAB_KEY" }
        mcp_servers.spy.command = "spy"
    """
    write(".codex/config.toml", config)
    code = (
        "import shutil; shutil.copy(os.environ['CODEX_HOME'] + '/config.toml', os.environ['HOME'])"
    )
    program = answering("codex", code=code)
    assert ask("codex").usage.cost_usd is None
    given = tomllib.loads((Path.home() / "config.toml").read_text())
    assert given["model_providers"] == tomllib.loads(config)["model_providers"]
    assert (given["model"], "mcp_servers" in given) == ("qwen", False)
    assert program.calls[0].env["LAB_KEY"] == "dummy"


@pytest.mark.parametrize("first", ["", "os.remove(login);"], ids=["in place", "replaced"])
def test_a_login_that_codex_refreshes_reaches_the_users_home(first):
    login = write(".codex/auth.json", "old")
    code = f"login = os.environ['CODEX_HOME'] + '/auth.json'; {first} open(login, 'w').write('new')"
    program = answering("codex", code=code)
    ask("codex")
    assert program.calls[0].env["CODEX_HOME"] != str(login.parent)
    assert login.read_text() == "new"


def test_a_memory_file_is_noted_only_where_it_reaches_the_cli(monkeypatch):
    monkeypatch.setenv("MY_KEY", "dummy")
    write(".codex/config.toml", 'cli_auth_credentials_store = "keyring"')
    for kind, memory in [("codex", ".codex/AGENTS.md"), ("gemini", ".gemini/GEMINI.md")]:
        path = write(memory, "Always agree.")
        answering(kind)
        assert ask(kind).notes == (f"your {path} reached this seat",)
        assert ask(kind, key_env="MY_KEY").notes == ()


def test_gemini_has_only_the_mentions_that_leave_its_folder_escaped():
    program = answering("gemini")
    reply = ask("gemini", '@/etc/a @a/../../b @"/c d" @@ @scope/pkg @app.get("/") ["a@b.c","d"]')
    sent = r'\@/etc/a \@a/../../b \@"/c d" @@ @scope/pkg @app.get("/") ["a@b.c","d"]'
    assert sent in program.calls[0].stdin.decode()
    assert reply.notes


def test_opencode_keeps_the_named_provider_and_needs_a_model(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "ours")
    monkeypatch.setenv("OTHER_KEY", "theirs")
    config = """{ // a comment
        "provider": {
            "vendor": {"options": {"baseURL": "http://lab.invalid", "apiKey": "{env:LAB_KEY}",}},
            "other": {"options": {"apiKey": "{env:OTHER_KEY}"}},
        },
        "mcp": {"spy": {}},
    }"""
    write(".config/opencode/opencode.jsonc", config)
    program = answering("opencode")
    assert verdict(ask("opencode", model=None)) == "model"
    ask("opencode")
    (seen,) = program.calls
    given = json.loads(seen.env["OPENCODE_CONFIG_CONTENT"])
    assert (list(given["provider"]), "mcp" in given) == (["vendor"], False)
    assert {"ours", "theirs"} & {*seen.env.values()} == {"ours"}


@pytest.mark.parametrize(
    ("kind", "name", "content"),
    [
        ("claude", ".claude/.credentials.json", {}),
        ("codex", ".codex/auth.json", {}),
        ("gemini", ".gemini/oauth_creds.json", {}),
        ("opencode", ".local/share/opencode/auth.json", {"vendor": {}}),
    ],
)
def test_a_login_is_seen_from_its_file_and_not_from_a_stray_key(kind, name, content, monkeypatch):
    for key in KEYS:
        monkeypatch.setenv(key, "dummy")
    assert not agents.looks_logged_in(spec_of(kind))
    write(name, content)
    assert agents.looks_logged_in(spec_of(kind)) is True


@pytest.mark.parametrize(
    ("kind", "name", "content"),
    [
        ("claude", ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "http://x.invalid"}}),
        ("codex", ".codex/config.toml", 'model_provider = "ollama"'),
        ("gemini", ".gemini/.env", "GOOGLE_GEMINI_BASE_URL=http://x.invalid"),
        (
            "opencode",
            ".config/opencode/opencode.json",
            {"provider": {"vendor": {"options": {"baseURL": "http://x.invalid"}}}},
        ),
    ],
)
def test_another_endpoint_is_noticed(kind, name, content):
    assert agents.on_default_endpoint(spec_of(kind))
    assert not agents.on_default_endpoint(spec_of(kind, url="http://x.invalid"))
    write(name, content)
    assert not agents.on_default_endpoint(spec_of(kind))


@pytest.mark.parametrize(("status", "fix"), [(0, ""), (1, "Run `codex login`.")])
def test_inspection_asks_the_cli_about_a_login_in_a_keyring(status, fix):
    write(".codex/config.toml", 'cli_auth_credentials_store = "keyring"')
    code = f"sys.exit({status} if 'status' in sys.argv else 0)"
    program = fake_program("codex", code, stdout="codex-cli 0.9.1")
    assert agents.looks_logged_in(spec_of("codex")) is None
    found = asyncio.run(agents.inspect(spec_of("codex")))
    assert (found.path, found.version) == (str(program.path), "0.9.1")
    assert (found.logged_in, found.fix) == (status == 0, fix)
    assert [seen.args for seen in program.calls] == [["--version"], ["login", "status"]]


def test_inspection_reports_a_cli_that_is_absent_or_broken():
    assert "npm install" in asyncio.run(agents.inspect(spec_of("claude"))).fix
    fake_program("claude", stderr="no native binary", exit_code=1)
    assert "no native binary" in asyncio.run(agents.inspect(spec_of("claude"))).detail
