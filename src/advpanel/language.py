"""Which language a run is in, and the engine's own sentences in that language.

A sentence stands in the source in English, and is its own key in `locales/TAG.toml`.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

TRANSLATED = ("ja", "zh", "es", "hi", "vi")

_NAMES = {
    "en": ("english",),
    "ja": ("japanese", "日本語", "jp"),
    "zh": ("chinese", "mandarin", "中文", "简体中文", "汉语"),
    "es": ("spanish", "español", "espanol", "castellano"),
    "hi": ("hindi", "हिन्दी", "हिंदी"),
    "vi": ("vietnamese", "tiếng việt"),
}
# Each sign is about one word. Those of "und" keep a neighbour from passing for one of ours.
_SIGNS = {
    "en": r"\b(?:the|is|are|what|does|how|why|which|should|this|and|of|to|if|for|with|that)\b",
    "und": r"[\u0400-\u06ff\u0980-\u0eff\uac00-\ud7af]+|[çäößèœșțșłğı]|ão\b|ões\b|[ळ]|\b(?:et|est"
    r"|les|des|une|il|di|che|per|um|uma|em|com|os|und|der|ist|și|este|je|li)\b|आहे|छ[।?]",
    "ja": r"[\u3040-\u30ff]{1,2}",
    "zh": r"[\u4e00-\u9fff]{1,2}",
    "hi": r"[\u0904-\u0963]+",
    "vi": r"\w*[đơư\u1ea0-\u1ef9]\w*",
    "es": r"[¿¡ñ]|ión\b|\b(?:qué|cuál|cómo|cuánt\w+|el|los|las|del|una|con|por|y|en|es|la|de"
    r"|para|que)\b",
}
# What a text quotes says nothing about the language that it is written in.
_QUOTED = r'(?s:```.*?(?:```|\Z))|"[^"\n]*"|`[^`\n]*`|“[^”\n]*”|「[^」\n]*」'

_language = ContextVar("language", default="en")


def language_of(named: str | None, prose: str) -> str:
    """The tag of the language that --lang names, or else that of the prose. "und" is unknown."""
    if named:
        name = unicodedata.normalize("NFC", named).strip().casefold()
        if tag := next((tag for tag, names in _NAMES.items() if name in names), None):
            return tag
        code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*(\.[\w-]+)?", name)
        return code[1] if code else "und"
    text = re.sub(_QUOTED, " ", unicodedata.normalize("NFC", prose[:2000]).casefold())
    counts = {tag: len(re.findall(sign, text)) for tag, sign in _SIGNS.items()}
    # Japanese is written with Chinese characters too.
    if counts["ja"] * 5 > counts["zh"]:
        counts["ja"] += counts.pop("zh")
    # These words are Spanish only beside one that its neighbours lack.
    if not re.search(r"[¿¡ñ]|ión\b|\b(?:qué|cuál|cómo|el|los|las|y)\b", text) or (
        counts["es"] < 2 and "¿" not in text
    ):
        counts["es"] = 0
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else "und"


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Have `tr` use this language here, and in any task or thread that is started here."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def tr(sentence: str, /, **values: object) -> str:
    """The sentence in the current language, or in English where there is no translation."""
    if (language := _language.get()) in TRANSLATED:
        sentence = catalogue(language).get(sentence, sentence)
    return sentence.format(**values) if values else sentence


def translatable(sentence: str) -> str:
    """Mark a sentence for the catalogue, where it is passed to `tr` later."""
    return sentence


@cache
def catalogue(language: str) -> dict[str, str]:
    file = Path(__file__).with_name("locales") / f"{language}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8"))
