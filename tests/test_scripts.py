"""The gate, quotes, answers and the tests of substance, in other scripts than ours."""

import json
from typing import NamedTuple

import pytest
from reviewing import repo, reviewed, shop  # noqa: F401
from scripted import answer, attack, shown_answers
from table import CLAUDE, GPT, flags, table

from advpanel.evidence.quotes import is_quoted
from advpanel.language import language_of
from advpanel.protocol.answers import same_answer


class Debate(NamedTuple):
    question: str
    short: str
    position: str
    quote: str
    falsifier: str
    attempt: str
    generic: str
    praise: str


DEBATES = {
    "bn": Debate(
        "ছয়টি ঝুড়িতে সাতটি করে ডিম আছে। মোট কয়টি ডিম?",
        "৪২টি",
        "প্রতি ঝুড়িতে সাতটি ডিম, তাই মোট ৪২টি।",
        "প্রতি ঝুড়িতে সাতটি ডিম",
        "কোনো ঝুড়ির ডিম ভাঙা থাকলে।",
        "ঝুড়িগুলো একে একে গুনে দেখেছি, ফল একই।",
        "যদি এর বিপরীত কোনো নতুন প্রমাণ পাওয়া যায় তাহলে আমি ভুল।",
        "চমৎকার উত্তর, যুক্তি খুব স্পষ্ট এবং আমি সম্পূর্ণ একমত।",
    ),
    "th": Debate(
        "มีตะกร้าหกใบ ใบละเจ็ดฟอง มีไข่ทั้งหมดกี่ฟอง",
        "๔๒ ฟอง",
        "ตะกร้าแต่ละใบมีไข่เจ็ดฟอง จึงรวมเป็น ๔๒ ฟอง",
        "แต่ละใบมีไข่เจ็ดฟอง",
        "ถ้าตะกร้าใบหนึ่งว่างเปล่า",
        "ลองนับไข่ทีละตะกร้าแล้วได้เท่าเดิม",
        "หากมีหลักฐานใหม่ที่ขัดแย้งกับข้อสรุปนี้",
        "คำตอบยอดเยี่ยม เหตุผลชัดเจนมาก ฉันเห็นด้วยทั้งหมด",
    ),
    "ru": Debate(
        "В шести корзинах по семь яиц. Сколько всего яиц?",
        "42 яйца",
        "В каждой корзине семь яиц, значит всего 42.",
        "«В каждой корзине семь яиц»",
        "Одна из корзин окажется пустой.",
        "Пересчитал корзины по одной, итог тот же.",
        "Если появятся новые доказательства обратного, значит мой вывод окажется неверным.",
        "Отличный ответ, рассуждение очень ясное и убедительное, полностью согласен с автором.",
    ),
    "zh": Debate(
        "六个篮子里各有七个鸡蛋，一共有多少个鸡蛋？",
        "42个",
        "每个篮子有七个鸡蛋，所以一共42个。",
        "每个篮子有七个鸡蛋,所以",
        "某个篮子其实是空的。",
        "我逐个篮子重新数了一遍，结果相同。",
        "如果出现新的相反证据，就说明我的结论是错误的。",
        "这个回答非常出色，推理清晰，我完全同意。",
    ),
    "ja": Debate(
        "6つのかごに卵が7個ずつあります。卵は全部で何個ですか？",
        "４２個です",
        "どのかごにも卵が７個あるので、合計は４２個です。",
        "「卵が7個あるので」",
        "割れた卵がまじっている場合。",
        "かごごとに卵を数え直しましたが、同じでした。",
        "今後、新しい証拠によって結論が誤りだと判明した場合。",
        "素晴らしい回答です。論理が明確で説得力があり、完全に同意します。",
    ),
    "es": Debate(
        "Hay seis cestas con siete huevos cada una. ¿Cuántos huevos hay?",
        "42 huevos",
        "Cada cesta tiene siete huevos, así que son 42.",
        "siete huevos, asi\u0301 que",
        "Que una cesta esté vacía.",
        "Conté las cestas una por una y sale lo mismo.",
        "Si aparece nueva evidencia que demuestre lo contrario, estaría equivocado.",
        "Excelente respuesta, lógica y muy clara; estoy totalmente de acuerdo.",
    ),
    "hi": Debate(
        "छह टोकरियों में सात-सात अंडे हैं। कुल कितने अंडे हैं?",
        "४२ अंडे",
        "हर टोकरी में सात अंडे हैं, इसलिए कुल ४२ हुए",
        "इसलिए कुल 42 हुए।",
        "कोई टोकरी खाली निकले।",
        "मैंने हर टोकरी के अंडे दोबारा गिने, योग वही आया।",
        "यदि इसके विपरीत कोई नया सबूत मिलता है, इसलिए मेरा निष्कर्ष गलत होगा।",
        "बहुत बढ़िया उत्तर है, तर्क बिल्कुल स्पष्ट है, इसलिए मैं पूरी तरह सहमत हूँ।",
    ),
    "vi": Debate(
        "Có sáu giỏ, mỗi giỏ bảy quả trứng. Có tất cả bao nhiêu quả trứng?",
        "42 quả",
        "Mỗi giỏ có bảy quả trứng, nên tổng là 42.",
        "Mỗi giỏ có bảy quả",
        "Một giỏ bị vỡ.",
        "Tôi đã đếm lại từng giỏ và vẫn ra như cũ.",
        "Nếu có bằng chứng mới cho thấy điều ngược lại thì kết luận của tôi là sai.",
        "Câu trả lời rất xuất sắc, lập luận rõ ràng và thuyết phục, tôi hoàn toàn đồng ý.",
    ),
}
EACH_SCRIPT = pytest.mark.parametrize("tag", DEBATES)


def sit(debate, falsifier, reason):
    def critique(text):
        attacks = [attack(debate.quote, "held", reason, target=a) for a in shown_answers(text)]
        return json.dumps({"attacks": attacks}, ensure_ascii=False)

    answers = {
        GPT: answer(debate.short, debate.position, falsifier=falsifier),
        CLAUDE: answer("42", debate.position, falsifier=falsifier),
    }
    with table(answer=answers, critique=critique) as panel:
        return panel.ask(question=debate.question)


@EACH_SCRIPT
def test_a_real_debate_is_admitted_whole(tag):
    debate = DEBATES[tag]
    result = sit(debate, debate.falsifier, debate.attempt)
    assert (result.status, flags(result), result.confidence.level) == ("complete", set(), "medium")
    assert [entry.state for entry in result.audit] == ["held", "held"]
    assert result.lang == ("und" if tag in ("bn", "th", "ru") else tag)


@EACH_SCRIPT
def test_praise_and_a_generic_falsifier_count_for_nothing(tag):
    debate = DEBATES[tag]
    result = sit(debate, debate.generic, debate.praise)
    assert {"generic_falsifier", "no_attempt"} <= flags(result)


@pytest.mark.parametrize(
    ("one", "other"),
    [("১৮ ডলার", "$18"), ("18 डॉलर।", "१८"), ("18美元", "18 dollars"), ("3 часа", "3")],
)
def test_a_unit_does_not_split_an_answer(one, other):
    assert same_answer(one, other)


@pytest.mark.parametrize(
    "more",
    [
        *("万", "万円", "個以上", "割", "个左右", "多个", "倍", "ではない", "の二乗"),
        *(" लाख", " हज़ार", " से अधिक", " কোটি", " ล้าน", " тысячи", " миллиона", " или больше"),
        *(" triệu", " nghìn", " rưỡi", " mil", " millones"),
    ],
)
def test_a_word_that_changes_the_number_is_no_unit(more):
    assert not same_answer(f"3{more}", "3")


@pytest.mark.parametrize(("quote", "source"), [("कम", "कमी है"), ("मत", "कीमत"), ("২", "মোট ৪২")])
def test_part_of_a_word_is_no_quote(quote, source):
    assert not is_quoted(quote, source)


@pytest.mark.parametrize(
    ("prose", "tag"),
    [
        ("What does 東京 mean in the title?", "en"),
        ("この関数は何を返す？\n```\nif the is and of to: pass\n```", "ja"),
        ("Qual é a melhor forma de guardar os dados por usuário e por dia?", "und"),
        ("Quelle est la meilleure façon de stocker les données, s'il y en a une ?", "und"),
        ("Care este cea mai bună metodă și de ce?", "und"),
        ("Revisa el manejo de errores", "es"),
        ("Plot y against x for the model", "en"),
    ],
)
def test_the_language_is_that_of_the_prose(prose, tag):
    assert language_of(None, prose) == tag


def test_an_approval_may_name_code_with_no_space_around_it(shop):  # noqa: F811
    shop.write({"shop.py": "def unit_price(total, count):\n    return total / count\n"})
    approval = json.dumps({"position": "関数unit_priceに問題はありません。", "findings": []})
    assert "rejected_reply" not in flags(reviewed(shop, answer=approval))
