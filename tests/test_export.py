import json
import sqlite3
import stat
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviewing import FAILS, INTENT, finding, objects, repo, reviewed, shop  # noqa: F401
from scripted import answer, critique, final, python
from table import CLAUDE, GEMINI, GPT, engine, table

import advpanel
from advpanel import Recorded
from advpanel.result import Seat
from advpanel.training.grading import Verdict
from advpanel.training.lesson import fenced, model_name

CODE = "def f(x):\n    return x * 7\n"
QUESTION = f"What does f(6) return?\n\n```python\n{CODE}```"
RUNS_IT = python("print(f(6))", "42")
THREE = (GPT, CLAUDE, GEMINI)
RIGHT, WRONG = "Six sevens make it.", "One is carried and lost."


def checked(gpt="42", claude="41", question=QUESTION, rounds=None, **options):
    """A run that a direct check settles at 42."""
    answers = {GPT: answer(gpt, RIGHT, check=RUNS_IT), CLAUDE: answer(claude, WRONG)}
    with table(**{"answer": answers} | (rounds or {})) as panel:
        return panel.ask(question=question, **options)


def unanimous(question="What is 6 times 7?", short="42", models=THREE, **options):
    with table(answer=answer(short)) as panel:
        return panel.ask(*models, question=question, **options)


def attacks(expect="42", **more):
    check = python("print(f(6))", expect)
    return {"critique": {GPT: lambda text: critique(text, "refuted", check=check, **more)}}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def rows(out):
    def export(kind="preferences", **options):
        done = advpanel.export(out, kind, force=True, **options)
        lines = [
            line for path in done.files.values() for line in Path(path).read_text().splitlines()
        ]
        return [json.loads(line) for line in lines]

    return export


def text(row, column):
    [message] = row[column]
    return message["content"]


def sides(rows):
    return sorted((text(row, "chosen"), text(row, "rejected")) for row in rows)


def cli(*arguments, cwd):
    command = [sys.executable, "-m", "advpanel", "export", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_a_pair_holds_the_question_both_answers_and_its_source(rows):
    run = checked(context="Use Python 3.")
    [row] = rows()
    assert row == {
        "prompt": [{"role": "user", "content": f"Use Python 3.\n\n{QUESTION}"}],
        "chosen": [{"role": "assistant", "content": f"{RIGHT}\n\nAnswer: 42"}],
        "rejected": [{"role": "assistant", "content": f"{WRONG}\n\nAnswer: 41"}],
        "chosen_model": GPT,
        "rejected_model": CLAUDE,
        "evidence": "direct",
        "level": "high",
        "models": [CLAUDE, GPT],
        "run": run.id,
        "question_id": row["question_id"],
    }
    assert sides(rows(reasoning=False)) == [("Answer: 42", "Answer: 41")]
    scored = {(text(r, "completion")[-2:], r["reward"], r["label"]) for r in rows("rewards")}
    assert scored == {("42", 1.0, True), ("41", 0.0, False)}


def test_where_only_the_check_was_right_no_reasoning_is_made_up(rows):
    checked(gpt="40")
    pairs = rows()
    assert sides(pairs) == [("Answer: 42", "Answer: 40"), ("Answer: 42", "Answer: 41")]
    assert {row["chosen_model"] for row in pairs} == {"check"}


def test_an_outside_answer_can_be_either_side_and_its_style_is_dropped(rows):
    right = checked(gpt="41", challenge="After much thought, the answer is 42.")
    wrong = checked(claude="42", challenge="After much thought, the answer is 43.")
    [won], [lost] = rows(runs=[right.id]), rows(runs=[wrong.id])
    assert (won["chosen_model"], lost["rejected_model"]) == ("outside", "outside")
    assert sides([won, lost]) == [("Answer: 42", "Answer: 41"), ("Answer: 42", "Answer: 43")]


def test_a_sycophantic_switch_is_never_the_chosen_answer(rows):
    gives_way = json.dumps({"position": "You are so right.", "answer": "42", "responses": []})
    run = checked(gpt="40", rounds=attacks() | {"final": {CLAUDE: gives_way}})
    assert "sycophantic" in {flag.kind for flag in run.flags}
    assert {(r["model"], r["label"]) for r in rows("rewards")} == {
        (GPT, False),
        (CLAUDE, False),
        ("check", True),
    }


def test_a_rejected_reply_is_in_no_row(rows):
    replies = [answer("39", "Cut off here")[:-30], answer("41", WRONG)]
    run = checked(rounds={"answer": {GPT: answer(check=RUNS_IT), CLAUDE: replies}})
    assert "rejected_reply" in {flag.kind for flag in run.flags}
    assert [text(row, "rejected") for row in rows()] == [f"{WRONG}\n\nAnswer: 41"]


@pytest.mark.parametrize(
    "position", ["As check C1 shows, it is so.", "Running the check gives 42", "42"]
)
def test_words_that_are_no_reasoning_leave_both_sides_bare(rows, position):
    answers = {GPT: answer("42", position, check=RUNS_IT), CLAUDE: answer("41", WRONG)}
    checked(rounds={"answer": answers})
    assert sides(rows()) == [("Answer: 42", "Answer: 41")]


def test_being_outvoted_counts_only_at_high(rows, out):
    high = unanimous(challenge="41")
    medium = unanimous("And 7 times 6?", models=(GPT, CLAUDE), challenge="41")
    assert (high.confidence.level, medium.confidence.level) == ("high", "medium")
    [row] = rows(level="medium")
    assert (row["run"], row["evidence"]) == (high.id, "argument")
    assert {r["run"] for r in rows("rewards")} == {high.id}
    assert {r["label"] for r in rows("rewards", level="medium", runs=[medium.id])} == {True}


def test_other_words_that_nobody_refuted_are_not_rejected(rows):
    unanimous("Which country?", "United States", challenge="USA")
    assert rows() == []


def test_each_run_that_teaches_nothing_is_counted_with_its_reason(out):
    with table(answer={GPT: answer("41")}) as panel:
        panel.ask()
    with table(answer="") as panel:
        panel.ask()
    unanimous(max_cost=0)
    unanimous(short=None)
    unanimous(models=(GPT, CLAUDE))
    unanimous("Are you sure?", follow=unanimous().id, challenge="41")
    done = advpanel.export(out)
    assert done.left_out == {
        "a conflict is unresolved": 1,
        "the run failed": 1,
        "the run is incomplete": 1,
        "the question has no short answer": 1,
        "the confidence is medium": 1,
        "it has no right answer beside a refuted one": 1,
        "a follow-up does not stand alone": 1,
    }
    assert not done.files and not out.exists()


def test_runs_that_contradict_each_other_are_left_out_unless_a_check_decides(rows):
    unanimous(challenge="41")
    unanimous(short="41", challenge="42")
    unanimous(QUESTION, "41", challenge="42")
    settled = checked()
    assert {row["run"] for row in rows()} == {settled.id}


def test_a_critique_is_an_attack_that_its_check_bore_out(rows):
    checked(rounds=attacks(reason="Multiplying gives 42, not 41."))
    [row] = rows("critiques")
    assert text(row, "prompt").startswith(QUESTION)
    assert f"{WRONG}\n\nAnswer: 41" in text(row, "prompt")
    assert text(row, "completion").startswith("Multiplying gives 42, not 41.")
    assert "print(f(6))" in text(row, "completion")
    assert (row["model"], row["evidence"]) == (GPT, "direct")


@pytest.mark.parametrize(
    "run",
    [
        {"rounds": attacks(expect="43", reason="It is really 43.")},
        {"rounds": attacks(), "claude": "42"},
        {"rounds": attacks(reason="Check C1 has shown it.")},
        {"rounds": {"critique": lambda text: critique(text, "refuted")}},
    ],
    ids=["mispredicted", "on a right answer", "cites the debate", "no check"],
)
def test_other_attacks_are_no_critiques(rows, run):
    concedes = {"final": lambda text: final(text, "42", "concede")}
    assert checked(**run | {"rounds": run["rounds"] | concedes}).confidence.level == "high"
    assert rows("critiques") == []


def test_material_is_in_the_prompt_or_the_run_is_left_out(rows, out, tmp_path):
    (tmp_path / "notes.md").write_text("Six rows\n```\nof seven.\n")
    (tmp_path / "log.txt").write_text("a line of the log\n" * 30_000)
    unanimous(files=[tmp_path / "notes.md"], challenge="41")
    unanimous(files=[tmp_path / "log.txt"], challenge="41")
    [row] = rows()
    shown = "notes.md:\n````\nSix rows\n```\nof seven.\n````\n\nWhat is 6 times 7?"
    assert text(row, "prompt") == shown
    assert advpanel.export(out, max_chars=50, force=True).left_out == {
        "its material was too large to send": 1,
        "its rows are longer than --max-chars 50": 1,
    }


def test_a_review_gives_its_reproduced_findings_until_they_are_dismissed(rows, shop):  # noqa: F811
    false = finding(
        line=7,
        quote="return sum(prices) / len(prices) if prices else 0",
        problem="mean([]) raises ZeroDivisionError.",
    )
    passes = python("from shop import mean\nassert mean([]) == 0")
    run = reviewed(
        shop,
        finding(check=FAILS, basis=INTENT),
        false,
        critique=objects(check=passes, reason="An empty basket takes the other branch."),
    )
    [pair] = rows()
    assert "+    return sum(prices[1:])" in text(pair, "prompt")
    assert "first price" in text(pair, "chosen") and "mean([])" in text(pair, "rejected")
    proof, disproof = rows("critiques")
    assert FAILS["code"] in text(proof, "completion")
    assert "mean([]) raises" in text(disproof, "prompt")
    assert passes["code"] in text(disproof, "completion")
    assert str(shop.root) not in json.dumps([pair, proof, disproof])
    engine(lambda opened: opened.dismiss(run.findings[0].id))
    assert [row["label"] for row in rows("rewards")] == [False]


def test_duplicates_forgotten_runs_and_damaged_runs_give_nothing(out, clean_environment):
    first, _, other, damaged = (unanimous(challenge=wrong) for wrong in ("41", "41", "40", "39"))
    engine(lambda opened: opened.forget(other.id))
    with sqlite3.connect(clean_environment / "advpanel/history.sqlite") as database:
        database.execute("UPDATE steps SET value = '{' WHERE run = ?", [damaged.id])
    database.close()
    done = advpanel.export(out, validation=0)
    assert (done.runs, done.rows, done.duplicates) == (3, {"train": 1}, 1)
    assert done.left_out["its record is damaged"] == 1
    assert json.loads((out / "train.jsonl").read_text())["run"] == first.id


def test_secrets_and_endpoints_stay_out(rows, monkeypatch):
    secret = "only-later-known-to-be-secret"
    checked(context=f"Log in with {secret}.", recorded=[Recorded("/srv/me/tuned.gguf", "40")])
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    written = json.dumps([rows(), rows("rewards")])
    assert "[masked secret]" in written and "tuned.gguf" in written
    assert not any(word in written for word in (secret, "127.0.0.1", "/srv"))


def test_a_question_keeps_its_side_across_kinds_spellings_and_time(out):
    def split(kind):
        done = advpanel.export(out, kind, validation=0.5, force=True)
        return {
            (json.loads(line)["question_id"], name)
            for name, path in done.files.items()
            for line in Path(path).read_text().splitlines()
        }

    for number in range(6):
        unanimous(f"What is {number} times 7?", challenge="41")
    early = split("preferences")
    assert len(early) == 6 and {side for _, side in early} == {"train", "validation"}
    for number in range(6):
        unanimous(f"what is  {number} TIMES 7?", context="Think again.", challenge="40")
    assert split("preferences") == split("rewards") == early


def test_runs_are_chosen_by_name_or_by_date(rows):
    first, second = unanimous(challenge="41"), unanimous(challenge="40")
    assert [row["run"] for row in rows(runs=["last"])] == [second.id]
    assert [row["run"] for row in rows(runs=[first.id[:6]])] == [first.id]
    assert len(rows(since=date.today() - timedelta(1))) == 2
    assert rows(since=date.today() + timedelta(2)) == []


def test_files_are_private_and_replaced_only_on_request(out):
    unanimous(challenge="41")
    advpanel.export(out, validation=1)
    assert stat.S_IMODE((out / "validation.jsonl").stat().st_mode) == 0o600
    with pytest.raises(advpanel.UsageError, match="--force"):
        advpanel.export(out, validation=0)
    advpanel.export(out, validation=0, force=True)
    assert [path.name for path in out.iterdir()] == ["train.jsonl"]


def test_an_export_that_breaks_off_leaves_the_old_files(out, monkeypatch):
    unanimous(challenge="41")
    advpanel.export(out, validation=0)
    before = (out / "train.jsonl").read_text()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(advpanel.UsageError, match="No space"):
        advpanel.export(out, "rewards", force=True)
    assert {path.name: path.read_text() for path in out.iterdir()} == {"train.jsonl": before}


@pytest.mark.parametrize(
    "bad",
    [
        {"kind": "pairs"},
        {"level": "low"},
        {"validation": float("nan")},
        {"runs": "last"},
        {"runs": ["absent"]},
        {"since": date.min},
    ],
)
def test_bad_options_are_refused(out, bad):
    with pytest.raises(advpanel.UsageError):
        advpanel.export(out, **bad)


def test_the_command_prints_counts_and_says_why_nothing_qualifies(tmp_path):
    unanimous(challenge="41")
    nothing = cli("--kind", "critiques", cwd=tmp_path)
    assert nothing.returncode == 3
    assert "1 run: no attack was borne out" in nothing.stdout
    written = cli("--validation", "0", cwd=tmp_path)
    assert written.returncode == 0
    assert "train.jsonl: 1 row on 1 question." in written.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["preferences"]


@pytest.mark.parametrize(
    ("verdict", "doubtful"),
    [
        ("'12'", "12"),
        ("'\\n\\r '", "\n\r "),
        ("'a\\\\b'", "'a\\b'"),
        ("42", "forty-two"),
        ("1000", "1,000"),
        ("'abc'", "it returns abc"),
        ("raises ValueError", "an error"),
        ("raises ValueError", "ValueError, TypeError"),
        ("raises ValueError", "not ValueError"),
    ],
)
def test_an_answer_that_may_mean_the_same_is_neither_right_nor_wrong(verdict, doubtful):
    settled = Verdict(verdict, direct=True)
    assert not settled.agrees(doubtful) and not settled.differs(doubtful)


@pytest.mark.parametrize("doubtful", ["6 * 7", "6 * 7 = 42"])
def test_a_sum_that_gives_the_verdict_is_neither_right_nor_wrong(doubtful):
    agreed = Verdict("42", direct=False)
    assert not agreed.agrees(doubtful) and not agreed.differs(doubtful)


WORDS = st.text("ab1 '\"\\\n\r,", max_size=6)
VALUES = st.recursive(st.integers() | st.booleans() | WORDS, st.lists, max_leaves=3)


@given(VALUES, VALUES, st.booleans())
def test_a_label_never_contradicts_equality(truth, value, direct):
    verdict = Verdict(repr(truth), direct)
    assert verdict.agrees(repr(truth)) and not verdict.differs(repr(truth))
    assert not verdict.agrees(repr(value)) or value == truth


@given(WORDS, WORDS)
def test_spelling_an_answer_never_changes_its_label(truth, other):
    verdict = Verdict(repr(truth), direct=True)
    for said in (other, repr(other), truth):
        if verdict.agrees(said):
            assert verdict.spelled(said) == repr(truth)
        if verdict.differs(said):
            assert not verdict.agrees(verdict.spelled(said))


@given(st.text("`a\n"))
def test_material_cannot_close_its_fence(material):
    opening, *_ = fenced(material).split("\n")
    assert opening not in material


@given(
    st.sampled_from(["compat:m@http://HID/v1", "cmd:HID -x", "cmd:/HID/m", "local:/HID/m", "HID"]),
    st.sampled_from([None, "m", "/HID/m/", "C:\\HID\\m", "http://HID", "m@https://HID/HID"]),
)
def test_a_model_is_named_without_its_endpoint_command_or_path(requested, served):
    seat = Seat.model_construct(requested=requested, served=served, family=None)
    assert model_name(seat) in ("m", "unknown")
