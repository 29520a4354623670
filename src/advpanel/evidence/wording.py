"""Whether a question's words ask for a result as it is, or for something about that result.

These functions read prose in which CALL stands for the expression asked about, and INPUT for
each input that is given in words.
"""

import re
import sys
from typing import Literal

CALL, INPUT = "§", "¤"

# `unclear` wording gives a result only on a seat's word, and `other` wording never does.
Clarity = Literal["plain", "unclear", "other"]


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


RETURNS = _pattern(
    r"return|evaluat|value|(==|->|=>) ?[?_]|返|戻り値|値|值|반환|devuel|devolv|retorn|valor|valeur"
    r"|renvo|retourn|zurück|rückgabe|\bwert|restitu|trả về|लौटा|возвра|верн[её]т|значени"
)
PRINTS = _pattern(
    r"print|stdout|display|表示|打印|imprim|stampa|in ra|प्रिंट|affich|напечата|выведет|выводит"
)
_RESULT = _pattern(
    rf"{RETURNS.pattern}|{PRINTS.pattern}|output|result|\bgive|\bget\b|produce|\bshow|raise|throw"
    r"|contain|hold|equal|happens|compute|出力|输出|結果|结果|출력|salida|saída|sortie|ausg[ae]"
    rf"|gibt .*\baus\b|ergebnis|результат|what(?: is|'s| will) {CALL}"
)
_WHAT = _pattern(r"\bwhat\b|\bwhich (?=value|exception|error)")
_WHAT_ELSEWHERE = _pattern(
    r"\b(qué|que|cuál|qual|quel|quelle|qu'|was|welche[nrs]?|cosa|что|какое|какой|gì)\b"
    r"|何|什么|多少|क्या|무엇|は[?？]|を教え|どうな"
)
_ORDER = _pattern(
    r"^\W*(please )?(what|predict|evaluate|compute|calculate|determine|tell|give|find|show|state"
    r"|complete|work out|run|trace)\b"
)
_FORMAT = _pattern(
    r"^\W*(please |then |and )?(answer|reply|respond|report|give|round|express|convert|tell)\b"
    r"|\b(need|want|mean) (only |just )?(its|the (length|type|size|count))\b"
)
_CONDITION = _pattern(
    r"\b(if|after|before|without|unless|once|were|according|per|ideally|in theory|spec\w*|docs?"
    r"|docstring|documentation|should|correct\w*)\b"
)
_ASIDE = _pattern(
    r",? and (explain )?why(?=\W*$)|^(why( is that)?|any ideas?|(can|could) \w+ help( me)?)\?$"
    r"|\b(in|under|with|on) c?python ?(3[.\dx]*)?(?!\S*\d)|\bpython ?3[.\dx]*"
    r"|\bafter (running |executing )?(this|the( \w+)?|it)( code| program| script| snippet)"
    r"( (runs|has run|finishes|ends|executes|is run|is executed))?|\bafter (this|it) runs"
    r"|\bafter (execution|running (this|it))|\bif (I|you|we) (run|call|execute)\b|\bif anything"
    r"|[:,] `?-?[\d.]+`? or `?-?[\d.]+`?(?=\?)"
)
# Every word of a plain English request for a result is among these.
_PLAIN_WORDS = _pattern(
    r"what|which|s|does|do|did|is|are|be|will|would|the|this|that|these|it|its|a|an|of|to|by|for"
    r"|from|with|on|in|at|as|and|or|when|i|you|we|me|here|there|above|below|following|given|please"
    r"|exact(ly)?|actual(ly)?|really|precisely|final(ly)?|end|up|out|back|afterwards|now|then|just"
    r"|python|code|program|script|snippet|function|method|expression|call(s|ed|ing)?|variable"
    r"|attached|file|written|defined|run(s|ning)?|execut\w+|pass(ed)?|invoked|console|screen"
    r"|standard|stdout|return(s|ed)?|print(s|ed)?|outputs?|results?|values?|evaluat\w+|gives?"
    r"|gets?|produce[sd]?|shows?|shown|display(s|ed)?|raise[sd]?|throws?|exception|error|happens"
    r"|contains?|holds?|equals?|assert|predict|compute|calculate|determine|tell|find|state|work"
)
_SOMETHING_ELSE = _pattern(
    r"\b(how|why|should|supposed|ought|meant|intended|expected|instead|fix\w*|wrong|bugs?|types?"
    r"|length|len|sum|size|digits?|count|complexity|times?|first|second|third|last|largest"
    r"|smallest|whether|lines?|elements?|items?|index|keys?|characters?|plus|minus|than|correct\w*"
    r"|true or false|after|before|during|inside|if|unless|without|each|every|not|never|makes?"
    r"|mod|modulo|binary|hex\w*|round\w*|squared|doubled|divided|reversed|sorted|mean|message"
    r"|iterations?|letter|yes|field|attribute|depth|inputs?|arguments?"
    r"|tipo|por qu[eé]|cuánt\w+|quant[oa]s|deber[ií]a|deveria|longitud|si|pourquoi|combien|devrait"
    r"|longueur|warum|wie|sollte|typ|länge|wenn|почему|сколько|долж\w+|тип\w*|длин\w+|если)\b"
    r"|なぜ|何回|何個|何行|何番|べき|はず|型|長さ|計算量|正し|最初|最後|[0-9二]回|変え|変更"
    r"|为什么|多少[次个行]|应该|类型|长度|复杂度|是否|如果|第[一二三]|吗"
)
_YES_OR_NO = _pattern(r"^\W*(does|do|is|are|will|would|can|could|did|has)\b(?! (you|someone) )")
_LANGUAGES = (
    r"(javascript|js|typescript|ts|node\.?js|ruby|java|rust|go|golang|php|perl|lua|julia|haskell"
    r"|swift|kotlin|scala|r|c|cpp|c\+\+|c#)(?![\w+#])"
)
_ELSEWHERE = _pattern(
    rf"\b(in|en|under|as|is|this) {_LANGUAGES}(?! ahead| through)|\b(pypy|micropython|jython|py2)\b"
    rf"|python ?(2|3\.(?!{sys.version_info.minor}\b)\d)|\s-OO?\b"
)
# Wherever these stand, the code as given is not the whole story.
_OTHER_CIRCUMSTANCES = _pattern(
    r"\b(suppose|supposing|assum\w+|imagine|pretend|what if|twice|already (been )?called"
    r"|(second|third|next) (call|time|run))\b"
    r"|\b(call|ran|run)\w* (it|this|\w+) (again|once|\w+ times)"
    r"|\bif (I|we|you) (?!run|call|execute|remember)"
    r"|\b(chang|replac|swap|switch)\w* .{0,60}\b(to|with)\b"
    r"|(^|[.:] )(now |then )?(remove|delete|drop|add|set|fix|make|ignore)\b|\bset to\b"
    r"|^\W?[b2][).] .*\n\W?[c3][).] |(^|\s)\(?a\) .*\s\(?b\) |^a[.:] .*\nb[.:] "
    r"|\b\w+ ?= ?[-\d'\"\[{]"
)
_CHANGED = _pattern(r"\b(chang|replac|remov|delet|fix|edit|swap|patch|refactor|rewr)\w*")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n\s*\n|(?<=[:\]>)])\n|\n(?=[^a-z§`])")


def sentences(prose: str) -> list[str]:
    return [" ".join(part.split()) for part in _SENTENCE_END.split(prose) if part.strip()]


def asking(prose: str) -> list[str]:
    """The sentences that ask: the questions or, with none, the orders or the last sentence."""
    every = sentences(prose)
    questions = [each for each in every if re.search(r"[?？]|== ?_", each)]
    orders = [each for each in every if _ORDER.match(each) or _WHAT.search(each)]
    return questions or orders or every[-1:]


def is_about_another_runtime(prose: str) -> bool:
    return _ELSEWHERE.search(prose) is not None


def clarity(prose: str, names: set[str]) -> Clarity:
    """Judge the sentences that ask. `names` are the user's, other than the one asked about."""
    asks = [ask for each in asking(prose) if (ask := _ASIDE.sub("", each).strip())]
    formats = [each for each in sentences(prose) if _FORMAT.search(each)]
    if (
        not asks
        or _OTHER_CIRCUMSTANCES.search(prose)
        or _states_a_value(prose, names)
        or any(_SOMETHING_ELSE.search(re.sub(r"\b(one|single) line", "", each)) for each in formats)
        or (_CHANGED.search(prose) and re.search(r"\b(would|then|afterwards)\b", " ".join(asks)))
    ):
        return "other"
    found = {_clarity_of(ask, names) for ask in asks}
    return "other" if "other" in found else "unclear" if "unclear" in found else "plain"


def _states_a_value(prose: str, names: set[str]) -> bool:
    return bool(names & set(re.findall(r"\b(\w+)`? (?:is|was|equals|of|at) (?:now )?\d", prose)))


def _clarity_of(sentence: str, names: set[str]) -> Clarity:
    sentence = re.sub(rf"\b(input|argument)s?(?= `?{INPUT})", "", sentence)
    what = _WHAT.search(sentence)
    lead_in = sentence[: what.start()] if what else ""
    request = sentence[len(lead_in) :].replace("`", "")
    words = re.findall(r"[^\W_]+", request)
    unknown = {word for word in words if not _PLAIN_WORDS.fullmatch(word)}
    if (
        _SOMETHING_ELSE.search(request)
        or _YES_OR_NO.match(sentence)
        or _CONDITION.search(lead_in)
        or re.search(rf"\d|[+*/%<]|{CALL}[.\[]\w|(return|print)s? {INPUT}", request)
        or names & (unknown | set(re.findall(r"(?:`|value of )(\w+)", sentence, re.ASCII)))
        or names & set(re.findall(r"\w+", " ".join(unknown), re.ASCII)) - {"a", "y", "o", "e"}
    ):
        return "other"
    if what or _ORDER.match(sentence) or not unknown:
        if not _RESULT.search(request):
            return "other"
        return "unclear" if unknown else "plain"
    return "plain" if _RESULT.search(request) and _WHAT_ELSEWHERE.search(request) else "unclear"
