import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazewire.nodes.summary.document import Document
from gazewire.nodes.summary.sentences import join_words, sentence_numbers, split_text


def sentences(text, language=None):
    return [join_words(words) for part in split_text(text, language) for words in part]


@pytest.mark.parametrize(
    "expected",
    [
        ["Prof. Lee paid $3.50 for it, e.g. in cash.", "Was it worth it?", "Yes!"],
        ['She said "Stop."', "Nobody did."],
        ["Он пришёл домой.", "Было поздно."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_chinese_is_split_and_joined_without_spaces():
    assert sentences("今天下雨。我们在家看书。") == ["今天下雨。", "我们在家看书。"]


def test_a_language_brings_its_own_abbreviations():
    assert len(sentences("Er kam am 3. Oktober an. Es regnete.", "de")) == 2


def test_wrapped_lines_are_joined_but_a_heading_stands_alone():
    text = "Tides\r\nThe moon pulls the water of the\r\nAtlantic towards it, twice a day.\r\n"
    assert sentences(text) == [
        "Tides",
        "The moon pulls the water of the Atlantic towards it, twice a day.",
    ]


@pytest.mark.parametrize("marks", [("1.", "2."), ("1)", "2)"), ("-", "-"), ("•", "•")])
def test_each_item_of_a_list_is_a_sentence_with_its_mark(marks):
    lines = ["Before you leave home:", f"{marks[0]} Shut all the doors", f"{marks[1]} feed the cat"]
    assert sentences("\n".join(lines)) == lines


def test_a_wrapped_line_that_begins_with_a_dash_is_no_item():
    text = "The tide came in, and quickly\n- as it always does in spring."
    assert sentences(text) == [text.replace("\n", " ")]


@given(st.lists(st.text(st.sampled_from("aB.?\"' \n。字é😀"), max_size=5), max_size=30))
def test_any_words_get_consecutive_numbers_from_0(words):
    numbers = sentence_numbers(words)
    assert len(numbers) == len(words)
    assert numbers == sorted(numbers)
    assert set(numbers) == set(range(len(set(numbers))))


def test_terms_are_lemmas_without_stop_words_or_punctuation():
    text = 'The geese were in the farmer\'s barns, and "he" fed a goose.'
    assert Document.of_text(text).terms == ["goose", "farmer", "barn", "feed"]


def test_other_languages_match_inflections_too():
    text = "Il cavallo corre nella valle. I cavalli dormono."
    assert "cavall" in Document.of_text(text).terms
    assert Document.of_text(text, "it").terms.count("cavallo") == 1
    assert "cavalli" not in Document.of_text(text, "it").terms


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Whales sing. Dolphins whistle.", "en"),
        ("To by bylo dobré, ale to nejde.", "und"),
        ("La table du salon est couverte de livres et de journaux.", "und"),
    ],
)
def test_english_is_recognised_even_without_small_words(text, language):
    assert Document.of_text(text).language == language
