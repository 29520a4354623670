"""A reward function with the signature that TRL's trainers take."""

import asyncio
import threading
import weakref
from collections.abc import Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from advpanel.engine import Engine
from advpanel.errors import UsageError
from advpanel.options import Options
from advpanel.protocol.budget import SharedBudget
from advpanel.protocol.preparation import bounds_of
from advpanel.seats.base import Usage
from advpanel.study.venues import Here
from advpanel.tasks import together
from advpanel.training.grading import FirmLevel, check_level
from advpanel.training.scoring import Asked, Scorer

Done = TypeVar("Done")
Message = Mapping[str, Any]
Text = str | Sequence[Message]


class PanelReward:
    """Scores 1.0 for the panel's answer, 0.0 for another or none, and None without a verdict.

    `options.max_cost` bounds every call that this object ever makes.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        level: FirmLevel = "medium",
        name: str = "panel",
        config: Path | None = None,
    ) -> None:
        options = options or Options()
        check_level(level)
        bounds_of(options)
        if options.challenge or options.follow or options.recorded or options.auto:
            raise UsageError("A reward takes no challenge, follow, auto or recorded answers.")
        self.__name__ = name
        self._budget, self._one_step = SharedBudget(options.max_cost), threading.Lock()
        # On a loop of its own the engine outlives a step, and the caller may have a loop or not.
        self._loop, engine = asyncio.new_event_loop(), Engine(config)
        thread = threading.Thread(target=self._loop.run_forever, name="advpanel", daemon=True)
        thread.start()
        self._close = weakref.finalize(self, _shut_down, engine, self._loop, thread)
        try:
            venue = self._wait(Here.open(engine, options, self._budget, None, None))
        except BaseException:
            self.close()
            raise
        self._scorer = Scorer(venue, level, asyncio.Semaphore(venue.jobs))

    def __call__(
        self, prompts: Sequence[Text], completions: Sequence[Text], **kwargs: object
    ) -> list[float | None]:
        if isinstance(prompts, str) or len(prompts) != len(completions):
            raise UsageError("A reward takes a list of prompts, and one completion for each.")
        groups: dict[Asked, dict[int, str]] = {}
        for at, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
            groups.setdefault(_asked(prompt), {})[at] = _reply(completion)
        with self._one_step:
            if not self._close.alive:
                raise UsageError("This reward is closed.")
            jobs = [self._scorer.score(asked, [*texts.values()]) for asked, texts in groups.items()]
            scored = self._wait(together(jobs))
        rewards = {
            at: reward
            for texts, group in zip(groups.values(), scored, strict=True)
            for at, reward in zip(texts, group, strict=True)
        }
        return [rewards[at] for at in range(len(prompts))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def usage(self) -> Usage:
        """What all of its calls have used so far."""
        return self._budget.usage

    def close(self) -> None:
        """End its connections and any loaded model. This also happens when Python exits."""
        with self._one_step:
            self._close()

    def _wait(self, job: Coroutine[Any, Any, Done]) -> Done:
        future = asyncio.run_coroutine_threadsafe(job, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, its runs must not go on spending


def _shut_down(engine: Engine, loop: asyncio.AbstractEventLoop, thread: threading.Thread) -> None:
    async def close() -> None:
        # Runs that were cancelled are still storing what they had.
        cancelled = [task for task in asyncio.all_tasks() if task.cancelling()]
        await asyncio.gather(*cancelled, return_exceptions=True)
        await engine.__aexit__()

    closed = asyncio.run_coroutine_threadsafe(close(), loop)
    closed.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    # The garbage collector can call this from any thread, the loop's own included.
    if thread is not threading.current_thread():
        thread.join()
        loop.close()
        closed.result()


def _asked(prompt: Text) -> Asked:
    """In a conversation, the user's last message is the question and all before it is context."""
    if isinstance(prompt, str):
        return Asked(prompt)
    if not prompt or prompt[-1].get("role") != "user":
        raise UsageError("A conversational prompt must end with a message from the user.")
    *earlier, last = prompt
    context = "\n\n".join(f"{message['role']}: {_content(message)}" for message in earlier)
    return Asked(_content(last), context)


def _reply(completion: Text) -> str:
    if isinstance(completion, str):
        return completion
    replies = [message for message in completion if message.get("role") == "assistant"]
    return _content(replies[-1]) if replies else ""


def _content(message: Message) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if any(block.get("type") != "text" for block in content):
        raise UsageError("A panel reads only text, and a message holds something else.")
    return "\n".join(block["text"] for block in content)
