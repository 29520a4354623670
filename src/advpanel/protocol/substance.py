"""Telling a remark about this very subject from one that would fit any subject.

The test is what the words share with the subject, so it works in any language. The vocabulary
below only stops stock phrases from passing that test by accident.
"""

import re

_UNSPACED = r"\u0e00-\u0eff\u30a0-\u30ff\u3400-\u9fff"
_STOCK = re.compile(
    r"\b(eviden|contrar|contradi|otherwis|wrong|incorrect|correct|false|true|disprov|prove|proof"
    r"|refut|counter|informat|emerg|appear|claim|answer|conclus|reason|argument|analys|agree"
    r"|great|good|excellent|clear|convinc|solid|sound|thorough|well|would|could|should|there"
    r"|their|that|this|these|those|with|from|were|have|been|what|when|which|found|show|turn"
    r"|some|anything|data|prueba|respuesta|preuve|beweis|gegenteil)\w*"
    r"|反証|反対|証拠|情報|同意|回答|证据|相反|反证|信息|bằng chứng|ngược lại|सबूत|प्रमाण|विपरीत",
    re.IGNORECASE,
)
# A number, a piece of code, or something that one can go and do.
_CONCRETE = re.compile(
    r"\d|\w\(|`|\w_\w|\b(run|ran|print|return|rais|measur|benchmark|test|count|recomput|comput"
    r"|trac|execut|output|log|tried|check|verif|look|search|substitut|deriv|compar)\w*"
    r"|実行|出力|計測|計算|検算|確認|試|运行|输出|计算|验证|尝试|ejecut|calcul|comprob",
    re.IGNORECASE,
)


def terms(text: str) -> set[str]:
    """The words that carry a text's subject, cut short so that inflections match."""
    text = _STOCK.sub(" ", text.casefold())
    runs = re.findall(rf"[{_UNSPACED}]+", text)
    words = re.findall(
        rf"[^\s\u0000-\u002f:-@\[-`{{-¿\u2000-\u309f{_UNSPACED}\uff00-\uff20]+", text
    )
    return {run[at : at + 2] for run in runs for at in range(max(1, len(run) - 1))} | {
        word[:5] for word in words if len(word) > 3 or word.isdigit()
    }


def is_specific(remark: str, subject: str) -> bool:
    own = terms(remark)
    return bool(_CONCRETE.search(remark) or own & terms(subject) or len(own) >= 8)


def likeness(one: str, other: str) -> float:
    """How much of the shorter text's subject the two share, from 0 to 1."""
    a, b = terms(one), terms(other)
    return len(a & b) / min(len(a), len(b)) if a and b else float(one == other)


def rests_on(statement: str, source: str) -> bool:
    """Whether a statement brings no number, and few words, that the source does not have."""
    own = terms(statement)
    new = own - terms(source)
    return not any(map(str.isdigit, new)) and len(new) <= len(own) / 2
