import base64
import hashlib
import os
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from serving import until
from table import table
from test_report import BIDI, HOSTILE, crowded, crowded_review, finding, reviewed, simple

from advpanel import result as r
from advpanel.report import render, words
from advpanel.report.plain import inert

MARKUP = (
    "\"'></title></style></textarea></code></pre><script>alert(1)</script>"
    '<a href="javascript:alert(1)" onclick=x>a</a><img src="https://example.com/a.png">'
    "[a](javascript:b)![a](https://example.com/b.png){{ 7 * 7 }}\x1b[2J\x9b\u202e\ud800"
)
DIFF = """--- a/shop/cart.py
+++ b/shop/cart.py
@@ -1,2 +1,2 @@
-import far
+import away
 pass
@@ -8,5 +9,5 @@ def average(cart):
 three = 3
 total = sum(cart)
--- count or 1
+count = len(cart)
+return total / count
\\ No newline at end of file
"""


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def everything(kind, t=lambda name: f"x{name}x"):
    """Adds the texts that only the page shows."""
    result = kind(t)
    call = {"seat": "A", "step": t("step"), "seconds": 1}
    transcript = (
        r.Exchange(**call, reply=t("reply"), admitted=True, error=None),
        r.Exchange(**call, reply=None, admitted=False, error=t("refusal")),
    )
    diffs = {t("surefile"): f"@@ -0,0 +12,1 @@\n+{t('line')}\n"}
    review = result.review and result.review.model_copy(update={"diffs": diffs})
    return result.model_copy(update={"transcript": transcript, "review": review})


def assert_inert(page):
    parsed = Parsed(page)
    tags = "html head meta title style body main h1 h2 div section article header footer p b i a"
    tags += " span pre code details summary table thead tbody tr th td"
    names = "lang charset http-equiv content name class id href open scope data-round"
    assert {tag for tag, _ in parsed.tags} <= set(tags.split())
    assert {name for _, attributes in parsed.tags for name in attributes} <= set(names.split())
    assert {link.removeprefix("#") for link in parsed.values("href")} <= set(parsed.values("id"))
    assert len(set(parsed.values("id"))) == len(parsed.values("id"))
    assert [page.count(f"<{tag}") for tag in ("style", "meta")] == [1, 3]
    assert not re.search(f"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff{BIDI}]", page)
    return parsed


BOTH_KINDS = pytest.mark.parametrize("kind", [crowded, crowded_review])


@BOTH_KINDS
def test_markup_in_every_field_is_shown_as_text(kind):
    result = everything(kind, lambda name: f"{MARKUP}x{name}x")
    text = assert_inert(render(result, "html")).text
    names = set(re.findall(r"x[a-z]+x", render(everything(kind), "markdown", full=True)))
    assert len(names) > 30
    names |= {"xreplyx", "xstepx", "xrefusalx", *(["xlinex"] if result.review else [])}
    assert {name for name in names - {"xquestionx"} if inert(MARKUP) + name not in text} == set()


@BOTH_KINDS
@settings(max_examples=8)
@given(text=HOSTILE)
def test_any_text_is_inert(kind, text):
    assert_inert(render(everything(kind, lambda name: text + name), "html"))


def test_the_policy_allows_only_the_pages_own_style():
    page = render(simple(), "html")
    style = re.search("<style>(.*)</style>", page, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert Parsed(page).values("content")[0] == (
        f"default-src 'none'; base-uri 'none'; style-src 'sha256-{digest}'; form-action 'none'"
    )
    assert not re.search(r"url\(|@import", style)


@BOTH_KINDS
def test_every_word_of_its_own_comes_from_the_catalogue(kind, monkeypatch):
    for key, english in words.ENGLISH.items():
        number = str(list(words.ENGLISH).index(key))
        monkeypatch.setitem(words.ENGLISH, key, " ".join([number, *re.findall("{.*?}", english)]))
    text = Parsed(render(everything(kind), "html").replace("<", " <")).text
    data = everything(kind).model_dump_json() + " advpanel dismiss ID"
    unknown = {word for word in re.findall("[A-Za-z]{2,}", text) if word not in data}
    assert unknown <= {"xreplyx", "xstepx", "xrefusalx"}


@pytest.mark.parametrize("status", ["degraded", "single", "incomplete", "failed"])
def test_any_other_status_comes_first_and_is_no_pass(status):
    for make in (simple, reviewed):
        page = render(make(status=status, status_reason="No login."), "html")
        assert Parsed(page.partition("<main>")[2]).text.strip().startswith(status.upper())
        assert "Passed" not in page


def test_the_picture_says_what_fell_and_who_moved_and_why():
    result = crowded()
    fell = result.audit[0].model_copy(update={"state": "accepted", "stance": "concede"})
    page = render(result.model_copy(update={"audit": (fell,), "lang": "fr"}), "html")
    lane = " ".join(Parsed(re.search("<tbody>.*?</tr>", page, re.DOTALL)[0]).text.split())
    order = ["xblindx", "Fell (K1 by B)", "xquotex", "Conceded", "xfinalx", "Why (K1) xresponsex"]
    assert sorted(order, key=lane.index) == order
    assert Parsed(page).values("lang") == ["fr"]
    assert Parsed(page).values("class").count("item side") == 2


def test_a_finding_sits_on_its_lines_and_keeps_a_quote_that_the_diff_lacks():
    def card(**changes):
        result = reviewed(finding("f1", **changes), review={"diffs": {"shop/cart.py": DIFF}})
        return re.search("<article.*</article>", render(result, "html"), re.DOTALL)[0]

    assert re.findall(r'<div class="([\w ]+)"><i>(\d*)</i><code>(.*?)<', card()) == [
        ("kept", "10", "total = sum(cart)"),
        ("removed", "", "-- count or 1"),
        ("added", "11", "count = len(cart)"),
        ("added marked", "12", "return total / count"),
    ]
    for changes in ({}, {"line": 500}, {"line": None}, {"line": 1}, {"file": "other.py"}):
        assert card(**changes).count("return total / count") == 1


def test_show_opens_a_private_copy_in_the_browser(tmp_path):
    with table() as panel:
        result = panel.ask(question="六かける七は？")
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    shown = subprocess.run(
        [sys.executable, "-m", "advpanel", "show", result.id, "--open"],
        env=os.environ | {"BROWSER": str(browser), "TMPDIR": str(tmp_path), "LC_ALL": "C"},
        capture_output=True,
        text=True,
        check=True,
    )
    path = Path(shown.stdout.strip())
    until(opened.exists)
    assert opened.read_text().strip() == path.as_uri()
    assert path.parent.stat().st_mode & 0o077 == 0
    text = assert_inert(path.read_text(encoding="utf-8")).text
    assert "六かける七は？" in text
    assert '"position": "Working it through gives 42."' in text
