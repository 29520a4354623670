"""Whether an agent CLI can take a seat, found out without a model call."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from advpanel.seats.agents.agent import Agent
from advpanel.seats.agents.claude import Claude
from advpanel.seats.agents.codex import Codex
from advpanel.seats.agents.failures import exit_failure, presentable
from advpanel.seats.agents.gemini import Gemini
from advpanel.seats.agents.launch import Output, inherited_environment, run_seat, scratch_folder
from advpanel.seats.agents.opencode import OpenCode
from advpanel.seats.base import Failure, Kind, SeatSpec

_AGENTS: dict[Kind, type[Agent]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": OpenCode,
}
_STATUS_SECONDS = 30


@dataclass(frozen=True)
class Inspection:
    path: str | None
    version: str | None
    logged_in: bool | None
    detail: str
    fix: str  # empty when nothing is known to be wrong


def agent_for(spec: SeatSpec) -> Agent:
    return _AGENTS[spec.kind](spec)


def locate(spec: SeatSpec) -> str | None:
    """The CLI's absolute path. On Windows that includes the extension of an npm shim."""
    found = shutil.which(Path(spec.command[0]).expanduser() if spec.command else spec.kind)
    return str(Path(found).absolute()) if found else None


def looks_logged_in(spec: SeatSpec) -> bool | None:
    """Whether login state is present, valid or not. None where only a keychain could tell."""
    agent = agent_for(spec)
    if spec.key_env:
        return bool(agent.key)
    objection = agent.objection()
    return False if objection and objection.cause == "auth" else agent.has_login()


def on_default_endpoint(spec: SeatSpec) -> bool:
    return spec.url is None and not agent_for(spec).is_redirected()


def is_metered(spec: SeatSpec) -> bool:
    """Whether calls are billed by the token: through key_env, or a key that a CLI stores."""
    return spec.key_env is not None or (spec.kind in _AGENTS and agent_for(spec).login_is_metered())


def is_subscription(spec: SeatSpec) -> bool:
    return spec.kind in _AGENTS and not is_metered(spec)


def not_found(agent: Agent) -> Failure:
    spec = agent.spec
    where = f"at {spec.command[0]}" if spec.command else f"on PATH ({os.environ.get('PATH', '')})"
    return Failure(
        cause="launch",
        detail=f"no `{spec.kind}` program {where}",
        remedy=f"Run `npm install -g {agent.package}`, or set `command` to its path in the config.",
    )


def obstacle(agent: Agent) -> Failure | None:
    """What rules out a call to a CLI that is installed."""
    if agent.spec.key_env and not agent.key:
        detail = f"{agent.spec.key_env} is not set"
        return Failure(cause="auth", detail=detail, remedy="Set it, or remove the seat's key_env.")
    return agent.objection()


def update_advice(agent: Agent) -> str:
    return f"Run `npm install -g {agent.package}`; version {agent.tested_version} is known to work."


async def inspect(spec: SeatSpec) -> Inspection:
    agent = agent_for(spec)
    if (path := locate(spec)) is None:
        missing = not_found(agent)
        return Inspection(None, None, None, missing.detail, missing.remedy)
    answer = await _ask(agent, path, ["--version"])
    if answer.exit_code != 0:
        why = presentable(exit_failure(answer.exit_code, answer.stderr).detail, spec.key_env)
        return Inspection(path, None, None, f"it does not start ({why})", update_advice(agent))
    match = re.search(r"\d+\.\d+\.\d+", answer.stdout)
    version = match[0] if match else None
    logged_in = looks_logged_in(spec)
    if failure := obstacle(agent):
        return Inspection(path, version, logged_in, failure.detail, failure.remedy)
    if agent.status_args and not is_metered(spec):
        exit_code = (await _ask(agent, path, agent.status_args)).exit_code
        logged_in = logged_in if exit_code is None else exit_code == 0
    if logged_in is False:
        return Inspection(path, version, False, "not logged in", agent.how_to_log_in)
    detail = _describe_login(spec, logged_in)
    if version and _numbers(version) < _numbers(agent.tested_version):
        detail += f"; older than the tested version, {agent.tested_version}"
    return Inspection(path, version, logged_in, detail, "")


def _describe_login(spec: SeatSpec, logged_in: bool | None) -> str:
    if spec.key_env:
        return f"uses the key in {spec.key_env}"
    if logged_in is None:
        return "only a call can show whether it is logged in"
    return "logged in, and billed by use" if is_metered(spec) else "logged in"


async def _ask(agent: Agent, path: str, args: Sequence[str]) -> Output:
    env = inherited_environment(path, agent.variables())
    try:
        with scratch_folder() as folder:
            async with asyncio.timeout(_STATUS_SECONDS):
                answer = await run_seat([path, *args], "", folder, env)
    except OSError as error:  # TimeoutError is one
        return Output("", str(error) or "no answer", None)
    return answer if isinstance(answer, Output) else Output("", answer.detail, None)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]
