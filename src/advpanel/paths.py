"""Where settings and history live."""

import os
import shutil
from pathlib import Path

import platformdirs


def config_file() -> Path:
    return (_home() or platformdirs.user_config_path("advpanel")) / "config.toml"


def history_folder() -> Path:
    return _home() or platformdirs.user_data_path("advpanel")


def unfinished_marker(run: str) -> Path:
    """This file tells a run that lost its server from one that somebody meant to stop."""
    return history_folder() / "unfinished" / run


def opened_report(run: str) -> Path:
    """The page that `show --open` gives the browser."""
    return history_folder() / "reports" / f"{run}.html"


def has_room(folder: Path, size: int) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.free >= size or not usage.total  # a file system with no limit reports no size


def _home() -> Path | None:
    home = os.environ.get("ADVPANEL_HOME")
    return Path(home).expanduser() if home else None
