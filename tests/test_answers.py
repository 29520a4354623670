import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advpanel.protocol.answers import is_value, same_answer
from advpanel.protocol.outside import read_outside

SAME = [
    ("1,000", "1000.0"), ("$1000", "1000 dollars"), ("1000 dollars", "1,000"), ("-$5", "$-5"),
    ("١٢٣", "123"), ("１２", "১২"), ("1e3", "1000"), ("18 eggs", "18"), ("25\\%", "25 percent"),
    ("90^\\circ", "90 degrees"), ("Yes.", "yes"), ("NO", "no"), ("New York", "new york"),
    ("true", "True"), ("null", "None"), ("abc", "'abc'"), ('"abc"', "'abc'"), (" 7 ", "' 7 '"),
    ("{'a': 1, 'b': [true]}", '{"b": [True], "a": 1}'), ("{1, 2}", "{2,1}"), ("007", "'007'"),
    ("`[1, 2]`", "[1,2]"), ("$\\boxed{42}$.", "42"), ("```python\n(1,)\n```", "(1, )"),
    ("\\frac{1}{2}", "0.5"), ("\\dfrac12", "1/2"), ("1/2", "0.5"), ("2√3", "\\sqrt{12}"),
    ("(x+1)^2", "x**2 + 2*x + 1"), ("x = 5", "5"), ("2^10", "1,024"), ("pi/2", "\\frac{\\pi}{2}"),
    ("(\\frac{1}{2}, 3]", "(0.5, 3]"), ("2^{n+1}", "2 \\cdot 2^n"), ("x < 5", "5 > x"),
    ("(B)", "B"),
]  # fmt: skip
DIFFERENT = [
    ("'12'", "12"), ("True", "1"), ("[True]", "[1]"), ("[1]", "(1,)"), ("'a b'", "'a  b'"),
    ("'A'", "'a'"), ("A", "a"), ("heLLo", "hello"), ("5 km", "5 m"), ("5 million", "5"),
    ("5 millions", "5"), ("5万", "5"), ("5k", "5"), ("$5m", "5"), ("$5", "€5"), ("-5", "5"),
    ("3.10", "3.1.0"), ("9" * 30 + "1", "9" * 30 + "2"), ("9" * 5000 + "1", "9" * 5000 + "2"),
    ("not 5", "5"), ("5 or 6", "5"), ("5 # or 6", "5"), ("5!", "5"), ("007", "7"), ("{}", "set()"),
    ("1,000", "(1, 0)"), ("1,5", "15"), ("[1, 2]", "[2, 1]"), ("2024-01-02", "2024-02-01"),
    ("10-20", "20-30"), ("on", "no"), ("3x2", "2x3"), ("C++", "C"), ("x = 5", "y = 5"),
    ("\\frac{1}{3}", "0.333333"), ("\\pi", "3.14159265"), ("10^{-80}", "10^{-81}"), ("X+1", "x+1"),
    ("2^{200}", "2^{200}+1"), ("(1/2, 3)", "(3, 1/2)"), ("(1/2, 3)", "[1/2, 3]"), ("[1/2]", "0.5"),
    ("1/2, 3", "3, 1/2"), ("x < 5", "5"), ("x+y = 5", "5"), ("2 1/2", "21/2"), ("", "0"),
    ("(1/2, 10^{-80})", "(1/2, 10^{-81})"), ("\\sqrt{x^2}", "x"), ("2(1/2)", "2.5"),
    ("1+1 = 2", "2+2 = 4"), ("1 < 2", "3 < 4"), ("x < 5", "x <= 5"), ("2^3^2", "64"),
]  # fmt: skip


@pytest.mark.parametrize(("a", "b"), SAME)
def test_one_meaning_matches(a, b):
    assert same_answer(a, b) and same_answer(b, a)


@pytest.mark.parametrize(("a", "b"), DIFFERENT, ids=lambda text: text[:20])
def test_different_answers_stay_apart(a, b):
    for verbatim in (False, True):
        assert not same_answer(a, b, verbatim=verbatim)
        assert not same_answer(b, a, verbatim=verbatim)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Yes", "yes", False), ("done.", "done", False), ("1/2", "0.5", False),
        ("a b", "a  b", False), ("a\nb c", "a b\nc", True), ("1\n2\n", "1 2", True),
        ("18.0\n", "18", True), ("abc\n", "'abc'", True), ("{1: 2, 3: 4}", "{3:4,1:2}", True),
    ],
)  # fmt: skip
def test_printed_output_is_compared_verbatim(a, b, same):
    assert same_answer(a, b, verbatim=True) is same
    assert same_answer(b, a, verbatim=True) is same


def test_values_are_told_from_words():
    assert all(map(is_value, ["6", "$1,000", "[1, 'a']", "null", "'x'", "\\frac{1}{2}", "x^2+1"]))
    assert not any(map(is_value, ["", "Paris", "yes", "more than 5", "I/O", "use a lock"]))


@pytest.mark.parametrize(
    "text",
    [
        "9^9^9^9", "9**9**9**9", "9^{9^{9^{9}}}", "((99^{99})^{99})^{99}", "99999999!",
        "1e999999999", "(a+b+c+d+f+g)^{20}", "2^{999*999*999*999}", "\\sqrt[999999999]{2}",
        "(" * 5000, "-" * 9000 + "1",
        "\\binom{999999999}{99999999}", "2^{1/0.0000000001}", "\0", "\ud800", "0x" + "f" * 9000,
    ],
    ids=lambda text: ascii(text[:20]),
)  # fmt: skip
def test_costly_text_is_not_evaluated_in_any_thread(text):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(same_answer, text, "\\frac{1}{2}").result() is False


def test_code_in_an_answer_is_not_run(tmp_path):
    assert not same_answer(f"1+len(str(open({str(tmp_path / 'x')!r}, 'w')))", "1+1")
    assert not list(tmp_path.iterdir())


def test_plain_answers_do_not_load_the_maths_library():
    code = (
        "import sys; from advpanel.protocol.answers import same_answer as same;"
        "same('1/2', '0.6'), same('[1]', '[2]'), same('Paris', '5'); print('sympy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


ANSWERS = st.text() | st.text("0123456789+-/^,.$%(){}[]'\\ x\n", max_size=10)
LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab1 '", max_size=3),
    lambda items: st.lists(items, max_size=3) | st.dictionaries(st.text("ab"), items, max_size=3),
    max_leaves=6,
)


@given(ANSWERS, ANSWERS, st.booleans())
def test_matching_is_reflexive_and_symmetric(a, b, verbatim):
    assert same_answer(a, a, verbatim=verbatim)
    assert same_answer(a, b, verbatim=verbatim) == same_answer(b, a, verbatim=verbatim)


@given(LITERALS, LITERALS)
def test_literals_match_exactly_when_equal(a, b):
    first, second = (json.dumps(value, sort_keys=True) for value in (a, b))
    assert same_answer(repr(a), first)
    assert same_answer(repr(a), second) == (first == second)


@given(st.integers())
def test_a_number_matches_its_spellings_and_not_its_neighbour(number):
    assert same_answer(f"{number:,}", f"{number}.00")
    assert not same_answer(f"{number:,}", f"{number + 1}.00")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("6", "6"), ("Paris", "Paris"), ("It returns [1, 2]", "[1, 2]"), ("f(3) == 7", "7"),
        ("The answer is 42 because 6 times 7 is not 41.", "42"), ("No, because it leaks.", "No"),
        ("It prints `'a. b'`.", "'a. b'"), ("12*12 = 144", "144"), ("'not or'", "'not or'"),
        ("Add them.\nThat gives $\\boxed{\\frac{1}{2}}$.", "\\frac{1}{2}"),
        ("First 3, then 4.\n\n**Final answer:** 7", "7"), ('{"a": 1}', '{"a": 1}'),
        ("it does not return 5", None), ("more than 5", None), ("5 or 6", None), ("", None),
        ("The answer is not 5", None), ("I don't think the answer is 5", None), ("Is it 5?", None),
        ("It returns 5 or 6", None), ("f(3) != 7", None), ("Maybe it is 5", None),
        ("It is false that it returns 5", None), ("The design is sound", None),
        ("Queues suit this load better. The team is small, and the limit is 5", None),
        ('{"answer": [1, true, null]}', "[1, True, None]"), ('{"answer": null}', None),
        ('{"answer": ""}', "''"), ('{"why": "a "b"", "answer": [1]}', "[1]"),
        ('{"answer": "  a"}', "'  a'"), ('{"why": "the sum is cut o', None),
        ('{"why": "so", "answer": "12', None), ('<think>{"answer": 1}</think>{"answer": 2}', "2"),
    ],
)  # fmt: skip
def test_the_short_answer_of_an_outside_text(text, answer):
    assert read_outside(text)[1] == answer


@pytest.mark.parametrize("prose", ["One.\nTwo.", "It is \\(3\\).", 'It joins "a" and "b" up.'])
def test_a_malformed_reply_keeps_its_prose_and_answer(prose):
    reply = f'```json\n{{\n  "working": "{prose}",\n  "answer": "3"\n}}\n```'
    assert read_outside(reply) == (prose, "3")


@given(st.text() | st.text('{}":, answer5\n\\'))
def test_any_outside_text_is_read(text):
    assert read_outside(text)[1] != ""
