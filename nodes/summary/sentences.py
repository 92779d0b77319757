"""Cutting text into paragraphs, sentences and words, and putting words together again."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Sequence

import sentencex

from gazewire.stream.errors import GazewireError

MOST_WORDS = 200_000
# Chinese and Japanese put no space between words, so each character counts as one.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_WIDE_PUNCTUATION = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f"
_WORD = re.compile(rf"[{UNSPACED}][{_WIDE_PUNCTUATION}]*|[^\s{UNSPACED}]+")
_TAKES_NO_SPACE = re.compile(f"[{UNSPACED}{_WIDE_PUNCTUATION}]")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’»)\]]*$")
_LIST_MARK = re.compile(r"(?:[-*•–]|\d{1,2}[.)])(?=\s|$)")

Paragraph = list[list[str]]  # sentences, each a list of words


def sentence_numbers(words: Sequence[str], language: str | None = None) -> list[int]:
    """The sentence, from 0, of each word of a running text.

    `language` is a code such as "de". English rules, the default, serve most languages.
    """
    pieces = _spaced(words)
    found = sentencex.get_sentence_boundaries(language or "en", "".join(pieces))
    ends = [sentence["end_index"] for sentence in found]
    # A word is placed by its last character, so no word is ever cut in two.
    places = [bisect.bisect_left(ends, end) for end in itertools.accumulate(map(len, pieces))]
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    return [numbers[place] for place in places]


def split_text(text: str, language: str | None = None) -> list[Paragraph]:
    """A plain text's paragraphs. Lines that were merely wrapped are joined again."""
    if next(itertools.islice(_WORD.finditer(text), MOST_WORDS, None), None):
        raise GazewireError(f"the text is over the limit of {MOST_WORDS:,} words")
    paragraphs = []
    for words in _paragraph_words(unicodedata.normalize("NFC", text)):
        marks = int(len(words) > 1 and bool(_LIST_MARK.match(words[0])))  # "1." is no sentence
        numbered = zip([0] * marks + sentence_numbers(words[marks:], language), words, strict=True)
        groups = itertools.groupby(numbered, key=lambda pair: pair[0])
        paragraphs.append([[word for _, word in group] for _, group in groups])
    return paragraphs


def join_words(words: Sequence[str]) -> str:
    return "".join(_spaced(words))


def space_between(before: str, after: str) -> str:
    unspaced = not before or _TAKES_NO_SPACE.match(before[-1]) or _TAKES_NO_SPACE.match(after)
    return "" if unspaced else " "


def _spaced(words: Sequence[str]) -> list[str]:
    return [space_between(before, word) + word for before, word in itertools.pairwise(["", *words])]


def _paragraph_words(text: str) -> list[list[str]]:
    lines = [line.strip() for line in text.splitlines()]
    width = max(map(len, lines), default=0)
    paragraphs: list[list[str]] = [[]]
    for line, following in itertools.pairwise([*lines, ""]):
        paragraphs[-1] += _WORD.findall(line)
        if (
            not following
            or _ends_paragraph(line, following, width)
            or _begins_item(following, after=paragraphs[-1])
        ):
            paragraphs.append([])
    return [words for words in paragraphs if words]


def _begins_item(line: str, after: list[str]) -> bool:
    """A wrapped line may begin with a dash or a number too, but in mid-sentence."""
    if not (after and _LIST_MARK.match(line)):
        return False
    return bool(_LIST_MARK.match(after[0]) or _SENTENCE_END.search(after[-1]))


def _ends_paragraph(line: str, following: str, width: int) -> bool:
    """True after a heading, or a paragraph that has one line to itself."""
    if following[0].islower():
        return False
    if _SENTENCE_END.search(line):
        return len(line) > 120 or len(line) < 0.6 * width
    return len(line) < 0.6 * min(width, 100)
