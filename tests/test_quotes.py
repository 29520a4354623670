import pytest
from hypothesis import given
from hypothesis import strategies as st

from advpanel.evidence.quotes import is_quoted, normalise

WORDS = st.lists(st.text("abcdeéжλ019", min_size=1, max_size=6), min_size=1, max_size=12)
GAPS = st.text(" \t\n\r\xa0\u3000", min_size=1, max_size=3)


@pytest.mark.parametrize(
    ("quote", "source"),
    [
        ("the cache is cold", "Then the  cache\n   is cold."),
        ('it\'s "safe" - mostly...', "it’s “safe” — mostly…"),
        ('"the cache is cold."', "the cache is cold, we think"),
        ("f([1,2])", "call `f([1, 2])` now"),
        ("12 * 12 = 144", "12×12=144"),
        ("cafe\u0301", "café"),
        ("キャッシュが 無効", "原因はキャッシュが無効なことです。"),
        ("x is 5", "x is 5. 3 more follow"),
    ],
)
def test_white_space_and_typography_do_not_matter(quote, source):
    assert is_quoted(quote, source)


@pytest.mark.parametrize(
    ("quote", "source"),
    [
        ("", "anything"),
        ("...", "wait..."),
        ("safe", "unsafe"),
        ("we can", "we can’t"),
        ("is 14", "it is 144"),
        ("is 1", "it is 1.5"),
        ("5 km", "1.5 km"),
        ("costs 1", "it costs 1,000"),
        ("1.5", "step 1. 5 remain"),
        ("now here", "nowhere"),
        ("a < b", "a <= b"),
        ("Safe", "safe"),
        ("it is ... safe", "it is not safe"),
    ],
)
def test_other_words_are_not_a_quote(quote, source):
    assert not is_quoted(quote, source)


@given(WORDS, WORDS, WORDS, GAPS)
def test_a_run_of_words_matches_however_it_is_spaced(before, quoted, after, gap):
    assert is_quoted(" ".join(quoted), gap.join(before + quoted + after))


@given(WORDS, st.integers(0, 80))
def test_one_added_letter_breaks_a_quote(words, at):
    source = " ".join(words)
    assert not is_quoted(f"{source[:at]}z{source[at:]}", source)


@given(WORDS, st.sampled_from("a9ж"))
def test_part_of_a_word_is_not_a_quote(words, letter):
    quote = " ".join(words)
    assert not is_quoted(quote, quote + letter)
    assert not is_quoted(quote, letter + quote)


@given(st.text("ab1 .,\n`“”—…。日本（）\u200b"))
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)
