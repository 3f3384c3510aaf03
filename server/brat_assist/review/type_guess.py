"""Heuristics that guess the span type of selected text, and detect a selection that is a whole passage."""

import re

from brat_assist.standoff.layers import CITATION, MENTION, PATENT_CITATION

_MAX_SPAN_LENGTH = 450  # characters; all spans in the pretrained models' training data are shorter
_MAX_MENTION_LENGTH = 175  # characters; 99% of the mentions in that data are shorter
_MAX_PLAIN_WORD_COUNT = 12  # in a citation with no year, volume or number

# Text is prose if this fraction of its words is lowercase. A citation with a title can reach the default fraction,
# but then ends in a year or a page number.
_DEFAULT_PROSE_FRACTION = 0.5
_PROSE_FRACTION_WITH_FINAL_NUMBER = 0.7
_MAX_WORDS_WITHOUT_PROSE_CHECK = 6

_PATENT_OFFICES = "US|EP|WO|W0|JP|DE|GB|UK|FR|CN|KR|CA|AU|CH|PCT"  # OCR misreads WO as W0
_PATENT_NUMBER = re.compile(
    rf"\b(?:{_PATENT_OFFICES})[ /-]{{0,2}}(?:(?<!US)[AB]\d?[ -]?|[- ][AB]\d?[ -]?|[A-Z]{{2}} ?)?\d[\d ,./-]{{4,}}\d"
    r"|\b(?i:pat(?:ents?|\.)|ser(?:ial|\.))\s*(?i:application\s+|publication\s+)?(?i:nos?\b\.?\s*)?\d[\d ,./-]{4,}\d"
)
_PATENT_WORDS = re.compile(r"(?i:\bpatent|\bbrevet|\bpat\b|\bapplication (?:no|ser))|^(?:[A-Z]{2} ?\d|U\. ?S\.)")
_LONG_NUMBER = re.compile(r"\d[\d ,./-]{4,}\d")
_SCHOLARLY_CUE = re.compile(
    r"\b(?:(?:1[89]|20)\d\d\b|et\.? al\b|supra\b|ibid\b|pp\.|[Vv]ol\.)"
    r"|[A-Z][\w.]*[.,\s]+\d+ ?: ?\d|\d ?: ?\d+ ?[-–] ?\d+(?![\d:])"  # a volume and its pages, but not a ratio
)
_LOWER_CASE_WORD = re.compile(r"(?!et$|al\.)[^\W\d_]+(?:-\w+)*[,;.]?")
_FINAL_NUMBER = re.compile(r"(?:\d{3}\w*|[\d)][,:] ?\d+ ?[-–] ?\d+)\W*$")
_SENTENCE_BREAK = re.compile(r"[a-z]{3}[.?!]\s+[A-Z]")
_POSSIBLE_SENTENCE_BREAK = re.compile(r"[a-z\d][.?!]\s+[A-Z][a-z]* +[a-z\d]")
_BLANK_LINE = re.compile(r"\n\s*\n")


def contains_patent_number(text: str) -> bool:
    return _PATENT_NUMBER.search(text) is not None


def guess_span_type(text: str, *, allow_mentions: bool) -> str:
    """Guess the built-in type of the selected `text`. `allow_mentions` is whether the document has coreference."""
    if contains_patent_number(text) or _LONG_NUMBER.fullmatch(text):
        return PATENT_CITATION
    if _LONG_NUMBER.search(text) and _PATENT_WORDS.search(text):
        return PATENT_CITATION
    return MENTION if allow_mentions and not _SCHOLARLY_CUE.search(text) else CITATION


def is_plausible_citation(text: str) -> bool:
    is_scholarly = _SCHOLARLY_CUE.search(text) is not None and len(text.split()) > 1
    is_patent = guess_span_type(text, allow_mentions=True) == PATENT_CITATION
    return (is_scholarly or is_patent) and not _is_prose(text)


def is_passage(text: str, type: str) -> bool:
    """Return whether `text` is too long or too much like prose to be a span of `type`."""
    if len(text) > _MAX_SPAN_LENGTH or _BLANK_LINE.search(text):
        return True
    plain_word_count = 0 if type == PATENT_CITATION or _SCHOLARLY_CUE.search(text) else len(text.split())
    if plain_word_count > _MAX_WORDS_WITHOUT_PROSE_CHECK and _POSSIBLE_SENTENCE_BREAK.search(text):
        return True
    if type == MENTION:
        return len(text) > _MAX_MENTION_LENGTH or _SENTENCE_BREAK.search(text) is not None
    return plain_word_count > _MAX_PLAIN_WORD_COUNT or _is_prose(text)


def _is_prose(text: str) -> bool:
    words = text.split()
    lower_case_count = sum(word[0].islower() and bool(_LOWER_CASE_WORD.fullmatch(word)) for word in words)
    threshold = _PROSE_FRACTION_WITH_FINAL_NUMBER if _FINAL_NUMBER.search(text) else _DEFAULT_PROSE_FRACTION
    return len(words) > _MAX_WORDS_WITHOUT_PROSE_CHECK and lower_case_count >= threshold * len(words)
