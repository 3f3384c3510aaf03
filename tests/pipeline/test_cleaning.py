import re
import textwrap
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brat_assist.nlp.language_detection import is_english
from brat_assist.pipeline.cleaning import clean_text
from brat_assist.pipeline.models import Models
from brat_assist.standoff.document import Span
from harness import EXAMPLES

TEXT_VARIANTS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "wrapped": lambda text: "\n".join(textwrap.fill(line, 37) for line in text.split("\n")),
    "blank lines": lambda text: "\n\n" + text.replace("\n\n", " \n\t\n\n"),
    "soft hyphens": lambda text: text.replace("tion", "\xadtion"),
}


@pytest.fixture(scope="module")
def models():
    return Models()


@pytest.mark.parametrize("example", ["patent-german", "patent-speech-recognition", "abstract-retrieval"])
def test_whitespace_and_encoding_variants_get_the_same_suggestions(models, example):
    def list_suggestions(text):
        return [
            (clean_text(text[suggestion.span.start : suggestion.span.end]).text, suggestion.probability)
            for suggestion in models.suggest(text).spans
        ]

    text = (EXAMPLES / f"{example}.txt").read_text(encoding="utf-8")
    expected = list_suggestions(text)
    assert expected
    for name, transform in TEXT_VARIANTS.items():
        assert list_suggestions(transform(text)) == expected, name


@pytest.mark.parametrize("text", ["", " ", "\ufeff", "😀", "-", "a" * 5000])
def test_a_text_with_no_words_gets_no_suggestion(models, text):
    assert models.suggest(text).spans == ()


@given(st.text("ab-😀 \t\n\r\xa0\ufeff\xad\u0301"))
def test_clean_text_has_normalized_whitespace_and_maps_back_to_the_original(original):
    cleaned = clean_text(original)
    assert cleaned.text == cleaned.text.strip()
    assert set(re.findall(r"\s+", cleaned.text)) <= {" ", "\n\n"}
    for offset, char in enumerate(cleaned.text):
        if char in "b-😀":
            span = cleaned.to_original(Span(offset, offset + 1, "X"))
            assert original[span.start] == char
            assert cleaned.from_original(span).start == offset


def test_english_is_distinguished_from_other_languages():
    texts = {path.stem: path.read_text(encoding="utf-8") for path in EXAMPLES.glob("*.txt")}
    assert [name for name, text in texts.items() if not is_english(text)] == ["patent-german"]
    assert is_english(texts["patent-claims"].upper())
