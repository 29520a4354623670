"""The command that starts this installation's server, and the variables that it needs."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from advpanel.config import AGENT_CLIS, Config, load_config
from advpanel.options import Options
from advpanel.protocol.preparation import bounds
from advpanel.seats.agents.launch import INHERITED, SEAT_VARIABLE
from advpanel.seats.agents.status import agent_for
from advpanel.seats.base import SeatSpec
from advpanel.seats.spec import KEY_VARIABLES, URL_VARIABLES

_PROGRAMS = (*AGENT_CLIS, "node", "ollama", "git")
_OTHER_VARIABLES = (
    "ADVPANEL_HOME", SEAT_VARIABLE, "HF_HOME", "HF_HUB_CACHE", "OPENCODE_CONFIG",
    "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
)  # fmt: skip
# Seeing this is what keeps a Claude seat from sending its login to somebody else's gateway.
_GATEWAY_TOKEN = "ANTHROPIC_AUTH_TOKEN"


@dataclass(frozen=True)
class Launch:
    """It holds the names of variables, and never a value."""

    argv: list[str]
    keys: list[str]
    variables: list[str]  # the keys among them

    @classmethod
    def of_this_installation(cls, max_cost: float | None, config_file: Path | None) -> Self:
        config = load_config(config_file)
        # Without -P, a module in the folder under review would be imported ahead of ours.
        argv = [sys.executable, "-P", "-m", "advpanel", "mcp"]
        if max_cost is not None:
            argv += ["--max-cost", str(bounds(Options.timeout, None, max_cost).max_cost)]
        if config_file is not None:
            argv += ["--config", str(config.file)]
        # A host that a desktop or an editor starts has none of the shell's PATH.
        programs = filter(None, map(shutil.which, _PROGRAMS))
        for folder in dict.fromkeys(Path(program).absolute().parent for program in programs):
            argv += ["--path", str(folder)]
        keys = _keys(config)
        return cls(argv, keys, sorted({*keys, *_settings()}))


def _keys(config: Config) -> list[str]:
    usual = [name for names in KEY_VARIABLES.values() for name in names]
    configured = [each.key_env for each in (*config.seats.values(), *config.backends.values())]
    return sorted({*usual, *filter(None, configured), _GATEWAY_TOKEN})


def _settings() -> list[str]:
    agents = [agent_for(SeatSpec(name=kind, kind=kind)) for kind in AGENT_CLIS]
    logins = [name for agent in agents for name in agent.variables()]
    return [*INHERITED, *URL_VARIABLES.values(), *logins, *_OTHER_VARIABLES]
