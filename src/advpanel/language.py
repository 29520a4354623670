"""Which language a run is in."""

import re
import unicodedata

_NAMES = {
    "en": ("english",),
    "ja": ("japanese", "日本語", "jp"),
    "zh": ("chinese", "mandarin", "中文", "简体中文", "汉语"),
    "es": ("spanish", "español", "espanol", "castellano"),
    "hi": ("hindi", "हिन्दी", "हिंदी"),
    "vi": ("vietnamese", "tiếng việt"),
}
# In the order to try them: Japanese is written with Chinese characters too.
_SIGNS = {
    "ja": r"[\u3040-\u30ff]",
    "zh": r"[\u4e00-\u9fff]",
    "hi": r"[\u0904-\u0939]",
    "vi": r"[ăđơư\u1ea0-\u1ef9]",
    "es": r"[¿¡]|\b(?:qué|cuál|cómo|cuánt\w+|el|los|las|del|una|con|por|y)\b",
    "en": r"\b(?:the|is|are|what|does|how|why|which|should|this|and|of|to)\b",
}


def language_of(named: str | None, prose: str) -> str:
    """The tag of the language that --lang names, or else that of the prose. "und" is unknown."""
    if named:
        name = unicodedata.normalize("NFC", named).strip().casefold()
        if tag := next((tag for tag, names in _NAMES.items() if name in names), None):
            return tag
        code = re.fullmatch(r"([a-z]{2,3})([-_]\w+)*(\.[\w-]+)?", name)
        return code[1] if code else "und"
    # What a question quotes says nothing about the language that it is asked in.
    text = re.sub(
        r'"[^"\n]*"|`[^`\n]*`', " ", unicodedata.normalize("NFC", prose[:2000]).casefold()
    )
    counts = {tag: len(re.findall(sign, text)) for tag, sign in _SIGNS.items()}
    counts["ja"] += counts["zh"] if counts["ja"] else 0
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > (best == "es" and "¿" not in text) else "und"
