import json
import os
import pty
import re
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from advpanel import result as r
from advpanel.cli.progress import Progress
from advpanel.events import Checked, Downloading, Notice, Seated, Turn
from advpanel.report import render, render_runs
from advpanel.report.plain import inert
from advpanel.seats.base import Usage

USAGE = Usage(calls=2, input_tokens=1800, output_tokens=240)
COLOR = re.compile(r"\x1b\[[\d;]+m")
BIDI = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def seat(label, **changes):
    fields = {"role": "panelist", "requested": "openai:gpt-5", "served": "gpt-5", "family": "gpt"}
    fields |= {"method": None, "state": "ok", "error": None, "usage": USAGE}
    return r.Seat(label=label, **fields | changes)


def check(id, **changes):
    fields = {"author": "A", "language": "python", "code": "print(f(3))", "expect": "42"}
    fields |= {"output": "42\n", "evidence": "direct", "why": "It ran the question's own code."}
    return r.Check(id=id, **fields | {"as_predicted": True, "answer": "42"} | changes)


def simple(**changes):
    fields = {
        "id": "7f3a9c21",
        "created": "2026-03-01T10:00:00+00:00",
        "status": "complete",
        "status_reason": None,
        "question": "What does f(3) return?",
        "answer": "42",
        "conclusion": "42",
        "confidence": r.Confidence(
            level="high", basis="A direct check gave it.", would_change=("Another output.",)
        ),
        "panel": r.Panel(
            tier=1, seats=(seat("A"), seat("B", requested="claude", served=None, family="claude"))
        ),
        "checks": (check("C1"), check("C2", author="B")),
        "usage": USAGE + USAGE,
        "seconds": 12.3,
    }
    return r.Result(**fields | changes)


def crowded(t=lambda name: f"x{name}x"):
    """A result with every section, whose free text comes from `t`."""
    seats = (
        seat("A", served=t("served"), family=t("family"), method=t("method"), replaces="C"),
        seat("C", requested=t("requested"), served=None, state="replaced", error=t("error")),
        seat("F", role="facilitator", notes=(t("note"),)),
    )
    claim = r.Claim(
        text=t("claim"), kind="fact", confidence=0.87, falsifier=t("falsifier"),
        state="untested", evidence="argument",
    )  # fmt: skip
    position = r.Position(
        seat="A", blind_answer=t("blind"), blind_position=t("thought"), answer=t("final"),
        position=t("rethought"), change="conceded", claims=(claim,), uncertainties=(t("doubt"),),
    )  # fmt: skip
    sides = (
        r.Side(seats=("A",), claim=t("won"), evidence="direct", state="reproduced", checks=("C1",)),
        r.Side(seats=("B",), claim=t("lost"), evidence="direct", state="refuted"),
    )
    conflict = r.Conflict(
        id="X1", sides=sides, state="settled", ruling=t("ruling"), would_resolve=t("resolve")
    )
    attack = r.AuditEntry(
        id="K1", critic="B", target="A", quote=t("quote"), kind=t("kind"), reason=t("attack"),
        claimed="refuted", evidence="argument", check=None, stance="defend",
        response=t("response"), state="contested", why=t("outcome"),
    )  # fmt: skip
    agreement = r.Agreement(
        text=t("agreed"), seats=("A", "B"), argument=t("argument"), strength="weak", why=t("weak")
    )
    dissent = r.Minority(
        seats=("D",), answer=t("other"), position=t("dissent"), state="unruled", reason=t("left")
    )
    ran = {name: t(name) for name in ("code", "expect", "output", "why", "runtime")}
    return simple(
        status="degraded",
        status_reason=t("reason"),
        question=t("question"),
        answer=t("answer"),
        conclusion=t("conclusion"),
        confidence=r.Confidence(
            level="low", basis=t("basis"), would_change=(t("change"),), calibrated=False
        ),
        panel=r.Panel(tier=3, seats=seats),
        positions=(position,),
        agreements=(agreement,),
        conflicts=(conflict,),
        minority=(dissent,),
        facilitator_view=(t("view"),),
        audit=(attack,),
        flags=(r.Flag(seat="B", kind="invented_quote", detail=t("flag")),),
        checks=(check("C1", **ran),),
        challenge=r.Challenge(
            label="E", text=t("challenge"), state="refuted", evidence="direct", reason=t("fell")
        ),
        notices=(t("notice"),),
    )


def finding(id, **changes):
    fields = {"state": "upheld", "severity": "high", "file": "shop/cart.py", "line": 12}
    fields |= {"quote": "return total / count", "problem": "An empty cart divides by zero."}
    fields |= {"fix": "Return 0 for it.", "seats": ("A",), "evidence": "argument"}
    return r.Finding(id=id, **fields | {"why": "It survived attack.", "blocking": True} | changes)


def proved(command, output="ZeroDivisionError\n", base_output="0\n", basis="It crashes."):
    reproduction = r.Reproduction(
        check="C1", command=command, output=output, base_output=base_output, basis=basis
    )
    return {"state": "confirmed", "evidence": "direct", "reproduction": reproduction}


def reviewed(*findings, review=(), **changes):
    fields = {"kind": "change", "target": "1a2b3c4..5d6e7f8", "fail_on": "high", "parts": 1}
    fields |= {"covered": ("shop/cart.py",), "skipped": (), "diffs": {}}
    summary = {"answer": None, "conclusion": "All is well.", "checks": (), "findings": findings}
    summary |= {"confidence": r.Confidence(level=None, basis="")}
    return simple(review=r.Review(**fields | dict(review)), **summary | changes)


def crowded_review(t=lambda name: f"x{name}x", command="python3 - <<'END'\nif 1:\n\tf()\nEND"):
    """A review with every section, whose free text comes from `t`."""

    def told(id, *names, **changes):
        return finding(id, **{name: t(id + name) for name in ("file", "problem", *names)} | changes)

    ran = proved(command, t("printed") + "\n." * 9, t("before"), t("intent"))
    findings = (
        told("sure", "quote", "fix", "why", **ran),
        told("moot", state="contested", attacks=("K1",), seen_before=True),
        told("wrong", "why", state="refuted", blocking=False),
        told("absent", "why", state="unverified", blocking=False, line=None),
        told("quiet", dismissed=True, blocking=False),
    )
    skipped = r.Skipped(path=t("path"), reason=t("size"), source=False)
    review = {"target": t("target"), "covered": (t("covered"),), "skipped": (skipped,)}
    kept = ("status", "status_reason", "conclusion", "panel", "audit", "flags", "notices")
    asked = crowded(t)
    shared = {name: getattr(asked, name) for name in kept}
    return reviewed(*findings, review=review | {"fixed": (told("old"),)}, **shared)


def disputed():
    sides = tuple(
        r.Side(seats=(label,), claim=claim, evidence="argument", state="untested")
        for label, claim in (("A", "Postgres"), ("B", "SQLite"))
    )
    dissent = r.Minority(
        seats=("B",), answer="SQLite", position="One writer.", state="unresolved", reason="A tie."
    )
    return simple(
        answer="Postgres",
        conclusion="Postgres",
        confidence=r.Confidence(level="unresolved", basis="A conflict stands."),
        conflicts=(r.Conflict(id="X1", sides=sides, state="unresolved", ruling="A tie."),),
        minority=(dissent,),
        checks=(),
    )


def test_a_simple_run_leads_with_the_answer_and_fits_a_screen():
    lines = render(simple(), "text").splitlines()
    assert [line for line in lines if line][:2] == ["Answer: 42", "Confidence: high"]
    assert len(lines) <= 24
    assert "claude (requested, not confirmed)" in "".join(lines)
    assert "".join(lines).count("print(f(3))") == 1
    assert lines[-1].endswith("advpanel show 7f3a9c21 --full")


@pytest.mark.parametrize("format", ["text", "markdown"])
@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("degraded", "not the panel asked for"),
        ("single", "one unreviewed opinion"),
        ("incomplete", "did not finish"),
        ("failed", "could not run"),
    ],
)
def test_the_first_line_owns_up_to_any_other_status(format, status, words):
    reason = "The seat ran out of quota " * 5 + "today"
    report = render(simple(status=status, status_reason=reason), format)
    assert words in report.splitlines()[0]
    assert reason in report.splitlines()[0]
    assert ("advpanel resume 7f3a9c21" in report) == (status == "incomplete")
    assert ("Answer" in report) == (status == "degraded")
    assert bool(re.search(r"high$", report, re.MULTILINE)) == (status == "degraded")


def test_an_unresolved_verdict_shows_each_side_once():
    report = render(disputed(), "text")
    assert report.startswith("Unresolved")
    assert "Leading answer only, still in dispute: Postgres" in report
    assert [report.count(text) for text in ("SQLite", "One writer.", "A tie.")] == [1, 1, 1]


@pytest.mark.parametrize("options", [{"format": "text", "full": True}, {"format": "markdown"}])
def test_the_full_report_has_every_text_but_no_models_own_confidence(options):
    result = crowded()
    report = render(result, **options)
    texts = set(re.findall(r'"(x[a-z]+x)"', result.model_dump_json()))
    assert len(texts) > 35
    assert {text for text in texts if report.count(text) != 1} == set()
    assert "87" not in report


def test_the_short_report_hides_no_dissent_flag_or_failure():
    report = render(crowded(), "text")
    for name in ("lost", "dissent", "attack", "flag", "error", "notice", "note", "fell", "output"):
        assert f"x{name}x" in report
    for words in ("uncalibrated", "replaces C", "Reproduced (A", "Refuted (B", "Unruled (D"):
        assert words in report


def test_a_long_listing_is_cut_visibly_and_whole_in_full():
    result = simple(checks=(check("C1", output="\n".join(f"row{n}." for n in range(50))),))
    assert "42 more lines" in render(result, "text")
    assert "row49." in render(result, "text")
    assert "row25." in render(result, "text", full=True)


@pytest.mark.parametrize(
    ("cost", "shown"), [(None, "unknown"), (0, "$0.00"), (0.003, "$0.0030"), (1e-6, "under")]
)
def test_only_a_free_run_reads_as_free(cost, shown):
    assert f"cost {shown}" in render(simple(usage=Usage(calls=1, cost_usd=cost)), "text")


def test_seats_of_one_model_name_it_once_and_the_answer_is_not_repeated_as_an_agreement():
    def agreed(text):
        return r.Agreement(text=text, seats=("A", "B"), argument="", strength="weak", why="")

    panel = r.Panel(
        tier=3, seats=(seat("A", method="base rates"), seat("B", method="re-execution"))
    )
    report = render(simple(panel=panel, agreements=(agreed("42."),)), "text")
    assert report.count("gpt-5") == 1
    assert "B: same as A, re-execution" in report
    assert "Agreements" not in report
    hosted = r.Panel(tier=3, seats=(seat("A", requested="compat:gpt-5@http://host/v1"),))
    assert render(simple(panel=hosted), "text").count("gpt-5") == 1
    assert "f is pure" in render(simple(agreements=(agreed("f is pure"),)), "text")


def test_a_triaged_follow_up_says_both():
    reason = "To open the panel: advpanel ask Why"
    result = simple(status="single", status_reason=reason, triaged=True, follows="0b1c2d3e")
    report = render(result, "text")
    assert report.splitlines()[0].endswith(f"--auto, one direct answer, unreviewed: {reason}")
    assert "Follows up run: 0b1c2d3e" in report


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_review_leads_with_its_outcome_and_only_counts_what_was_dismissed(format):
    result = crowded_review()
    report = render(result, format)
    order = ["DEGRADED", "2 findings block (gate: high or worse)", "xtargetx", "xsurefilex:12"]
    order += ["xprintedx", "xbeforex", "xintentx", "xattackx", "xresponsex", "xwrongwhyx"]
    order += ["xabsentwhyx", "Dismissed", "xoldproblemx", "xcoveredx", "xsizex", "xnoticex"]
    assert sorted(order, key=report.index) == order
    assert not re.search("xquiet|Answer|Confidence", report)
    assert "xquietproblemx" in render(result, format, full=True)


@pytest.mark.parametrize("status", ["degraded", "single", "incomplete", "failed"])
def test_a_review_that_is_not_whole_reads_as_a_pass_in_no_format(status):
    result = reviewed(status=status, status_reason="No login.")
    for format in ("text", "markdown"):
        report, passed = render(result, format), re.compile("Passed|no finding|All is well")
        assert status.upper() in report.splitlines()[0]
        assert "Not a pass" in report
        assert not passed.search(report)
        assert len(passed.findall(render(reviewed(), format))) == 2
    (run,) = json.loads(render(result, "sarif"))["runs"]
    (invocation,) = run["invocations"]
    assert "results" not in run
    assert invocation["executionSuccessful"] is False
    assert "No login." in invocation["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.parametrize("format", ["text", "markdown", "sarif"])
def test_an_unverified_finding_is_told_in_detail_only_if_it_blocks(format):
    for blocking in (True, False):
        report = render(reviewed(finding("f1", state="unverified", blocking=blocking)), format)
        assert ("Return 0 for it." in report) == blocking


def test_a_finding_without_proof_says_why_its_check_gave_none():
    tried = check("C1", evidence="inconclusive", why="It could not import shop.")
    report = render(reviewed(finding("f1", checks=("C1",)), checks=(tried,)), "text")
    assert "C1 (inconclusive check): It could not import shop." in report


def test_a_reproduction_can_be_pasted_from_either_format():
    command = "cat <<'END'\n\tkept \n```\n\n" + "long " * 60 + "\nEND"
    result = reviewed(finding("f1", **proved(command)))
    assert f"--\n{command}\n# --" in render(result, "text", width=40, color=False)
    tokens = MarkdownIt().parse(render(result, "markdown"))
    assert [token.content for token in tokens if token.info == "shell"] == [command + "\n"]
    assert "spelled out" not in render(result, "text")
    assert "spelled out" in render(reviewed(finding("f1", **proved("echo \x1b[2J"))), "text")


def test_a_comment_fits_states_its_cut_and_keeps_the_warnings():
    many = [finding(f"f{n}", problem="長い" * 900, **proved("x" * 70_000)) for n in range(60)]
    skipped = tuple(r.Skipped(path=f"p{n}", reason="Large.", source=n == 2999) for n in range(3000))
    result = reviewed(*many, review={"skipped": skipped}, notices=("No sandbox.",))
    comment = render(result, "markdown")
    assert 50_000 < len(comment.encode()) < 65_000
    assert f"{60 - comment.count('### Confirmed')} of 66 sections are left out" in comment
    for words in ("60 findings block", "(f0)", "p2999", "2980 more", "No sandbox.", "is long"):
        assert words in comment
    assert render(result, "markdown", full=True).count("x" * 70_000) == 60


def test_sarif_has_what_stands_under_ids_that_do_not_move():
    def results(result):
        (run,) = json.loads(render(result, "sarif"))["runs"]
        assert run["invocations"][0]["executionSuccessful"]
        return run["results"]

    sure, moot, quiet = results(crowded_review())
    assert [each["level"] for each in (sure, moot, quiet)] == ["error", "error", "warning"]
    assert [len(each["suppressions"]) for each in (sure, moot, quiet)] == [0, 0, 1]
    (moved,) = results(reviewed(finding("sure", file="a b/#.py", line=90, problem="[a](b) {0}")))
    assert (
        moved["partialFingerprints"] == sure["partialFingerprints"] != moot["partialFingerprints"]
    )
    place = moved["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("a%20b/%23.py", 90)
    assert r"\[a\](b) {{0}}" in moved["message"]["text"]
    assert results(simple()) == results(reviewed()) == []


def test_japanese_fills_its_lines_and_none_starts_with_punctuation():
    text = "既定の引数は、一度だけ評価されます。" * 12
    lines = render(simple(answer=text), "text", width=60).split("\n\n")[0].splitlines()
    assert "".join(line.strip() for line in lines) == f"Answer: {text}42"
    assert all(56 <= cell_len(line) <= 60 for line in lines[:-2])
    assert not any(line.strip()[0] in "、。" for line in lines)


def test_inert_spells_out_controls_and_keeps_scripts():
    assert inert("\x1b[2Ja\rb\u202e\ud800\r\n") == "\\x1b[2Ja\\rb\\u202e\ufffd\n"
    assert inert("क्\u200dष\t日本語") == "क्\u200dष\t日本語"


PIECES = [
    "\x1b[31m", "\x1b]8;;https://example.com\x07", "\x9b2J", "\r", "\x08", "\u202e", "\ud800",
    "\n", "\n\n", " ", "    ", "\t", "\u3000", "\\", "`", "```", "~~~", "[bold]", "[/]", "{0}",
    "<script>", "<img src=x>", "<!--", "[a](javascript:b)", "![a](b)", "[a]: b", "&lt;", "**a**",
    "_a_", "# a", "> a", "- a", "1. a", "---", "===", "|a|b|\n|-|-|", "https://example.com",
    "www.example.com", "a@example.com", "\nConfidence: forged", "日本語。", "w" * 90,
]  # fmt: skip
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)


def assert_printable(report):
    report.encode()
    controls = {c for c in report if unicodedata.category(c) in ("Cc", "Zl", "Zp") or c in BIDI}
    assert controls <= {"\n", "\t"}
    assert not re.search(r"[ \t]$", report, re.MULTILINE)


BOTH_KINDS = pytest.mark.parametrize("crowded", [crowded, crowded_review])


@given(HOSTILE, st.sampled_from(["text", "markdown"]))
def test_a_command_is_inert_and_otherwise_unchanged(text, format):
    command = f"echo {text} end"
    report = render(crowded_review(command=command), format)
    assert f"\n{inert(command)}\n" in report
    assert_printable(re.sub(r"[ \t]+\n", "\n", report))
    if format == "markdown":
        fences = [token.content for token in MarkdownIt().parse(report) if token.info == "shell"]
        assert fences == [inert(command) + "\n"]


@BOTH_KINDS
@given(text=HOSTILE, full=st.booleans(), width=st.integers(40, 120))
def test_model_text_is_inert_in_a_terminal(crowded, text, full, width):
    result = crowded(lambda name: text).model_copy(update={"follows": text})
    report = render(result, "text", full=full, width=width)
    assert_printable(report)
    assert "\nConfidence: forged" not in report
    assert all(cell_len(line) <= width for line in report.split("\n")[1:])
    colored = render(result, "text", full=full, width=width, color=True)
    assert colored != report
    assert COLOR.sub("", colored) == report


@BOTH_KINDS
@given(text=HOSTILE)
def test_model_text_is_inert_in_markdown(crowded, text):
    def parse(report):
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(report)
        spans = [span for token in tokens for span in token.children or ()]
        plain = ("text", "code_inline", "hardbreak")
        return [token.type for token in tokens + spans if token.type not in plain], spans

    # The question is left out, since one of several lines rightly becomes a listing.
    report = render(crowded(lambda name: "q" if name == "question" else text + name), "markdown")
    structure, spans = parse(report)
    assert_printable(report)
    assert structure == parse(render(crowded(), "markdown"))[0]
    prose = " ".join(span.content for span in spans if span.type == "text")
    assert not re.search(r"://|www\.|@", prose)
    shown = "".join("".join(span.content for span in spans).split())
    assert "".join(inert(text + "notice").split()) in shown


@BOTH_KINDS
@given(text=HOSTILE)
def test_json_is_printable_and_reads_back(crowded, text):
    assert_printable(render(crowded(lambda name: text), "sarif"))
    report = render(crowded(lambda name: text), "json")
    assert_printable(report)
    whole = re.sub("[\ud800-\udfff]", "\ufffd", text)
    assert r.Result.model_validate_json(report) == crowded(lambda name: whole)


def summary(**changes):
    fields = {"id": "7f3a9c21", "created": "2026-03-01T10:00:00Z", "status": "complete"}
    return r.RunSummary(**fields | {"question": "Why?", "answer": "so", "level": "high"} | changes)


@given(HOSTILE)
def test_the_history_is_inert_and_fits(text):
    runs = [summary(question=text, answer=text)]
    listing = render_runs(runs, "text", width=60)
    assert_printable(listing + render_runs(runs, "json"))
    assert all(cell_len(line) <= 60 for line in listing.split("\n"))


def test_the_history_lists_only_settled_answers():
    runs = [summary(), summary(level="unresolved"), summary(status="interrupted")]
    assert render_runs(runs, "text").count("Answer: so") == 1
    assert json.loads(render_runs(runs, "json"))[2]["status"] == "interrupted"
    assert render_runs([], "text") == "No runs yet.\n"


def test_progress_in_a_pipe_is_plain_lines(capsys):
    with Progress() as progress:
        progress(Seated("7f3a9c21", ("claude", "codex"), (), None, ("gemini",)))
        for done in range(1001):
            progress(Downloading("small", done * 10**6, 10**9))
        progress(Turn("answer", "A claude", "working"))
        progress(Turn("answer", "A claude", "failed", "bad \x1b[2J\nlogin"))
        progress(Checked("C1", "direct", "42\n"))
        progress(Notice("No sandbox\ud800"))
    out, log = capsys.readouterr()
    assert out == ""
    assert_printable(log)
    assert "Panel: claude, codex\nBench, if a seat fails: gemini\n" in log
    assert re.findall(r"(\d+)%", log) == [str(percent) for percent in range(0, 101, 10)]
    assert re.search(r"A claude: failed in \w+: bad \\x1b\[2J login\n", log)
    assert "C1 (direct): 42\nNote: No sandbox" in log


WAITING = """
import sys
from advpanel.cli.progress import Progress
from advpanel.events import Downloading, Turn
from advpanel.report import render_runs

with Progress(heartbeat=0.05) as progress:
    progress(Turn("critique", "A local", "working"))
    progress(Downloading("small", 10**8, 4 * 10**8))
    sys.stdin.read()
render_runs([], "json")
sys.exit("rich" in sys.modules)
"""


@pytest.mark.parametrize(
    ("connect", "awaited"),
    [
        (os.pipe, r"Still running after \w+: A local in critique\n"),
        (pty.openpty, r"\[#{5}-{15}\] 25%, 100 of 400 MB small\s+critique +A local: \w+, working"),
    ],
)
def test_progress_keeps_showing_what_is_under_way_without_rich(connect, awaited):
    reader, writer = connect()
    command = [sys.executable, "-c", WAITING]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=writer) as child:
        os.close(writer)
        seen = ""
        while not re.search(awaited, seen):
            chunk = os.read(reader, 4096).decode()
            assert chunk and len(seen) < 10_000
            seen += chunk
    os.close(reader)
    assert child.returncode == 0
    assert ("\x1b" in seen) == (connect is pty.openpty)
