"""Reading an answer that no seat wrote: a user's challenge, or a model's recorded reply."""

import json
import re
from typing import Any

from advpanel.protocol.answers import is_value
from advpanel.protocol.extract import json_objects, without_reasoning

LONGEST_STATEMENT = 2000
MOST_WORDS = 4

# The answer in a reply that is too broken to parse, as by a bare quote in its reasoning.
FIELD = re.compile(r'"?\banswer":[ \t]*(.*?[^\s,])(?:,?[ \t]*$|\s*\}\s*\Z)', re.I | re.M)
BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
TAGGED = re.compile(r"<answer>([^<]*)</answer>", re.IGNORECASE)
NAMED = re.compile(
    r"(?:\banswer|\brespuesta|答え|答案|उत्तर|đáp án)(?:\*\*)?(?: is\b:?| ?[:=：])(?:\*\*)?",
    re.IGNORECASE,
)
YES_OR_NO = re.compile(r"(yes|no)(?:[.!]|,) (?!.*\b(?:but|if|unless|maybe|or|yes|no)\b)", re.I)
WORKING = re.compile(r"[^=A-Za-z]+=(?:[^=A-Za-z]+=)* ?(?=[^=]+\Z)")
STATED = re.compile(
    r"\b(?:returns|prints|outputs|gives|yields|equals|evaluates to|is|are"
    r"|(?:will|should) (?:return|print|be))\b:?|==|(?<![<>!])=",
    re.IGNORECASE,
)
REASON = re.compile(r",? (?:because|since)\b|[.;] | [—–] ", re.IGNORECASE)
HEDGE = re.compile(
    r"\b(?:not|never|cannot|neither|nor|or|either|than|least|most|about|around|roughly|almost"
    r"|nearly|approximately|between|over|under|above|below|maybe|perhaps|probably|possibly|might"
    r"|may|could|if|unless|whether|when|doubt|unlikely|wrong|incorrect|unsure|unclear|unknown"
    r"|nicht|kein|oder|pas|ou|não|не|или)\b|n['’]t\b|[?？≠]|!=|ない|ません|不是|或",
    re.IGNORECASE,
)
DENIAL = re.compile(r"\b(?:false|untrue|no|nobody|nothing|none)\b (?!,)", re.IGNORECASE)
SENTENCE_WORD = re.compile(r"\b(?:is|are|was|were|has|have|should|must|will|it|i|we|you)\b", re.I)


def read_outside(text: str) -> tuple[str, str | None]:
    """Return the position as readable prose, and the short answer if the text commits to one."""
    text = without_reasoning(text).strip()
    for reply in reversed(json_objects(text)):
        if "answer" in reply:
            answer = short_answer(reply["answer"])
            prose = [v for key, v in reply.items() if key != "answer" and isinstance(v, str)]
            return "\n\n".join(prose).strip() or answer or text, answer
    start = max(0, len(text) - LONGEST_STATEMENT)
    if fields := list(FIELD.finditer(text, start)):
        before = re.sub(r'\A[^{]*\{\s*"\w+"\s*:\s*"', "", text[: fields[-1].start()])
        position = before.rstrip('", \n').replace("\\n", "\n").strip("{ \n")
        return position or text, _broken_field(fields[-1][1])
    return text, _stated(text)


def short_answer(value: Any) -> str | None:
    """A JSON value as a short answer. Null is no answer, and "" is the empty string."""
    if not isinstance(value, str):
        return None if value is None else repr(value)
    trimmed = value.strip(" ")
    padding = len(value) - len(trimmed)
    # Quotes keep the spaces that are part of an answer from being trimmed later.
    if not value or padding > 1 or (padding and not is_value(trimmed)):
        return repr(value)
    return trimmed


def _broken_field(raw: str) -> str | None:
    try:
        return short_answer(json.JSONDecoder(strict=False).decode(raw))
    except (ValueError, RecursionError):
        if len(raw) > 1 and raw[0] == raw[-1] == '"':
            return short_answer(raw[1:-1])
        return raw if is_value(raw) else None


def _stated(text: str) -> str | None:
    """The answer in a text that is one, opens with one, or names one at its end."""
    if is_value(text) and "=" not in text:
        return _trimmed(text)
    ending = text[-LONGEST_STATEMENT:]
    boxed = list(BOXED.finditer(ending))
    if len({box[1] for box in boxed}) == 1 and not _hedged(_sentence(ending[: boxed[-1].start()])):
        return boxed[-1][1].strip() or None
    if len(tagged := {*TAGGED.findall(ending)}) == 1:
        return _in_line(tagged.pop())
    if named := list(NAMED.finditer(ending)):
        before, after = ending[: named[-1].start()], ending[named[-1].end() :]
        return None if _hedged(_sentence(before)) else _in_line(after)
    return None if "\n" in text or len(text) > LONGEST_STATEMENT else _in_sentence(text)


def _in_line(text: str) -> str | None:
    """The answer in what follows a label such as "Answer:"."""
    line = text.strip().partition("\n")[0].strip()
    if not line.startswith("**"):  # the bold began before the label
        line = re.sub(r"\*\*(\.?)\Z", r"\1", line)
    if working := WORKING.match(line):
        line = line[working.end() :]
    return _claimed(line, words=True) or _in_sentence(line)


def _in_sentence(text: str) -> str | None:
    for verb in STATED.finditer(text):
        before = text[: verb.start()]
        if _hedged(before) or REASON.search(before):
            break
        if answer := _claimed(text[verb.end() :], words=False):
            return answer
    if opening := YES_OR_NO.match(text):
        return opening[1]
    return _claimed(text, words=True)


def _claimed(text: str, *, words: bool) -> str | None:
    """The value, or the few words, that the text opens with before any reason is given."""
    line = text.strip().partition("\n")[0]
    for end in (len(line), *(reason.start() for reason in REASON.finditer(line))):
        if is_value(line[:end]):
            return (
                None if re.match(r"\W*(?:or|maybe)\b", line[end:], re.I) else _trimmed(line[:end])
            )
    head = _trimmed(REASON.split(line)[0])
    if not words or not head or HEDGE.search(head) or SENTENCE_WORD.search(head):
        return None
    # Scripts without spaces show a sentence by its punctuation or its length.
    pieces = head.split()
    sentence = re.search(r"[。，、:{]|[\u0e00-\u0eff\u3040-\u9fff]{9}", head) or STATED.search(head)
    return None if sentence or len(pieces) > MOST_WORDS or len(head) > 60 else head


def _sentence(text: str) -> str:
    return re.split(r"[.!?] |\n", text)[-1]


def _hedged(text: str) -> bool:
    outside_code = re.sub(r"\(.*\)|`[^`]*`", "", text)
    return bool(HEDGE.search(outside_code) or DENIAL.search(outside_code))


def _trimmed(text: str) -> str:
    text = re.sub(r"(?<!\.)[.。]\Z", "", text.strip())
    return re.sub(r"\A(`|\*\*)([^`]+)\1\Z", r"\2", text)
