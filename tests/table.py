"""A panel of scripted models behind one loopback server."""

import asyncio
import contextlib
from dataclasses import dataclass

from loopback import Loopback
from scripted import agreeable, round_of

import advpanel

GPT, CLAUDE, GEMINI, JUDGE = "gpt-4o", "claude-sonnet-4", "gemini-2.5-pro", "mistral-large"


@dataclass
class Table:
    server: Loopback

    def seat(self, model):
        return f"compat:{model}@{self.server.url}/v1"

    def options(self, *models, critics=(), facilitator=None, **options):
        return advpanel.Options(
            seats=[self.seat(model) for model in models or (GPT, CLAUDE)],
            critics=[self.seat(model) for model in critics],
            facilitator=facilitator and self.seat(facilitator),
            **options,
        )

    def ask(self, *models, question="What is 6 times 7?", **options):
        return advpanel.ask_sync(question, self.options(*models, **options))

    def requests(self, round=None, model=None):
        return [
            request
            for request in self.server.requests
            if round in (None, round_of(request.last)) and model in (None, request.model)
        ]


@contextlib.contextmanager
def table(**rounds):
    """Each round takes a reply, a function of the prompt, a list to use up, or a dict by model.

    Whatever is left out is answered agreeably.
    """

    def respond(request):
        script = rounds.get(round_of(request.last))
        if isinstance(script, dict):
            script = script.get(request.model)
        if isinstance(script, list):
            script = script.pop(0) if script else None
        if callable(script):
            script = script(request.last)
        return agreeable(request) if script is None else script

    with Loopback(respond) as server:
        yield Table(server)


def label_of(result, model):
    return next(seat.label for seat in result.panel.seats if f":{model}@" in seat.requested)


def flags(result):
    return {flag.kind for flag in result.flags}


def engine(job):
    """Do one thing with an engine."""

    async def run():
        async with advpanel.Engine() as opened:
            outcome = job(opened)
            return await outcome if asyncio.iscoroutine(outcome) else outcome

    return asyncio.run(run())
