"""Ollama on its native API, since its OpenAI-compatible one cannot set the context size."""

import re
from typing import Any

from advpanel.record import Record
from advpanel.seats.api.endpoint import Endpoint, watch
from advpanel.seats.api.failures import complaint, diagnose, unusable_key
from advpanel.seats.api.parameters import effort_notes
from advpanel.seats.api.replies import chat_messages, check_reading, whole_text, without_reasoning
from advpanel.seats.base import Failure, Prompt, Reply, SeatSpec, Usage

_OUTPUT_TOKENS = 8192
_ROOMY_OUTPUT_TOKENS = 16384
# A high estimate of a token: a few letters, a short multibyte run, a digit or a mark.
_TOKEN = re.compile(rb"[A-Za-z]{1,4}|[\x80-\xff]{1,3}|\s{2,16}|[^ ]")


class _Message(Record):
    content: str | None = None


class _Chat(Record):
    model: str | None = None
    message: _Message
    done: bool = True  # false where Ollama broke off a repetition loop
    done_reason: str | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0


class OllamaBackend:
    def __init__(self, spec: SeatSpec) -> None:
        self._spec = spec
        self._endpoint = Endpoint(spec)
        self._window = 0
        self._effort = spec.effort

    async def complete(self, prompt: Prompt) -> Reply | Failure:
        if failure := unusable_key(self._endpoint):
            return failure
        body, exchange = self._body(prompt), watch()
        try:
            await self._endpoint.post("/api/chat", body)
            chat = _Chat.model_validate(exchange.json())
        except Exception as error:  # a bad proxy or certificate setting is no HTTPError
            status, message = complaint(exchange) or (0, "")
            if status == 400 and "think" in body and "think" in message:
                self._effort = None
                return await self.complete(prompt)
            return diagnose(self._endpoint, exchange, error)
        return check_reading(self._endpoint, prompt, self._reply(chat))

    async def close(self) -> None:
        await self._endpoint.close()

    def _body(self, prompt: Prompt) -> dict[str, Any]:
        room = _ROOMY_OUTPUT_TOKENS if prompt.roomy else _OUTPUT_TOKENS
        needed = len(_TOKEN.findall(whole_text(prompt).encode())) + room
        # Each new size reloads the model, so the window doubles and never shrinks.
        self._window = max(self._window, 1 << needed.bit_length())
        body: dict[str, Any] = {
            "model": self._spec.model,
            "messages": chat_messages(prompt),
            "options": {"num_ctx": self._spec.context_tokens or self._window, "num_predict": room},
            "stream": False,
            # Ask for an error, or a cut-off reply, in place of silently dropping the prompt.
            "truncate": False,
            "shift": False,
        }
        if self._effort:
            body["think"] = False if self._effort == "none" else self._effort
        return body

    def _reply(self, chat: _Chat) -> Reply:
        return Reply(
            text=without_reasoning(chat.message.content or ""),
            finish="length" if chat.done_reason == "length" or not chat.done else "stop",
            served=chat.model or None,
            usage=Usage(
                calls=1, input_tokens=chat.prompt_eval_count, output_tokens=chat.eval_count
            ),
            notes=effort_notes(self._spec, self._effort),
        )
