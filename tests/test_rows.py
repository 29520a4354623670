import gzip

import pytest

from advpanel.errors import UsageError
from advpanel.study.cases import read_cases
from advpanel.study.items import read_items

JSONL = '{"question": "Größe, in m?", "answer": 2}\n{"question": "a\\nb", "answer": [true]}\n'
CSV = 'question,answer\n"Größe, in m?",2\n"a\nb",[True]\n'


def cases(tmp_path, data, replay=(), limit=None):
    path = tmp_path / "rows"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return read_cases(path, replay, limit)


@pytest.mark.parametrize("text", [JSONL, CSV], ids=["jsonl", "csv"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: f"```text\n{text}```\n",
        lambda text: "\n" + text.replace("answer", " Answer") + "\n \n",
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, text, save):
    read = [(case.id, case.question, case.expected) for case in cases(tmp_path, save(text))]
    assert read == [("1", "Größe, in m?", "2"), ("2", "a\nb", "[True]")]


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_spreadsheet_with_a_title_and_empty_rows(tmp_path, separator):
    text = "[Draft] quiz,,\n\nID,Question,Answer\n,,\nq7,Why?,0\n".replace(",", separator)
    assert [(c.id, c.question, c.expected) for c in cases(tmp_path, text)] == [("q7", "Why?", "0")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "holds no questions"),
        ("prompt,answer\na,1\n", "header that names question and answer"),
        ("question,answer,Answer\na,1,2\n", "two columns named answer"),
        (CSV + "c,\n", "line 5, has no answer"),
        (CSV + "c,1,000\n", "line 5, has more cells"),
        (CSV + '"c,1\nd,2\n', "line 5, has a quote out of place"),
        ("question;answer\na;1,500\n", "comma is ambiguous"),
        (JSONL + '{"question": "c", "answer": null}', "line 3, has no answer"),
        (JSONL + '{"question": "c", "ans', "line 3, is not JSON"),
        (JSONL + '{"question": ["c"], "answer": 1}', "line 3, has a question that is not text"),
        (JSONL + '{"question": "\\ud800", "answer": 1}', "line 3, is not JSON"),
        ('[{"question": "c", "answer": 1}]', "one object a line"),
        (JSONL.encode("cp1252"), "Save it as UTF-8"),
        (gzip.compress(JSONL.encode(), mtime=0)[:-12], "Cannot read"),
    ],
)
def test_a_fault_is_named_even_past_the_limit(tmp_path, data, message):
    with pytest.raises(UsageError, match=message):
        cases(tmp_path, data, limit=1)


def test_recorded_replies_may_sit_in_a_csv_cell(tmp_path):
    text = 'question,answer,recorded\nWhy?,1,"{""a"": ""It is 1"", ""b"": null}"\n'
    (case,) = cases(tmp_path, text, replay=["b", "a"])
    assert [(reply.model, reply.text) for reply in case.recorded] == [("b", ""), ("a", "It is 1")]
    with pytest.raises(UsageError, match="names a twice"):
        cases(tmp_path, text, replay=["a", "a"])


def items(tmp_path, data):
    path = tmp_path / "rows"
    path.write_bytes(data.encode(errors="surrogateescape"))
    return list(read_items(path, {}, None, print))


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ('"never closed,x', "quote out of place"),
        ('"a"b,x', "quote out of place"),
        ("a,b,c", "more cells"),
        (",x", "no question"),
        ("caf\udce9,x", "Save it as UTF-8"),
        pytest.param("a" * 3000, "larger than", id="long"),
        pytest.param('"' + "a" * 3000 + '"', "larger than", id="long and quoted"),
    ],
)
def test_a_bad_csv_row_spoils_no_other(tmp_path, monkeypatch, bad, fault):
    monkeypatch.setattr("advpanel.study.rows.LONGEST_ROW", 1000)
    read = items(tmp_path, f'question,context\n{bad}\nplain,1\n"two\nlines",2\n')
    assert read[0].fault.startswith("Line 2 ") and fault in read[0].fault
    assert [(i.number, i.question, i.context) for i in read[1:]] == [
        (2, "plain", "1"), (3, "two\nlines", "2"),
    ]  # fmt: skip


def test_json_values_that_are_not_text(tmp_path):
    text = (
        '{"question": "a", "id": 0, "context": {"size": "groß"}, "challenge": false}\n'
        '\ufeff{"question": "b", "id": null, "context": NaN, "challenge": NaN}\n'
    )
    assert [(i.id, i.context, i.challenge) for i in items(tmp_path, text)] == [
        (0, '{"size": "groß"}', "False"), ("2", "", None),
    ]  # fmt: skip


def test_a_cell_that_says_question_is_not_a_header(tmp_path):
    with pytest.raises(UsageError, match="header that names question"):
        items(tmp_path, "text,kind\nWhy?,question\nBecause.,statement\n")
