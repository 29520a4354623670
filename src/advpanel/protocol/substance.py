"""Telling a remark about this very subject from one that would fit any subject.

The test is what the words share with the subject, so it works in any language. The vocabulary
below only stops stock phrases from passing that test by accident.
"""

import re
import unicodedata

_IDEOGRAPHS = r"\u30a0-\u30ff\u3400-\u9fff"
_THAI = r"\u0e00-\u0eff"
_WORD = re.compile(
    rf"[^\s\u0000-\u002f:-@\[-`{{-¿।\u2000-\u309f{_IDEOGRAPHS}{_THAI}\uff00-\uff20]+"
)
# Scripts without spaces are read in overlapping pieces, of about a word's length.
_RUNS = ((re.compile(rf"[{_IDEOGRAPHS}]+"), 2), (re.compile(rf"[{_THAI}]+"), 4))
_VIETNAMESE = re.compile(r"[ăđơư\u1ea0-\u1ef9]")
# A remark with this many words of its own is about something, whatever it shares.
_MANY_WORDS = 8
_STOCK = re.compile(
    r"\b(eviden|contrar|contradi|otherwis|wrong|incorrect|correct|false|true|disprov|prove|proof"
    r"|refut|counter|informat|emerg|appear|claim|answer|conclus|reason|argument|analys|agree"
    r"|great|good|excellent|clear|convinc|solid|sound|thorough|well|would|could|should|there"
    r"|their|that|this|these|those|with|from|were|have|been|what|when|which|found|show|turn"
    r"|some|anything|data|prueba|respuesta|preuve|beweis|gegenteil"
    r"|aparec|demuestr|demostr|equivoc|acuerdo|excelen|totalmente|razona|nuev[oa]"
    r"|para\b|como\b|est[aeo]s?\b"
    r"|доказ|обратн|опроверг|противореч|появ|окаж|нов[ыа]|вывод|ответ|неверн|ошиб|отличн|соглас"
    r"|рассужд|убедит|полност|если|значит|очень|котор|будет|этот|данны)\w*"
    r"|反証|反対|証拠|情報|同意|回答|結論|判明|場合|論理|明確|説得力|完全|素晴|間違|主張"
    r"|证据|相反|反证|信息|如果|出现|说明|证明|结论|错误|答案|正确|推理|清晰|非常|出色|这个|所以|[的了是我就]"
    r"|หลักฐาน|ขัดแย้ง|ข้อสรุป|ข้อมูล|คำตอบ|เหตุผล|ยอดเยี่ยม|ชัดเจน|เห็นด้วย|ถูกต้อง|ทั้งหมด|ใหม่|หาก|ถ้า|ที่"
    r"|(?<![\u0900-\u09ff])(?:सबूत|प्रमाण|विपरीत|साक्ष्य|जानकारी|निष्कर्ष|उत्तर|तर्क|सहमत|स्पष्ट|बढ़िया|बहुत"
    r"|बिल्कुल|इस[कलम]|उसक|क्योंकि|लेकिन|नहीं|हो[गत]|मिलत|मेर|पूर[ीा]"
    r"|প্রমাণ|বিপরীত|তথ্য|নতুন|উত্তর|যুক্তি|একমত|স্পষ্ট|চমৎকার|সম্পূর্ণ|তাহলে|কোনো|পাওয়া|যায়)[\u0900-\u09ff]*"
    r"|\b(?:bằng chứng|ngược lại|thông tin|kết luận|lập luận|câu trả lời|đồng ý|hoàn toàn|xuất sắc"
    r"|thuyết phục|rõ ràng|cho thấy|điều|nếu|mới|của|rất|một|mỗi|được|không|những|với|thể|rằng)\b",
    re.IGNORECASE,
)
# A number, a piece of code, or something that one can go and do.
_CONCRETE = re.compile(
    r"\d|\w\(|`|\w_\w|\b(run|ran|print|return|rais|measur|benchmark|test|count(?!er)|recomput|comput"
    r"|trac|execut|output|log(?!i)|tried|check|verif|look|search|substitut|deriv|compar(?!t))\w*"
    r"|実行|出力|計測|計算|検算|確認|試|运行|输出|计算|验证|尝试|ejecut|calcul|comprob"
    r"|数え|重新数|核对|\b(re)?cont(é|ar\b|ando)|\bprobé|(пере|по|под)счит|провер|запус[тк]|вычисл|измер|подстав"
    r"|गिन|गणना|जा[ँं]च|चलाय|चलाने|গুনে|গণনা|যাচাই|হিসাব|চালিয়ে|ลองนับ|คำนวณ|ตรวจสอบ|ทดสอบ"
    r"|\b(đếm|chạy|tính lại|kiểm tra|thử)\b",
    re.IGNORECASE,
)


def terms(text: str) -> set[str]:
    """The words that carry a text's subject, cut short so that inflections match."""
    text = _own_words(text)
    return _spaced_terms(text) | {
        run[at : at + size]
        for script, size in _RUNS
        for run in script.findall(text)
        for at in range(max(1, len(run) - size + 1))
    }


def is_specific(remark: str, subject: str) -> bool:
    if _CONCRETE.search(unicodedata.normalize("NFC", remark)) or terms(remark) & terms(subject):
        return True
    text = _own_words(remark)
    unspaced = sum(len(run) / size for script, size in _RUNS for run in script.findall(text))
    return len(_spaced_terms(text)) + unspaced >= _MANY_WORDS


def likeness(one: str, other: str) -> float:
    """How much of the shorter text's subject the two share, from 0 to 1."""
    a, b = terms(one), terms(other)
    return len(a & b) / min(len(a), len(b)) if a and b else float(one == other)


def rests_on(statement: str, source: str) -> bool:
    """Whether a statement brings no number, and few words, that the source does not have."""
    own = terms(statement)
    new = own - terms(source)
    return not any(map(str.isdigit, new)) and len(new) <= len(own) / 2


def _own_words(text: str) -> str:
    text = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), unicodedata.normalize("NFC", text))
    return _STOCK.sub(" ", text.casefold())


def _spaced_terms(text: str) -> set[str]:
    """Short words are grammar, except in Vietnamese, where every word is one syllable."""
    return {
        word[:5]
        for word in _WORD.findall(text)
        if len(word) > 3 or word.isdigit() or (len(word) == 3 and _VIETNAMESE.search(word))
    }
