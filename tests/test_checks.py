import ast
import asyncio

import pytest

from advpanel.evidence.checks import Proposal, run_check
from advpanel.evidence.runs import CannotRun, Ran, Runs
from advpanel.evidence.sandbox import NoSandbox, find_sandbox
from advpanel.evidence.subject import find_subject

F = "def f(n):\n    return n * 2\n"
ADD = "def add(x, seen=[]):\n    seen.append(x)\n    return seen\n"
SCALED = "RATE = 2\nTABLE = [1]\ndef f(n):\n    return n * RATE * len(TABLE)\n"
ALIAS = "x = [1]\ny = x\ny.append(2)\n"
MAIN = 'if __name__ == "__main__":\n    '
LOG = {"app.log": "ok\nERROR a\nWARN b\nERROR c\n"}


def fenced(code, ask="What does f(3) return?", tag="python"):
    return f"```{tag}\n{code}\n```\n{ask}"


def body(line):
    return fenced(f"def f(n):\n    {line}")


@pytest.fixture(scope="module")
def sandbox():
    found = asyncio.run(find_sandbox())
    if isinstance(found, NoSandbox):
        pytest.skip("this machine has no sandbox")
    return found


@pytest.fixture(scope="module")
def check(sandbox):
    done = {}

    def run(question, code, files=None, context="", **fields):
        subject = find_subject(question, context, files or {})

        async def execute(argv, needed, turn):
            given = {**subject.files, **needed}
            key = repr((argv, given, turn))
            if key not in done:
                done[key] = Ran(execution=await sandbox.run(argv, given), runtime=sandbox.runtime)
            return done[key]

        return asyncio.run(run_check(proposal(code, **fields), Runs(subject, execute)))

    return run


def proposal(code, **fields):
    return Proposal(
        "shell" if code.startswith("$ ") else "python", code.removeprefix("$ "), **fields
    )


def without_sandbox(question, code):
    async def execute(argv, needed, turn):
        raise CannotRun("no sandbox")

    return asyncio.run(run_check(proposal(code), Runs(find_subject(question, "", {}), execute)))


def asked(subject):
    assert subject.sound
    assert subject.wants_result
    return ast.unparse(subject.asked)


@pytest.mark.parametrize(
    "ask",
    [
        "What does `f(3)` return?",
        "what's f(3)",
        "What is the output of f(3) in Python 3?",
        "What would f(3) return, and why?",
        "What does f(3) return? Reply with just the value.",
        "Can you tell me what f(3) evaluates to?",
        "Evaluate f(3).",
        "What does f(3) return: 5 or 6?",
        "My first try used a key on each line of the list. What does f(3) return?",
        "Each node should count once, which is why I wrote this.\nWhat does f(3) actually return?",
        "I'm porting this from Java and we disagree: what does f(3) return?",
        "`f()` doubles things. What is the result of calling f(3)?",
        "What does f return for 3?",
        "What does the function return when n = 3?",
        "What does `f` return when called with the argument 3?",
        "f(3) == ?",
        "f(3)は何を返しますか？",
        "f(3) 的返回值是什么？",
        "¿Qué devuelve f(3)?",
        "Que renvoie f(3) ?",
        "Was gibt f(3) zurück?",
        "Что вернёт f(3)?",
    ],
)
def test_ordinary_wording_asks_for_the_result(ask):
    assert asked(find_subject(fenced(F, ask), "", {})) == "f(3)"


@pytest.mark.parametrize(
    "ask",
    [
        "How many iterations does f(3) take to return?",
        "What is the type of the value that f(3) returns?",
        "What is the length of the result of f(3)?",
        "What is the runtime of f(3)?",
        "Why does f(3) return 6?",
        "What should f(3) return?",
        "According to the docs, what does f(3) return?",
        "What does f(3) return? I only need its length.",
        "Is the result of f(3) correct?",
        "Does f(3) return 6?",
        "What does f(3) return? Is that a bug?",
        "What would f(3) return if * were +?",
        "Change the 2 to a 5. What does f(3) return?",
        "I removed the multiplication. What would f(3) return then?",
        "Suppose n is doubled first. What does f(3) return?",
        "With the bug fixed, what would f(3) return?",
        "What do f(3) and f(4) return?",
        "What does f(3) return the second time?",
        "I have already called it. What does f(3) return?",
        "What does f(3) return? Give the answer modulo 5.",
        "What does f(3) return?\nA) 5\nB) 6",
        "What does f(3) return in JavaScript?",
        "We run Python 2.7. What does f(3) return?",
        "For which input does f return 6?",
        "What input makes f return 6?",
        "f(3) is slow. What does the profiler say?",
        "f(3)の戻り値の型は何ですか？",
        "f(3)は6を返しますか？",
        "¿Por qué f(3) devuelve eso?",
    ],
)
def test_other_questions_cannot_get_a_result_whatever_a_seat_says(ask):
    subject = find_subject(fenced(F, ask), "", {})
    assert subject.clarity == "other" or not subject.sound


@pytest.mark.parametrize(
    ("question", "context", "files"),
    [
        (f"{F}\nWhat does f(3) return?", "", {}),
        ("Look:\n\n    def f(n):\n        return n * 2\n\nWhat does f(3) return?", "", {}),
        ("Given `def f(n): return n * 2`, what does `f(3)` return?", "", {}),
        ("Given `f = lambda n: n * 2`, what is f(3)?", "", {}),
        (f"What does f(3) return? ```py\n{F}```", "", {}),
        (f"<code>{F}</code>\nWhat does f(3) return?", "", {}),
        (fenced(F).replace("\n", "\r\n"), "", {}),
        (fenced("K = 2", "and then") + "\n" + fenced(F, tag=""), "", {}),
        (fenced(">>> def f(n):\n...     return n\n>>> f(3)", "What is shown?", "pycon"), "", {}),
        (fenced(f"{F}f(3)", "What is the result?"), "", {}),
        (fenced(f"{F}print(f(3), 1)", "What does f return?"), "", {}),
        ("What does f(3) return?", F, {}),
        ("What does f(3) in util.py return?", "", {"util.py": F}),
        ("What does pkg.util.f(3) return?", "", {"pkg/util.py": F, "pkg/__init__.py": ""}),
    ],
)
def test_code_is_found_wherever_it_is(question, context, files):
    subject = find_subject(question, context, files)
    assert asked(subject) == "f(3)"
    assert "f" in subject.names


@pytest.mark.parametrize(
    "question",
    [
        fenced("print 'a'\nprint('b')", "What does it print?"),
        "x = 1\nx++\nprint(x)\nWhat does it print?",
        fenced(F, "became") + "\n" + fenced(F.replace("2", "3")),
        fenced("import random\ndef f(n):\n    return random.random() < 2"),
        fenced("from time import time as t\ndef f(n):\n    return t() > 0"),
        fenced("import datetime\ndef f(n):\n    return datetime.date.today().year"),
        fenced("import os\ndef f(n):\n    return os.path.exists('/data')"),
        fenced("try:\n    import numpy\nexcept ImportError:\n    numpy = 0\n" + F),
    ],
)
def test_broken_ambiguous_or_chancy_code_is_not_reliable(question):
    subject = find_subject(question, "", {})
    assert not subject.is_reliable(subject.asked or subject.program)


@pytest.mark.parametrize(
    ("question", "code", "text"),
    [
        (fenced(F), "print(f(3))", "6"),
        (fenced(F), "f(3)", "6"),
        (fenced(F), "n = 3\nr = f(n)\nprint(f'result: {r}')", "6"),
        (fenced(F), "assert f(3) == 7", "6"),
        (fenced(F), f"{F}{MAIN}print(f(3))", "6"),
        (fenced(F), "from question import f\nprint(f(3))", "6"),
        (fenced(F), "$ python3 -c 'import question; print(question.f(3))'", "6"),
        (fenced(F), "$ python - <<EOF\nprint(f(3))\nEOF", "6"),
        (fenced(SCALED), f"{SCALED}print(f(3))", "6"),
        (fenced(f"import sys\n{F}{MAIN}print(f(int(sys.argv[1])))"), "print(f(3))", "6"),
        (fenced(F, "What does f(3, 4) return?"), "print(f(3, 4))", "raises TypeError"),
        (body("return n / 0"), "print(f(3))", "raises ZeroDivisionError"),
        (body("print('hi')"), "print(f(3))", "None"),
        (body("return str(n)"), "print(f(3))", "'3'"),
        (fenced("def f(n):\n    print(n)\n    return 1", "What does f(3) print?"), "f(3)", "3"),
        (fenced(f"{ADD}add(1)", "What does add(2) return?"), "print(add(2))", "[1, 2]"),
        (fenced(f"{ADD}print(add(1))", "What does add(1) return?"), "print(add(1))", "[1]"),
        (fenced(f"{ADD}{MAIN}add(1)\n    add(2)", "What is add(2)?"), "add(2)", "[1, 2]"),
        (fenced("for x in 1, 2: pass", "What is x after the loop?"), "print(x)", "2"),
        (fenced(ALIAS, "What is the value of x?"), f"{ALIAS}print(x)", "[1, 2]"),
        (fenced(f"{ALIAS}print(x)", "What does it print?"), f"{ALIAS}print(x)", "[1, 2]"),
        (fenced(f"{F}{MAIN}print(f(1))", "What's the output?"), "$ python question.py", "2"),
        (">>> x = [1]\n>>> x.pop()\n1\n>>> x\n\nWhat does this print?", "print(x)", "[]"),
        ("In Python, what is `-7 // 2`?", "print(-7 // 2)", "-4"),
    ],
)
def test_the_very_thing_asked(check, question, code, text):
    outcome = check(question, code)
    assert outcome.evidence == "direct"
    assert outcome.result.text == text


def test_attached_packages_and_scripts(check):
    files = {
        "pkg/__init__.py": "",
        "pkg/rate.py": "RATE = 2\n",
        "pkg/util.py": "from .rate import RATE\ndef f(n):\n    return n * RATE\n",
        "main.py": "from pkg.util import f\nprint(f(5))\n",
        "other.py": "import random\nnoise = random.random()\n",
    }
    imported = "from pkg.util import f\nprint(f(3))"
    assert check("What does f(3) return?", imported, files).result.text == "6"
    assert check("What does main.py print?", "$ python main.py", files).result.text == "10"


@pytest.mark.parametrize(
    ("question", "code"),
    [
        (body("yield n"), "print(list(f(3)))"),
        (body("return list({'a', 'b'})"), "print(f(3))"),
        (body("import no_such_module"), "print(f(3))"),
        (body("return helper(n)"), "print(f(3))"),
        (body("open('/usr/lib/new', 'w')"), "print(f(3))"),
        (body("raise BlockingIOError"), "print(f(3))"),
        (body("return len(bytearray(2**40))"), "print(f(3))"),
        (body("try: open('data.csv')\n    except Exception: return 0"), "print(f(3))"),
        (fenced(F, "What does f(3) print?"), "print(f(3))"),
        (fenced(F, "How many steps does f(3) take?"), "print(f(3))"),
        (fenced(f"{ADD}add(1)\nadd(1)", "What does add(1) return?"), "print(add(1))"),
        (fenced(f"{ADD}def main():\n    add(1)\nmain()", "What is add(1)?"), "print(add(1))"),
        (fenced(f"{ADD}a = []\nadd(1, a)", "What is a after add(1, a)?"), "print(add(1, a))"),
    ],
)
def test_no_result_where_a_run_here_does_not_settle_it(check, question, code):
    assert check(question, code, prints_answer=True).result is None


@pytest.mark.parametrize(
    ("ask", "prints_answer", "settled"),
    [
        ("What does f(3) return?", False, False),
        ("Mitä f(3) palauttaa?", None, False),
        ("Mitä f(3) palauttaa?", True, True),
        ("What does f(3) return per user?", None, False),
    ],
)
def test_a_seat_decides_only_unclear_wording(check, ask, prints_answer, settled):
    outcome = check(fenced(F, ask), "print(f(3))", prints_answer=prints_answer)
    assert (outcome.evidence, outcome.result is not None) == ("direct", settled)


@pytest.mark.parametrize(
    "code",
    [
        "print(",
        "print(42)",
        "assert False",
        "answer = 42\nprint(f'it is {answer}')",
        "x = 6 * 7\nprint(42)",
        "$ echo 42",
        "$ python question.py >/dev/null; echo 42",
        "def f(n):\n    return n * 3\nprint(f(3))",
        "f = lambda n: 7\nprint(f(3))",
        "RATE = 5\nprint(f(3))",
        "TABLE.append(1)\nprint(f(3))",
        "import question\nquestion.RATE = 5\nprint(question.f(3))",
        "import builtins\nbuiltins.len = lambda x: 9\nprint(f(3))",
    ],
)
def test_constants_and_tampering_are_inconclusive_without_a_run(code):
    assert without_sandbox(fenced(SCALED), code).evidence == "inconclusive"


def test_with_no_sandbox_a_check_is_not_run():
    outcome = without_sandbox(fenced(F), "print(f(3))")
    assert (outcome.evidence, outcome.why) == ("not_run", "no sandbox")


@pytest.mark.parametrize(
    ("code", "evidence"),
    [
        ("r = f(3)\nr = 7\nprint(r)", "inconclusive"),
        ("def main():\n    f(3)\n    print(7)\nmain()", "inconclusive"),
        ("print(f(3) * 0 + 7)", "inconclusive"),
        ("print(f(3) and 7)", "inconclusive"),
        ("print(f(3) + 'x')", "inconclusive"),
        ("print(f(4))", "modelled"),
        ("def g(n):\n    return n + n\nprint(g(3))", "modelled"),
    ],
)
def test_checks_that_miss_the_question(check, code, evidence):
    outcome = check(fenced(F), code, prints_answer=True)
    assert (outcome.evidence, outcome.result) == (evidence, None)


@pytest.mark.parametrize(
    ("question", "code", "expect", "foreseen"),
    [
        (fenced(F), "print(f(3))", "It prints 6.", True),
        (fenced(F), "print(f(3))", "7", False),
        (fenced(F), "print(f(3))", "It is not 6", False),
        (fenced(F), "print('result:', f(3))", "6", True),
        (fenced(F), "assert f(3) == 6", "passes", True),
        (fenced(F), "assert f(3) == 7", "no AssertionError", False),
        (body("return n / 0"), "print(f(3))", "raises ZeroDivisionError", True),
    ],
)
def test_predictions(check, question, code, expect, foreseen):
    assert check(question, code, expect=expect).as_predicted is foreseen


@pytest.mark.parametrize(
    ("about", "code", "evidence", "confirms"),
    [
        ("12*12 = 144", "print(12 * 12)", "recomputation", True),
        ("So 12 × 12 is 154.", "print(12 * 12)", "recomputation", False),
        ("12*12 = 144", "assert 12 * 12 == 145", "recomputation", True),
        ("10/3 = 3.33", "print(round(10 / 3, 2))", "recomputation", True),
        ("$1,200 x 3 = $3,600", "total = 1200 * 3\nprint(total)", "recomputation", True),
        ("12*12 = 72*2", "print(12 * 12)", "recomputation", None),
        ("half of 12*12 is 72", "print(12 * 12)", "recomputation", None),
        ("1/2 = 50%", "print(1 / 2)", "recomputation", None),
        ("2 + 12*12 = 146", "print(12 * 12)", "modelled", None),
    ],
)
def test_quoted_arithmetic(check, about, code, evidence, confirms):
    outcome = check("How many tiles?", code, about=about)
    assert (outcome.evidence, outcome.confirms, outcome.result) == (evidence, confirms, None)


@pytest.mark.parametrize(
    ("code", "evidence", "opinion"),
    [
        ("$ grep -c ERROR app.log", "recomputation", "2"),
        ("$ grep -E 'ERROR|WARN' app.log | wc -l", "recomputation", "3"),
        ("print(sum('ERROR' in line for line in open('app.log')))", "recomputation", "2"),
        ("open('app.log').read()\nprint(3 + 4)", "modelled", "7"),
        ("$ grep -c ERROR missing.log", "inconclusive", None),
        ("$ echo ERROR >> app.log; grep -c ERROR app.log", "inconclusive", None),
    ],
)
def test_counting_in_a_log(check, code, evidence, opinion):
    outcome = check("How many errors are there?", code, LOG)
    assert (outcome.evidence, outcome.opinion, outcome.result) == (evidence, opinion, None)


@pytest.mark.parametrize("piece", ["`", "```a\n", "f(", " ", "x = (\n", "word "])
def test_a_huge_question_asks_for_no_result(piece):
    question = piece * (2_000_000 // len(piece)) + "What does f(3) return?"
    assert not find_subject(question, "", {"util.py": F}).wants_result


@pytest.mark.parametrize("command", ["grep -c FATAL app.log", "sh fails.sh"])
def test_a_fallback_that_prints_the_answer_is_only_the_seats_own_program(check, command):
    files = {**LOG, "fails.sh": "exit 1"}
    outcome = check("How many errors are there?", f"$ {command} || expr 3 + 4", files)
    assert (outcome.evidence, outcome.output[-1]) == ("modelled", "7")
