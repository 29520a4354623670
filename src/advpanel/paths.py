"""Where settings and history live."""

import os
from pathlib import Path

import platformdirs


def config_file() -> Path:
    return (_home() or platformdirs.user_config_path("advpanel")) / "config.toml"


def history_folder() -> Path:
    return _home() or platformdirs.user_data_path("advpanel")


def _home() -> Path | None:
    home = os.environ.get("ADVPANEL_HOME")
    return Path(home).expanduser() if home else None
