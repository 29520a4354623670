import pytest

from advpanel import paths
from advpanel.config import Config, load_config
from advpanel.errors import UsageError

SAMPLE = """\
facilitator = "claude:opus"

[panels]
default = ["claude", "lab"]

[seats.lab]
seat = "compat:house-model@http://127.0.0.1:1/v1"
family = "acme"
context_tokens = 32000

[backends.claude]
concurrency = 2
"""
SECRET = "gsk_madeUpKey123"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "config.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "config.toml")

    return load


def test_the_default_file_is_optional_and_never_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text(SAMPLE)
    monkeypatch.chdir(tmp_path)
    assert load_config(None) == Config()

    paths.config_file().parent.mkdir()
    paths.config_file().write_text(SAMPLE)
    assert load_config(None).panels == {"default": ["claude", "lab"]}


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(UsageError, match=r"missing\.toml"):
        load_config(tmp_path / "missing.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load(SAMPLE.replace("\n", "\r\n"), encoding) == load(SAMPLE)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('facilitater = "claude"', ["facilitater", "Did you mean facilitator?"]),
        ('[seats.a]\nsaet = "claude"', ["seats.a.saet", "Did you mean seat?"]),
        ("[backends.claude]\nconcurency = 2", ["backends.claude.concurency", "concurrency?"]),
        ("[backends.cluade]", ["backends.cluade", "Did you mean claude?"]),
        ('effort = "high"', ["effort is misplaced", "[backends.NAME]"]),
        ('[claude]\neffort = "high"', ["[backends.claude]"]),
        ('[panels]\nfacilitator = "claude"', ["panels.facilitator is misplaced"]),
        ('[backends.claude]\nfacilitator = "codex"', ["facilitator is misplaced"]),
        ('[backends.claude]\nconcurrency = "2"', ["backends.claude.concurrency", "whole number"]),
        ("[backends.claude]\nconcurrency = true", ["whole number"]),
        ("[backends.claude]\nconcurrency = 0", ["at least 1"]),
        ('[backends.claude]\neffort = "hihg"', ["Did you mean high?"]),
        ('[panels]\ndefault = "claude"', ["panels.default", "a list"]),
        ("[panels]\ndefault = []", ["panels.default", "at least one"]),
        ('[panels]\ndefault = ["claude", 2]', ["panels.default", "text"]),
        ('[seats.a]\neffort = "low"', ["seats.a.seat is missing"]),
        ('[seats.a]\nseat = "codx:x"', ["seats.a.seat", "Did you mean codex?"]),
        ('[seats.claude]\nseat = "claude"', ["[backends.claude]"]),
        ('[seats.a]\nseat = "claude"\n[panels]\na = ["a"]', ["both a seat and a panel"]),
        ('[backends.openai]\ncommand = "/bin/x"', ["backends.openai.command does not apply"]),
        ('[backends.compat]\nkey_env = "LAB_KEY"', ["[seats.NAME]"]),
        ('"two\\nlines" = 1', ["two\\nlines"]),
        ('\nfacilitator = "claude', ["not valid TOML"]),
    ],
)
def test_a_mistake_is_one_line_that_names_it(load, text, words):
    with pytest.raises(UsageError) as caught:
        load(text)
    message = str(caught.value)
    assert "\n" not in message
    assert all(word in message for word in ["config.toml", *words]), message


@pytest.mark.parametrize("key", ["api_key", "key", "token", "key_env"])
def test_a_literal_key_is_refused_unquoted(load, key):
    with pytest.raises(UsageError, match="environment variable") as caught:
        load(f'[backends.openai]\n{key} = "{SECRET}"')
    assert SECRET not in str(caught.value)
    assert caught.value.__suppress_context__
