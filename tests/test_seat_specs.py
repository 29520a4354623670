import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machine import configure, install

from advpanel.config import KINDS, Config, load_config
from advpanel.errors import UsageError
from advpanel.seats.families import identify
from advpanel.seats.spec import parse_seat

URL = "http://127.0.0.1:1/v1"
PYTHON = shlex.quote(sys.executable)


def parse(text):
    return parse_seat(text, load_config(None))


@pytest.mark.parametrize(
    ("text", "model", "effort", "url"),
    [
        ("claude", None, None, None),
        ("codex+xhigh", None, "xhigh", None),
        (" claude:opus[1m]+high ", "opus[1m]", "high", None),
        ("opencode:anthropic/claude-opus-5-6", "anthropic/claude-opus-5-6", None, None),
        ("ollama:qwen3:8b", "qwen3:8b", None, "http://127.0.0.1:11434"),
        (f"ollama:qwen3:8b@{URL}", "qwen3:8b", None, "http://127.0.0.1:1"),
        (f"compat:@cf/meta/llama@{URL}/", "@cf/meta/llama", None, URL),
        (f"compat:m+low@{URL}", "m", "low", URL),
        (f"compat:m@{URL}+low", "m", "low", URL),
        (f"compat:m@{URL}/chat/completions", "m", None, URL),
        ("local", "HuggingFaceTB/SmolLM2-1.7B-Instruct", None, None),
        ("local:Qwen/Qwen3-0.6B", "Qwen/Qwen3-0.6B", None, None),
    ],
)
def test_each_form(text, model, effort, url):
    spec = parse(text)
    assert (spec.name, spec.model, spec.effort, spec.url) == (text.strip(), model, effort, url)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not a seat"),
        ("cluade:opus", "Did you mean claude?"),
        ("claude,codex", "its own -m"),
        ("claude:opus,codex", "for each -m"),
        ("gpt-6.2-sol", "openai:MODEL"),
        ("claude+hihg", "Did you mean high?"),
        ("claude:--settings", "no valid model name"),
        ("opencode", "opencode:PROVIDER/MODEL"),
        ("ollama", "ollama:MODEL"),
        ("compat:m", "compat:MODEL@URL"),
        ("compat:m@localhost:8000", "http://"),
        ("compat:m@ftp://127.0.0.1", "not a valid http"),
        ("compat:m@http://127.0.0.1:port", "not a valid http"),
        (f"openai:m@{URL}", "takes no URL"),
        ("openai:m", "set OPENAI_API_KEY"),
        ("google", "GEMINI_API_KEY or GOOGLE_API_KEY"),
        ("cmd:", "cmd:COMMAND"),
        ("cmd:no-such-program --flag", "no-such-program"),
        ("cmd:./missing.sh", "missing.sh"),
        ("cmd:echo 'open", "quotation"),
        ("local:./no/such/folder", "neither a folder"),
    ],
)
def test_a_bad_seat_names_its_fault(text, words):
    with pytest.raises(UsageError) as caught:
        parse(text)
    assert words in str(caught.value)


@given(st.sampled_from(KINDS), st.sampled_from([":", "+", ":m@http://", ""]), st.text())
def test_any_text_is_a_seat_or_one_line(kind, joint, rest):
    message = ""
    try:
        parse_seat(kind + joint + rest, Config())
    except UsageError as error:
        message = str(error)
    assert len(message.splitlines()) <= 1


@pytest.mark.parametrize(
    "text",
    [
        "compat:m@http://me:hunter2@127.0.0.1:1/v1",
        "compat:m@http://127.0.0.1:1/v1?key=hunter2",
        "compat:m@me:hunter2@127.0.0.1:1/v1",
        "compat:http://me:hunter2@127.0.0.1:1/v1",
        "ollama:m@me:hunter2@localhost",
        "compta:m@http://me:hunter2@127.0.0.1:1/v1",
        "http://me:hunter2@127.0.0.1:1/v1",
        "openai:m",
    ],
)
def test_a_url_with_credentials_is_refused_unquoted(text, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:hunter2@127.0.0.1:1/v1")
    with pytest.raises(UsageError) as caught:
        parse(text)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":5", "http://127.0.0.1:5"),
        ("[::1]", "http://[::1]:11434"),
        ("localhost:5", "http://localhost:5"),
        ("https://localhost/", "https://localhost"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert parse("ollama:m").url == url


def test_a_key_goes_only_to_its_own_provider(monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(variable, "dummy")
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert (parse("openai:m").key_env, parse("openai:m").url) == ("OPENAI_API_KEY", URL)
    assert parse("google").key_env == "GOOGLE_API_KEY"
    assert [parse(text).key_env for text in ("claude", "codex", f"compat:m@{URL}")] == [None] * 3


@pytest.mark.parametrize("kind", ["openai", "claude"])
def test_a_configured_url_gets_only_the_key_named_beside_it(kind, monkeypatch):
    monkeypatch.setenv("MAIN_KEY", "dummy")
    configure(f'backends.{kind}.key_env = "MAIN_KEY"\n[seats.a]\nseat = "{kind}:m"\nurl = "{URL}"')
    assert parse(f"{kind}:m").key_env == "MAIN_KEY"
    with pytest.raises(UsageError, match="Add key_env"):
        parse("a")


def test_a_named_server_gets_the_key_that_the_config_names(monkeypatch):
    monkeypatch.setenv("LAB_KEY", "dummy")
    lab = f'[seats.lab]\nseat = "compat:m@{URL}"\nkey_env = "LAB_KEY"\n'
    configure(lab)
    assert parse("lab").key_env == "LAB_KEY"
    configure(lab + 'url = "http://127.0.0.1:2"')
    with pytest.raises(UsageError, match="url twice"):
        parse("lab")


def test_gemini_takes_the_key_only_where_it_has_no_login(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    assert parse("gemini").key_env == "GEMINI_API_KEY"
    install("gemini")
    assert parse("gemini").key_env is None


def test_settings_layer_from_backend_to_seat_to_inline():
    configure("""
        [backends.claude]
        effort = "low"
        concurrency = 1
        [seats.deep]
        seat = "claude:opus"
        effort = "high"
        context_tokens = 9000
    """)
    assert [parse(text).effort for text in ("claude", "deep", "deep+max")] == ["low", "high", "max"]
    deep = parse("deep")
    assert (deep.name, deep.model, deep.concurrency, deep.context_tokens) == (
        "deep",
        "opus",
        1,
        9000,
    )


def test_a_cli_establishes_its_family_only_on_its_default_endpoint(monkeypatch):
    direct = parse("claude")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", URL)
    assert identify(parse("claude"), None).family is None
    assert identify(direct, None).family == "anthropic"
    configure('backends.claude.family = "anthropic"')
    assert identify(parse("claude"), None).family == "anthropic"
    assert identify(parse("opencode:openai/gpt-6.2-sol"), None).family == "openai"
    assert identify(parse("opencode:router/gpt-6.2-sol"), None).family is None


def test_a_command_is_pinned_to_where_it_was_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("my seat.py", "run"):
        Path(name).touch()
    spec = parse(f"cmd:{PYTHON} 'my seat.py' run a+b other.txt")
    assert spec.command == (sys.executable, str(tmp_path / "my seat.py"), "run", "a+b", "other.txt")
    assert parse("cmd:./" + install("tool", folder=tmp_path).name).command == (f"{tmp_path}/tool",)
    assert parse("local:.").model == str(tmp_path)


def test_a_configured_command_never_comes_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = configure(f"[seats.mine]\nseat = '''cmd:{PYTHON} seat.py'''")
    for folder in (tmp_path, file.parent):
        (folder / "seat.py").touch()
    assert parse("mine").command[1] == str(file.parent / "seat.py")
