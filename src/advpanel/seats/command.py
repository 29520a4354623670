"""A seat for any program: the conversation on standard input, the reply on standard output."""

import os

from advpanel.seats.agents.failures import exit_failure, presentable
from advpanel.seats.agents.launch import launch_failure, run_seat, scratch_folder
from advpanel.seats.agents.transcript import flatten
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

_REMEDY = "Check that the command reads a prompt on standard input, prints a reply and exits 0."


class CommandBackend:
    def __init__(self, spec: SeatSpec) -> None:
        self._spec = spec

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        argv, text = self._spec.command, flatten(prompt, with_system=True)
        try:
            with scratch_folder() as folder:
                output = await run_seat(argv, text, folder, os.environ)
        except OSError as error:
            output = launch_failure(argv[0], error)
        if isinstance(output, Failure):
            failure = output
        elif output.exit_code != 0:
            failure = exit_failure(output.exit_code, output.stderr, output.stdout)
        else:
            return Reply(text=output.stdout.strip(), usage=Usage(calls=1, cost_usd=None))
        detail = presentable(failure.detail, self._spec.key_env)
        return Failure(cause=failure.cause, detail=detail, remedy=failure.remedy or _REMEDY)

    async def close(self) -> None:
        pass
