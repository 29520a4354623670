"""Set up the scratch machine that discovery looks at."""

import sys
from pathlib import Path

LOGINS = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "gemini": ".gemini/oauth_creds.json",
}


def install(name, logged_in=True, folder=None):
    """A stand-in CLI that knows its version and login state, and logs each start."""
    program = (folder or Path.home() / "bin") / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(
        f"#!{sys.executable}\n"
        "import sys\n"
        f"print(*sys.argv[1:], file=open({str(Path.home() / 'started')!r}, 'a'))\n"
        "print('99.0.0')\n"
        f"sys.exit(0 if '--version' in sys.argv or {logged_in} else 1)\n"
    )
    program.chmod(0o755)
    if logged_in and name in LOGINS:
        login = Path.home() / LOGINS[name]
        login.parent.mkdir(exist_ok=True)
        login.write_text("{}")
    return program


def started():
    """The arguments of every start of a stand-in."""
    log = Path.home() / "started"
    return log.read_text().splitlines() if log.exists() else []


def configure(text):
    """Write the user's own config file."""
    file = Path.home() / "advpanel/config.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file
