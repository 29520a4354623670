"""What every HTTP seat does to a reply: drop its reasoning, and check that the prompt was read."""

import re
from functools import lru_cache

from advpanel.seats.api.endpoint import Endpoint
from advpanel.seats.api.failures import failure
from advpanel.seats.base import Failure, Prompt, Reply

# Reasoning comes first, and may be cut off. Some chat templates open the tag in the prompt, which
# leaves only a closing tag at the start of a line. Elsewhere a tag is part of the answer.
_REASONING = re.compile(r"\s*<think>.*?(</think>|\Z)|(?:(?!<think>).)*?^</think>", re.S | re.M)
_SMALLEST_WINDOW = 1024
_WINDOW_SLACK = 16  # a template's own tokens move the count a little off the window's size


def without_reasoning(text: str) -> str:
    if reasoning := _REASONING.match(text):
        text = text[reasoning.end() :].lstrip()
    # JSON can carry half a surrogate pair, which nothing downstream could encode.
    return text.encode(errors="replace").decode()


def chat_messages(prompt: Prompt) -> list[dict[str, str]]:
    turns = [{"role": message.role, "content": message.text} for message in prompt.messages]
    return [{"role": "system", "content": prompt.system}, *turns] if prompt.system else turns


def whole_text(prompt: Prompt) -> str:
    return "\n".join([prompt.system, *(message.text for message in prompt.messages)])


def check_reading(endpoint: Endpoint, prompt: Prompt, reply: Reply) -> Reply | Failure:
    """Fail a reply whose token count shows that the server cut the prompt to fit.

    A low count is not proof, as some servers leave their cached prefix out of it. It is proof
    when it sits on a context window's size, or covers under half of the newest message.
    """
    read = reply.usage.input_tokens
    sent = _fewest_tokens(prompt.system) + sum(_fewest_tokens(m.text) for m in prompt.messages)
    if not 0 < read < 0.8 * sent:
        return reply
    detail = f"the server read {read:,} tokens of a prompt of about {sent:,} or more"
    newest = _fewest_tokens(prompt.messages[-1].text)
    if _fills_window(read, endpoint.spec.context_tokens) or _SMALLEST_WINDOW < read < newest / 2:
        truncated = failure(endpoint, "context", f"prompt truncated: {detail}")
        return truncated.model_copy(update={"usage": reply.usage})
    if sent > 2 * max(read, _SMALLEST_WINDOW):
        note = f"{detail}; it had the rest cached, or dropped it"
        return reply.model_copy(update={"notes": (*reply.notes, note)})
    return reply


@lru_cache(maxsize=32)  # every call of a run repeats the material
def _fewest_tokens(text: str) -> int:
    """A low estimate for any tokenizer: punctuation and white space count for nothing."""
    return len(re.findall(r"\w{1,8}", text))


def _fills_window(read: int, configured: int | None) -> bool:
    windows = [_SMALLEST_WINDOW << doublings for doublings in range(12)]
    if configured:
        windows += [configured, configured // 2]  # Ollama may keep only half
    return any(abs(read - window) <= _WINDOW_SLACK for window in windows)
