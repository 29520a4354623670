"""One call to an agent CLI, from the prompt to a reply or a failure that can be acted on."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from advpanel import paths
from advpanel.seats import prices
from advpanel.seats.agents.agent import Agent
from advpanel.seats.agents.failures import cause_of, exit_failure, presentable
from advpanel.seats.agents.launch import (
    Output,
    inherited_environment,
    launch_failure,
    run_seat,
    scratch_folder,
)
from advpanel.seats.agents.status import (
    agent_for,
    is_metered,
    locate,
    not_found,
    obstacle,
    update_advice,
)
from advpanel.seats.agents.transcript import flatten
from advpanel.seats.base import Cause, Failure, Prompt, Reply, SeatSpec, Usage

# Given no system prompt, a CLI uses its own, which is long and describes tools.
_NEUTRAL_SYSTEM = "Answer the user."
_NOTICE_CHARACTERS = 200
_CUT_REPORT = re.compile(r'\{\s*"(type|session_id|response)"')
_REMEDIES: dict[Cause, str] = {
    "quota": "Wait for the limit to reset, or seat another model.",
    "model": "Name a model that this login can use, as in {kind}:MODEL.",
    "context": "Send less material, or seat a model with a larger context.",
    "rate_limit": "Try again later, or lower the seat's concurrency.",
    "server": "Try again later, or seat another model.",
    "connection": "Check the network, and any proxy or base URL.",
    "timeout": "Try again later.",
    "unusable": "Check that `{kind}` answers a question when you run it yourself.",
}


class AgentBackend:
    def __init__(self, spec: SeatSpec) -> None:
        self._spec = spec
        self._agent = agent_for(spec)

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        if (path := locate(self._spec)) is None:
            return not_found(self._agent)
        try:
            async with self._alone_while_refreshing():
                outcome = obstacle(self._agent) or await self._call(path, prompt)
        except OSError as error:
            outcome = launch_failure(path, error)
        if isinstance(outcome, Reply):
            return outcome.model_copy(update={"usage": self._priced(outcome.usage, outcome.served)})
        return Failure(
            cause=outcome.cause,
            detail=presentable(outcome.detail, self._spec.key_env),
            remedy=outcome.remedy or self._remedy(outcome.cause),
            usage=outcome.usage and self._priced(outcome.usage, None),
        )

    async def close(self) -> None:
        pass

    @asynccontextmanager
    async def _alone_while_refreshing(self) -> AsyncIterator[None]:
        """Two processes that renew one login at once can log the user out."""
        lock = FileLock(paths.history_folder() / "locks" / self._spec.kind, timeout=0)
        while not lock.is_locked and self._agent.refresh_is_due():
            try:
                lock.acquire()
            except Timeout:
                await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()

    async def _call(self, path: str, prompt: Prompt) -> Reply | Failure:
        agent = self._agent
        with scratch_folder() as folder:
            system_file = folder.parent / "system.md"
            system_file.write_bytes((prompt.system or _NEUTRAL_SYSTEM).encode(errors="replace"))
            call = agent.prepare(folder, system_file, flatten(prompt, with_system=False))
            env = inherited_environment(path, agent.variables()) | call.env
            try:
                argv = [path, *call.args]
                output = await run_seat(argv, call.stdin, folder, env, agent.is_hopeless)
            finally:
                agent.tidy(folder)
            if isinstance(output, Failure):
                return output
            outcome = _interpret(agent, output, folder)
        if isinstance(outcome, Reply):
            return outcome.model_copy(update={"notes": call.notes + outcome.notes})
        return await self._call(path, prompt) if agent.adapt(call, output) else outcome

    def _priced(self, usage: Usage, served: str | None) -> Usage:
        cost = usage.cost_usd if is_metered(self._spec) else 0.0
        if cost is None and usage.input_tokens:
            tokens = (usage.input_tokens, usage.cached_tokens, usage.output_tokens)
            cost = prices.cost(self._spec, served, *tokens)
        return usage.model_copy(update={"cost_usd": cost})

    def _remedy(self, cause: Cause) -> str:
        if cause == "launch":
            return update_advice(self._agent)
        if cause == "auth":
            key_env = self._spec.key_env
            return f"Check the key in {key_env}." if key_env else self._agent.how_to_log_in
        return _REMEDIES[cause].format(kind=self._spec.kind)


def _interpret(agent: Agent, output: Output, folder: Path) -> Reply | Failure:
    try:
        outcome = agent.read(output, folder)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        detail = f"its output has an unfamiliar shape ({error!r})"
        return Failure(cause="unusable", detail=detail, remedy=update_advice(agent))
    return outcome or _without_report(output)


def _without_report(output: Output) -> Reply | Failure:
    if output.events:
        return exit_failure(output.exit_code, output.stderr or "it stopped before its reply ended")
    text = output.stdout.strip()
    is_notice = len(text) <= _NOTICE_CHARACTERS and cause_of(text) in ("auth", "quota")
    if output.exit_code != 0 or not text or is_notice or _CUT_REPORT.match(text):
        return exit_failure(output.exit_code, output.stderr, text)
    note = "the CLI wrote plain text, which shows neither the model nor how the reply ended"
    return Reply(text=text, usage=Usage(calls=1, cost_usd=None), notes=(note,))
