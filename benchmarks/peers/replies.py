"""Scripted replies of one size, in the form that each tool asks for."""

import json
import random

import scripted

REPLY_BYTES = 1500
MODELS = ("gpt-4o", "claude-sonnet-4", "gemini-2.5-pro")
_WORDS = [
    "queue",
    "worker",
    "retry",
    "latency",
    "index",
    "shard",
    "replica",
    "commit",
    "timeout",
    "buffer",
    "lease",
    "batch",
    "cursor",
    "stalls",
    "drains",
    "holds",
    "misses",
    "doubles",
    "blocks",
    "frees",
    "skips",
    "under",
    "after",
    "before",
    "without",
    "the",
    "a",
    "each",
]


def prose(size: int, seed: object) -> str:
    draw, text = random.Random(str(seed)), ""
    while len(text) < size:
        text += " ".join(draw.choices(_WORDS, k=draw.randint(6, 14))).capitalize() + ". "
    return text[:size].strip()


def _filled(build, seed: object, pieces: int) -> str:
    """Put the reply's whole size into fields that later prompts show, not into waste."""
    size = (REPLY_BYTES - len(json.dumps(build([""] * pieces)))) // pieces
    return json.dumps(build([prose(size, (seed, piece)) for piece in range(pieces)]))


def for_advpanel(request, disputed: bool) -> str:
    """In a dispute all three answers differ, and every attack is defended."""
    text, round = request.last, scripted.round_of(request.last)
    short = str(40 + MODELS.index(request.model)) if disputed else "42"
    seed = request.model, round
    if round == "answer":
        return _filled(lambda words: _answer(short, words), seed, 7)
    if round == "critique":
        return _filled(lambda words: _critique(text, short, disputed, words), seed, 2)
    if round == "final":
        return _filled(lambda words: _final(text, short, words), seed, 3)
    return _filled(_synthesis, seed, 2)


def _answer(short, words):
    claims = [
        {"text": text, "kind": "fact", "confidence": 0.8, "falsifier": falsifier}
        for text, falsifier in zip(words[1:4], words[4:], strict=True)
    ]
    return {"position": words[0], "answer": short, "claims": claims}


def _critique(text, short, disputed, words):
    attacks = [
        scripted.attack(shown.splitlines()[1][:80], "refuted" if disputed else "held", reason)
        | {"target": label}
        for (label, shown), reason in zip(scripted.shown_answers(text).items(), words, strict=True)
    ]
    reply = {"attacks": attacks, "same_conclusion": [] if disputed else ["A", "B", "C"]}
    quick = '"uncertainties"' in text
    return reply | ({"position": f"It is {short}.", "answer": short} if quick else {})


def _final(text, short, words):
    responses = [
        {"attack": attack, "stance": "defend", "reason": reason}
        for attack, reason in zip(scripted.attack_ids(text), words[1:], strict=True)
    ]
    return {"responses": responses, "position": words[0], "answer": short, "confidence": 0.7}


def _synthesis(words):
    ruling = {"id": "X1", "decision": "unresolved", "reason": words[1]}
    return {"conclusion": [{"text": words[0], "ids": ["A"]}], "rulings": [ruling]}


def for_conclave(request, disputed: bool) -> str:
    seed = request.model, request.text
    if "verdict_applies" not in request.text + json.dumps(request.body.get("response_format")):
        return prose(REPLY_BYTES, seed)
    labels = {model: model if disputed else "all" for model in MODELS}

    def verdict(words):
        return {
            "verdict_applies": True,
            "verdict_type": "decision",
            "headline": "It is 42.",
            "recommendation": words[0],
            "positions": [{"label": label, "summary": "-"} for label in {*labels.values()}],
            "provider_votes": [{"provider": m, "position_label": v} for m, v in labels.items()],
        }

    return _filled(verdict, seed, 1)


def for_council(request, disputed: bool) -> str:
    seed = request.model, request.text
    if '"ranking"' not in request.text:
        return prose(REPLY_BYTES, seed)
    labels = [f"Response {letter}" for letter in "ABC"]
    turn = MODELS.index(request.model.split("/")[-1]) if disputed else 0
    ranking = labels[turn:] + labels[:turn]
    scores = json.dumps({"ranking": ranking, "scores": dict(zip(ranking, (9, 7, 5), strict=True))})
    return f"{prose(REPLY_BYTES - len(scores) - 14, seed)}\n\n```json\n{scores}\n```"
