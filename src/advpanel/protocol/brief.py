"""Round 0: everything that a seat is told before it answers. It holds nobody's opinion."""

import hashlib
import json
import secrets
from functools import cache

from advpanel.errors import UsageError
from advpanel.language import language_of, speaking
from advpanel.material.files import MOST_BYTES, read_files
from advpanel.material.secrets import mask
from advpanel.options import Options
from advpanel.record import Record
from advpanel.result import Skipped


class Brief(Record):
    question: str
    context: str
    files: dict[str, str]
    lang: str | None
    # Fences off text that is not ours. Chosen after the material is read, which so cannot hold it.
    boundary: str
    unsent: tuple[str, ...] = ()  # files too large to send, which seats read and search
    left_out: tuple[Skipped, ...] = ()

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts)) - sum(len(self.files[name]) for name in self.unsent)

    @property
    def texts(self) -> list[str]:
        return [self.question, self.context, *self.files.values()]


def write_brief(question: str, options: Options) -> Brief:
    if not question.strip():
        raise UsageError("The question is empty.")
    with speaking(language_of(options.lang, question)):
        attached = read_files(options.files)
    files = attached.files
    if sum(map(len, [question, options.context, *files.values()])) > MOST_BYTES:
        raise UsageError(f"The question and material pass the limit of {MOST_BYTES // 2**20} MB.")
    files = {name: mask(text) for name, text in files.items()}
    return Brief(
        question=mask(question).strip("\n"),
        context=mask(options.context),
        files=files,
        lang=options.lang,
        left_out=attached.skipped,
        boundary=_boundary(files),
    )


def _boundary(files: dict[str, str]) -> str:
    """One process gives the same files the same boundary, so providers cache them across runs."""
    if not files:
        return secrets.token_hex(6)
    return hashlib.blake2b(json.dumps(files).encode(), key=_secret(), digest_size=6).hexdigest()


@cache
def _secret() -> bytes:
    return secrets.token_bytes()
