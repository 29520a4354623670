import os
import threading

import pytest
from scripted import answer, critique, python
from serving import serving
from table import table
from test_html import MARKUP, everything
from test_report import crowded, crowded_review

from advpanel.report import render

pytestmark = pytest.mark.browser

OFFLINE = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = os.environ["ADVPANEL_TEST_CHROMIUM"]
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def open_page(browser):
    """Fails the test if a page logs an error, as it does when its policy blocks something."""
    errors = []

    def open_page(**options):
        page = browser.new_page(**options)
        page.set_default_timeout(60_000)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", errors.append)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert errors == []


def held(go, reply):
    return lambda text: go.wait(120) and reply(text)


def ask(page, served):
    page.goto(served.address)
    page.get_by_label("Question").fill("What is 6 times 7?")
    page.get_by_role("button", name="Ask").click()


def test_the_rounds_arrive_through_a_reload_and_a_check_opens(open_page):
    answers, attacks, page, referers = threading.Event(), threading.Event(), open_page(), set()
    page.on("request", lambda request: referers.add(request.headers.get("referer")))
    checked = answer(check=python("print(sum(7 for _ in range(6)))", "42"))
    rounds = {"answer": held(answers, lambda _: checked), "critique": held(attacks, critique)}
    with table(**rounds) as panel, serving(panel) as served:
        ask(page, served)
        page.locator("[data-round='Blind answer'] .working").nth(1).wait_for()
        answers.set()
        page.locator("[data-round='Attacks'] .working").nth(1).wait_for()
        page.reload()
        assert page.locator(".done .text").all_inner_texts() == ["42", "42"]
        attacks.set()
        assert page.locator(".headline").first.inner_text() == "42"
        assert len(panel.requests("answer")) == 2

        code = page.locator(".check pre", has_text="range(6)").last
        assert not code.is_visible()
        page.locator(".check summary").last.press("Enter")
        assert code.is_visible()
        assert referers - {None, ""} == {f"{served.origin}/"}


@pytest.mark.parametrize("script", [True, False])
def test_a_run_can_be_cancelled(open_page, script):
    go, page = threading.Event(), open_page(java_script_enabled=script)
    with table(critique=held(go, critique)) as panel, serving(panel) as served:
        ask(page, served)
        page.locator("[data-round='Attacks'] .working").nth(1).wait_for()
        page.get_by_role("button", name="Cancel").click()
        assert "INCOMPLETE" in page.locator("main > .alert").inner_text()
        assert "So far, not a verdict" in page.locator(".verdict").inner_text()
        go.set()


@pytest.mark.parametrize("kind", [crowded, crowded_review])
def test_a_saved_report_fits_a_phone_loads_nothing_and_prints_whole(open_page, kind, tmp_path):
    path, loads = tmp_path / "report.html", []
    result = everything(kind, lambda name: MARKUP + "w" * 90 + name)
    path.write_text(render(result, "html"), encoding="utf-8")
    page = open_page(viewport={"width": 360, "height": 700}, offline=True)
    page.on("request", lambda request: loads.append(request.url))
    page.goto(path.as_uri())
    attack = page.locator("#K1")
    assert not attack.is_visible()
    page.emulate_media(media="print")
    assert attack.evaluate("element => element.checkVisibility()")
    page.emulate_media(media="screen")
    page.locator(".picture a[href='#K1']").click()
    assert attack.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert {url.partition("#")[0] for url in loads} == {path.as_uri()}
