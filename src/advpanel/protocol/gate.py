"""The gate: whether a reply is a contribution at all. Structure decides, not phrases or length."""

import re
import zlib
from collections.abc import Iterator
from typing import TypeVar

from pydantic import ValidationError

from advpanel.evidence.quotes import is_quoted
from advpanel.language import tr
from advpanel.protocol import replies
from advpanel.protocol.extract import json_objects, without_reasoning
from advpanel.record import Record
from advpanel.seats.base import Cause, Prompt, Reply

Shape = TypeVar("Shape", bound=Record)

# These only name the cause of a short reply that has already failed on its structure.
_NOTICES: dict[Cause, re.Pattern[str]] = {
    "auth": re.compile(
        r"not (logged|signed) in|(please|must|to continue,?)\W+(run\W+)?(log|sign) ?in|/login"
        r"|run\W+(\w+ )+login|(invalid|missing) api key|authentication (required|failed)",
        re.IGNORECASE,
    ),
    "quota": re.compile(r"(usage|weekly|hit your) limit|quota exceeded|credit balance", re.I),
}


_ROUND_KEYS = {"findings", "claims", "attacks", "responses", "checks"}
_PROSE_KEYS = {"position", "text", "reason", "problem", "argument", "facilitator_view"}
_FILE = re.compile(r"^<[0-9a-f]{12} file .*?^</[0-9a-f]{12}>", re.MULTILINE | re.DOTALL)
_CITATION = re.compile(
    r"`([^`\n]+)`|[\"“「«]([^\"”」»\n]{8,})|\b(\w+)\(|\w+[_.]\w\w+|\b[a-z]+[A-Z]\w+",
    re.ASCII,  # in a script without spaces, a name touches the words around it
)


class Rejected(Exception):
    """The message is for the seat, so it says what was wrong and holds none of the reply."""

    def __init__(self, reason: str, cause: Cause = "unusable") -> None:
        super().__init__(reason)
        self.cause = cause


def admit_text(reply: Reply, prompt: Prompt) -> str:
    if reply.finish == "length":
        raise Rejected(tr("it was cut off at the output limit"))
    if reply.finish == "refusal":
        raise Rejected(tr("it was a refusal"))
    text = without_reasoning(reply.text).strip()
    if not text:
        raise Rejected(tr("it was empty"))
    asked = prompt.messages[-1].text.strip()
    if asked in text or (len(text) > 200 and asked.startswith(text)):
        raise Rejected(tr("it repeated the prompt"))
    return text


def admit(reply: Reply, prompt: Prompt, shape: type[Shape]) -> Shape:
    text = admit_text(reply, prompt)
    required = [key for key, field in shape.model_fields.items() if field.is_required()]
    candidates = [found for found in json_objects(text) if all(key in found for key in required)]
    if not candidates:
        for cause, notice in _NOTICES.items():
            if len(text) < 300 and notice.search(text):
                if cause == "auth":
                    raise Rejected(tr("it was an authentication notice"), cause)
                raise Rejected(tr("it was a usage-limit notice"), cause)
        raise Rejected(tr("it held no JSON object with the key {key!r}", key=required[0]))
    # The material may hold a made-up reply, which a seat can quote without meaning it.
    supplied = json_objects(prompt.messages[0].text)
    own = [found for found in candidates if found not in supplied]
    if not own:
        raise Rejected(tr("it repeated the material"))
    try:
        parsed = shape.model_validate(own[-1])
    except (ValidationError, RecursionError) as error:
        raise Rejected(tr("its JSON did not have the required shape")) from error
    if any(map(loops, _prose(parsed))):
        raise Rejected(tr("it repeated itself in a loop"))
    if isinstance(parsed, replies.Review):
        _admit_review(parsed, prompt.messages[0].text)
    elif isinstance(parsed, replies.Answer):
        _admit_answer(parsed)
    return parsed


def lookups_in(reply: Reply, prompt: Prompt) -> replies.Lookups | None:
    """A request to see more, where that is all that the reply holds."""
    objects = json_objects(admit_text(reply, prompt))
    if objects and objects[-1].get("lookups") and not objects[-1].keys() & _ROUND_KEYS:
        return admit(reply, prompt, replies.Lookups)
    return None


def _prose(reply: Record) -> Iterator[str]:
    """A seat's own words. Code and quotes may repeat themselves for good reason."""
    for key, value in vars(reply).items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Record):
                yield from _prose(item)
            elif key in _PROSE_KEYS and item:
                yield item


def _admit_answer(answer: replies.Answer) -> None:
    if answer.answer is None and not (answer.position and any(c.text for c in answer.claims)):
        raise Rejected(tr("it gave neither a short answer nor a position with claims to back it"))


def _admit_review(review: replies.Review, brief: str) -> None:
    """An approval must show that its author read the material."""
    if not all(finding.problem and finding.quote for finding in review.findings):
        raise Rejected(tr("a finding lacked its quote or its problem"))
    material = "\n".join(_FILE.findall(brief))
    said = "\n".join([review.position, *(claim.text for claim in review.claims)])
    cited = [claim.basis.strip().partition("\n")[0] for claim in review.claims]
    cited += [match[match.lastindex or 0] for match in _CITATION.finditer(said)]
    if not review.findings and not any(is_quoted(words, material) for words in cited):
        raise Rejected(tr("it approved without quoting anything from the material"))


def loops(text: str) -> bool:
    data = text.encode()
    return len(data) > 300 and len(zlib.compress(data)) < len(data) / 8
