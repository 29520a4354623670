"""`advpanel install`, the skill and the plugin."""

import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from click.testing import CliRunner
from fakes import fake_program
from hosting import configure, write
from hypothesis import given
from hypothesis import strategies as st

from advpanel import UsageError, jsonc
from advpanel.cli import cli
from advpanel.mcp.tools import listing

ROOT = Path(__file__).parent.parent
PLUGIN = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
SKILL = (ROOT / PLUGIN["skills"] / "adversarial-panel/SKILL.md").read_text()

GEMINI_EXTENSION = ".gemini/extensions/advpanel/gemini-extension.json"
PLACES = {
    "claude": (".claude.json", ".claude/skills", "mcpServers"),
    "codex": (".codex/config.toml", ".codex/skills", "mcp_servers"),
    "gemini": (GEMINI_EXTENSION, ".gemini/skills", "mcpServers"),
    "opencode": (".config/opencode/opencode.json", ".config/opencode/skills", "mcp"),
}
sharing_a_file = pytest.mark.parametrize("host", ["claude", "codex", "opencode"], indirect=True)
JSON_SETTINGS = """\
// mine
{
\t"theme": "夜 // not a comment", /* } */
\t"KEY": {
\t\t"other": {"command": "x", "args": [1.50,],} // keep {
\t}, // trailing
}
"""
TOML_SETTINGS = """\
model = "夜" # mine
notes = '''
[mcp_servers.advpanel]
'''

[mcp_servers.other]
command = "x"

# about the profile
[profiles.fast]
effort = "low"
"""


class Host:
    def __init__(self, name):
        settings, skills, self.key = PLACES[name]
        self.name, self.settings = name, Path.home() / settings
        self.skill = Path.home() / skills / "adversarial-panel/SKILL.md"
        self.sample = TOML_SETTINGS if name == "codex" else JSON_SETTINGS.replace("KEY", self.key)

    def install(self, *options):
        arguments = ["install", self.name, *map(str, options)]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    @property
    def entry(self):
        loads = tomllib.loads if self.name == "codex" else jsonc.loads
        return loads(self.settings.read_text(encoding="utf-8-sig"))[self.key]["advpanel"]

    @property
    def argv(self):
        command = self.entry["command"]
        return command if isinstance(command, list) else [command, *self.entry["args"]]


@pytest.fixture(params=PLACES)
def host(request):
    return Host(request.param)


def test_installing_says_what_changed_and_twice_changes_nothing(host):
    said = host.install()
    assert str(host.settings) in said
    assert str(host.skill) in said
    assert host.skill.read_text() == SKILL
    assert host.argv[0] == sys.executable
    before = host.settings.stat()
    assert "Nothing was changed" in host.install()
    assert host.settings.stat().st_ino == before.st_ino
    assert host.install("--uninstall").count("Removed") == 2
    assert not host.skill.parent.exists()
    assert not host.settings.exists() or host.settings.read_text().strip() in ("", "{}")
    assert "Nothing was changed" in host.install("--uninstall")


@sharing_a_file
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_users_settings_come_back_byte_for_byte(host, bom, newline):
    original = bom + host.sample.replace("\n", newline)
    write(host.settings, original)
    host.install()
    assert "Updated the advpanel server" in host.install("--max-cost", 2)
    assert host.argv[-2:] == ["--max-cost", "2.0"]
    text = host.settings.read_bytes().decode()
    assert text.startswith(original[:20])
    assert text.count(newline) == text.count("\n")
    host.install("--uninstall")
    assert host.settings.read_bytes().decode() == original


def test_a_linked_file_keeps_its_link_and_its_mode(host):
    real = write(Path.home() / "dotfiles/settings", host.sample)
    real.chmod(0o640)
    host.settings.parent.mkdir(parents=True, exist_ok=True)
    host.settings.symlink_to(real)
    host.install()
    assert host.settings.is_symlink()
    assert host.entry
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]


@sharing_a_file
@pytest.mark.parametrize(
    "content",
    [b'{"a": 1', b"[1]\n[1]", b"\xff\xfe{\0}\0", b'{"KEY": []}', b"KEY = 1", b"KEY = { a = {} }"],
)
def test_settings_that_cannot_be_edited_are_named_and_left_alone(host, content):
    content = content.replace(b"KEY", host.key.encode())
    write(host.settings, "").write_bytes(content)
    with pytest.raises(UsageError, match=re.escape(str(host.settings))):
        host.install()
    assert host.settings.read_bytes() == content
    assert not host.skill.exists()


def test_another_skill_of_the_same_name_is_neither_replaced_nor_removed(host):
    write(host.skill, "---\nname: adversarial-panel\n---\nMine.")
    with pytest.raises(UsageError, match="another skill"):
        host.install()
    host.install("--uninstall")
    assert host.skill.read_text().endswith("Mine.")
    assert not host.settings.exists()


def test_an_older_skill_is_updated(host):
    write(host.skill, SKILL + "Old advice.")
    assert "Updated the skill" in host.install()
    assert host.skill.read_text() == SKILL


def test_keys_are_forwarded_by_name_and_never_written(host, monkeypatch):
    names = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "TEAM_LOGIN"]
    for name in names:
        monkeypatch.setenv(name, "dummy-value")
    configure("http://127.0.0.1:9", 'key_env = "TEAM_LOGIN"')
    assert "dummy-value" not in host.install() + host.settings.read_text()
    if host.name == "codex":
        assert {*names, "ADVPANEL_HOME", "OPENAI_BASE_URL"} <= set(host.entry["env_vars"])
    if host.name == "gemini":
        assert [host.entry["env"][name] for name in names] == [f"${{{name}:-}}" for name in names]


def test_the_users_additions_to_the_entry_are_kept():
    codex, claude = Host("codex"), Host("claude")
    write(
        codex.settings,
        '[mcp_servers."advpanel"] # ours\ncommand = "old"\nenabled = false\n'
        'env_vars = [\n  "MINE",\n  { name = "THEIRS" },\n]\n'
        '[mcp_servers.advpanel.env]\nA = "1"\n# about the profile\n[profiles.fast]',
    )
    own = {"timeout": 5, "env": {"OPENAI_API_KEY": "$WORK_KEY"}}
    write(claude.settings, json.dumps({"mcpServers": {"advpanel": own}}))
    codex.install()
    claude.install()
    assert codex.entry["env_vars"][:2] == ["MINE", {"name": "THEIRS"}]
    assert (codex.entry["enabled"], codex.entry["env"]) == (False, {"A": "1"})
    assert (claude.entry["timeout"], claude.entry["env"]["OPENAI_API_KEY"]) == (5, "$WORK_KEY")
    codex.install("--uninstall")
    assert codex.settings.read_text() == "# about the profile\n[profiles.fast]"


def test_opencode_keeps_one_entry_across_its_two_files():
    host = Host("opencode")
    commented = write(host.settings.with_suffix(".jsonc"), "{}")
    host.install()
    assert not host.settings.exists()
    write(host.settings, "{}")
    assert "Nothing was changed" in host.install()
    host.install("--uninstall")
    assert commented.read_text() == "{}"


@pytest.mark.parametrize(
    ("name", "variable", "settings"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", GEMINI_EXTENSION),
        ("opencode", "XDG_CONFIG_HOME", "opencode/opencode.json"),
    ],
)
def test_a_moved_home_is_followed(name, variable, settings, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path))
    Host(name).install()
    assert "advpanel" in (tmp_path / settings).read_text()
    assert list(tmp_path.rglob("SKILL.md"))


def test_the_command_pins_its_paths_and_imports_nothing_from_the_project(tmp_path, monkeypatch):
    codex = fake_program("codex", folder=tmp_path / 'node "24" 夜')
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{codex.path.parent}")
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "click.py", "raise SystemExit('the project ran')")
    host = Host("codex")
    host.install("--config", write(Path("panel.toml"), ""))
    assert host.argv[-4:] == [
        "--config",
        f"{tmp_path}/panel.toml",
        "--path",
        str(codex.path.parent),
    ]
    assert "--wait" in subprocess.check_output([*host.argv, "--help"], text=True)


GAPS = st.lists(st.sampled_from([" ", "\n", '// a, "b" {\n', "/* }, */"]), max_size=2).map("".join)


@st.composite
def objects(draw, depth=2):
    keys = draw(st.lists(st.sampled_from(["servers", "ours", "a//b"]), unique=True))
    members = [
        f'{draw(GAPS)}"{key}"{draw(GAPS)}:{draw(objects(depth - 1)) if depth else 1}{draw(GAPS)}'
        for key in keys
    ]
    comma = "," if members and draw(st.booleans()) else ""
    return f"{{{','.join(members)}{comma}{draw(GAPS)}}}"


@given(objects())
def test_an_edit_to_any_layout_changes_only_its_own_entry(text):
    expected, path = jsonc.loads(text), ("servers", "ours")
    merged = jsonc.merge(text, path, {"args": ["x"]})
    expected.setdefault("servers", {}).setdefault("ours", {})["args"] = ["x"]
    assert jsonc.loads(merged) == expected
    assert [merged.count(mark) for mark in ("// a", "/*")] == [text.count("// a"), text.count("/*")]
    del expected["servers"]["ours"]
    assert {"servers": {}} | jsonc.loads(jsonc.remove(merged, path)) == expected


def test_the_skill_keeps_to_the_formats_limits():
    _, header, body = SKILL.split("---\n", 2)
    fields = dict(re.findall(r"^([\w-]+): ?(.*)$", header, re.MULTILINE))
    assert set(fields) <= {"name", "description", "license", "compatibility", "metadata"}
    assert fields["name"] == "adversarial-panel"
    assert 0 < len(fields["description"]) <= 1024
    assert len(fields["compatibility"]) <= 500
    # Unquoted YAML ends at either of these.
    assert not any(": " in value or " #" in value for value in fields.values())
    assert len(body.splitlines()) < 500
    assert "Never play a seat" in body
    assert "Do not run it again" in body


def test_the_skill_names_the_real_tools_and_options():
    for tool in listing():
        assert f"`{tool.name}`" in SKILL
        assert all(f"`{name}`" in SKILL for name in tool.input_schema["required"])
    for command, rest in re.findall(r"^advpanel (\w+)(.*)", SKILL, re.MULTILINE):
        known = {flag for option in cli.commands[command].params for flag in option.opts}
        assert set(re.findall(r" (--?[a-z]+)", rest)) <= known


def test_the_plugin_has_the_packages_version():
    assert PLUGIN["version"] == version("advpanel")
