"""What the user chose when the server was started."""

from dataclasses import dataclass
from pathlib import Path

from advpanel.options import Options


@dataclass(frozen=True, kw_only=True)
class Settings:
    options: Options  # the defaults and the limits of every run
    config: Path | None
    folder: Path  # where the host started the server, with links resolved
    wait: float  # seconds before a call returns a run id in place of a result
