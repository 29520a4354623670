"""Headings and the engine's own sentences follow the run's language."""

import asyncio
import json
import re
import subprocess
import sys
from string import Formatter

import pytest
from reviewing import FAILS, INTENT, finding, repo, reviewed, run, shop  # noqa: F401
from rich.cells import cell_len
from scripted import answer, attack_ids, critique, on_findings, python
from sentences import sentences
from table import CLAUDE, GPT, engine, table

from advpanel.language import TRANSLATED, catalogue
from advpanel.report import render

# ruff: noqa: F811

CODE = "\n\ndef f(xs):\n    return xs[1::2]"
SPEECH = {
    "ja": ("f([1, 2, 3]) は何を返しますか？", "添字を順に数えると、この値になります。"),
    "hi": ("f([1, 2, 3]) क्या लौटाता है?", "सूची के तत्व क्रम से गिनने पर यही मान मिलता है।"),
}


def dispute(tag, *, check=None, wrong="[1, 3]", **options):
    question, words = SPEECH[tag]

    def defend(text):
        responses = [{"attack": k, "stance": "defend", "reason": words} for k in attack_ids(text)]
        return json.dumps({"position": words, "responses": responses})

    outcome = "held" if wrong == "[2]" else "refuted"
    with table(
        answer={
            GPT: answer("[2]", words, falsifier=words, check=check),
            CLAUDE: ["……", answer(wrong, words, falsifier=words)][wrong == "[2]" :],
        },
        critique=lambda text: critique(text, outcome, reason=words),
        final=defend,
    ) as panel:
        return panel.ask(question=question + CODE, **options)


def placeholders(sentence):
    return {name for _, name, _, _ in Formatter().parse(sentence) if name}


@pytest.mark.parametrize("tag", TRANSLATED)
def test_a_catalogue_has_every_sentence_and_no_other(tag):
    assert set(catalogue(tag)) == set(sentences())
    for english, translated in catalogue(tag).items():
        assert placeholders(translated) == placeholders(english), english
        assert set(re.findall(r"`.+?`|--[\w-]+", english)) <= set(
            re.findall(r"`.+?`|--[a-z-]+", translated)
        )
        translated.format(**dict.fromkeys(placeholders(english), 1))


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize("check", [None, python("print(f([1, 2, 3]))", "[2]")])
def test_a_japanese_dispute_has_no_english_of_ours(format, check):
    result = dispute("ja", check=check)
    assert result.conflicts and result.flags
    page = render(result, format, full=True, width=200) + render(result, format, width=200)
    names = [CODE, "print", result.id, "advpanel show full JSON position Python python text nbsp"]
    names += [f"{seat.requested} {seat.family}" for seat in result.panel.seats]
    names += [each.runtime or "" for each in result.checks]
    assert {
        word for word in re.findall("[A-Za-z]{3,}", page) if word not in " ".join(names)
    } == set()


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_spanish_review_has_no_english_of_ours(shop, format):
    shop.write({"uv.lock": "x\n"})
    said = {"problem": "Se salta el primer precio.", "fix": "Sumar todos."}
    result = reviewed(
        shop,
        finding(**said, check=FAILS, basis=INTENT),
        finding(**said, quote="inexistente()"),
        critique=lambda text: on_findings(text, reason="Conté los precios de nuevo."),
        target={"focus": "¿Están bien los totales?"},
    )
    assert (result.lang, result.exit_code) == ("es", 1)
    page = render(result, format, width=400)
    for each in result.findings:
        for line in each.reproduction.command.splitlines() if each.reproduction else ():
            page = page.replace(f"\n{line}\n", "\n")
    assert "Bloqueado" in page and "un archivo de bloqueo" in page
    ours = {word for s in sentences() for word in re.findall(r"\b[a-z]{3,}\b", s.lower())}
    spanish = " ".join(catalogue("es").values()).lower()
    quoted = f"{INTENT} {FAILS} {result.findings[0].reproduction} dismiss show full text uv.lock "
    quoted += " ".join(each.quote for each in result.findings) + " summary"
    allowed = set(re.findall(r"\w+", re.sub(r"{.*?}", "", spanish) + quoted.lower()))
    assert set(re.findall(r"\w+", page.lower())) & ours <= allowed


def test_a_review_takes_its_language_from_lang_then_focus_then_a_plan(shop):
    shop.write({"plan.md": "来月までに、すべての注文を新しい台帳へ移します。\n"})
    with table() as panel:
        assert run(shop, panel).lang == "en"
        assert run(shop, panel, paths=["plan.md"]).lang == "ja"
        assert run(shop, panel, paths=["plan.md"], focus="¿Qué falta?").lang == "es"
        assert run(shop, panel, focus="¿Qué falta?", options={"lang": "hindi"}).lang == "hi"


def test_runs_at_once_each_keep_their_language():
    async def all_of(opened):
        asks = (opened.ask("6 * 7?", panel.options(lang=tag)) for tag in ("vi", "zh", "fr", "en"))
        return await asyncio.gather(*asks)

    with table() as panel:
        results = engine(all_of)
    starts = [result.confidence.basis.split()[0][:2] for result in results]
    assert starts == ["Mô", "两个", "Mo", "Mo"]
    assert render(results[2], "text").startswith("Answer: 42")
    assert json.loads(render(results[1], "json"))["confidence"]["level"] == "medium"


def test_a_stop_is_told_in_the_language_of_the_run():
    result = dispute("ja", deadline=1e-9)
    assert result.status_reason == "--deadline 1e-09 に達しました。"


def test_english_reads_no_catalogue():
    code = "import advpanel.language as l; l.tr('Answer'); print(l.catalogue.cache_info().misses)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0\n"


@pytest.mark.parametrize("tag", SPEECH)
@pytest.mark.parametrize("wrong", ["[2]", "[1, 3]"])
def test_the_default_report_fits_a_narrow_screen(tag, wrong):
    page = render(dispute(tag, wrong=wrong), "text", width=60)
    assert page.count("\n") <= (24 if wrong == "[2]" else 40)
    assert max(map(cell_len, page.splitlines())) <= 60
    assert "\x1b" not in page


def test_a_removed_line_is_not_placed_in_the_new_file(shop):
    result = reviewed(shop, finding(quote="return sum(prices)\n\n\ndef mean"))
    assert result.findings[0].removed
    for format in ("text", "markdown"):
        assert "shop.py, removed from line 3 of the base" in render(result, format)
    [alert] = json.loads(render(result, "sarif"))["runs"][0]["results"]
    assert "region" not in alert["locations"][0]["physicalLocation"]
    assert "line 3 of the base" in alert["message"]["text"]
