"""Finds short forms, which refer to a work cited in full elsewhere, by rules: gold seldom annotates them."""

import re
from collections.abc import Container, Iterator
from enum import Enum

from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CITATION, PATENT_CITATION

_NOT_A_NAME = (
    "See|Also|And|In|As|The|This|These|Cf|By|Of|For|From|Both|Example|Examples|Table|Section|Figure|Fig|Formula|"
    "Scheme|Step|Method|Part|However|Thus|Recently|Similarly|Briefly|January|February|March|April|May|June|July|"
    "August|September|October|November|December|Inc|Ltd|Press"
)
_PARTICLES = r"(?:(?:[Vv][ao]n|[Dd]e[nrl]?|[Dd][iau]|[Ll][ae]|[Tt]e[nr]) ){0,2}"
_CAPITALIZED = r"(?:[OD]['’] ?)?[A-ZÀ-ÞĀ-Ž][a-zß-ÿā-ž][^\W\d_]{0,25}(?:-[^\W\d_]{2,25})?"
SURNAME = rf"{_PARTICLES}(?!(?:{_NOT_A_NAME})\b){_CAPITALIZED}"
ET_AL = r",? et\.? ?a(?:[lL1Ih]\b|[/!])(?:\.| \.(?=,))?"
YEAR = r"(?:1[89]|20)\d\d[a-f]?"
_PERSON = rf"{SURNAME}(?:,? (?:[A-Z]\. ?){{0,2}}[A-Z]{{1,2}}\b\.?)?"
AUTHORS = rf"(?<![\w'’-]){_PERSON}(?:(?:(?:, {_PERSON}){{1,3}},)?,? (?:and|&|und) {_PERSON})?(?: ?(?:{ET_AL}))?"

_BACK = r"(?:supra\b(?!-)|[Ii]bid(?:em\b|\b\.?)|(?:op|loc)\. ?cit\b\.?|a\. ?a\. ?O\.)"
_PAGES = r"(?:,? (?:at (?:pages? |pp?\. ?)?|pages? |pp?\. ?)\d{1,5}(?: ?[-–] ?\d{1,5})?)?"
_BACK_IN_BRACKETS = rf"\((?:{YEAR},? )?{_BACK}{_PAGES}\)"
_BACK_IN_LINE = rf"(?:\( ?{YEAR} ?\),? |{YEAR},? )?{_BACK}(?:, {YEAR})?{_PAGES}"
_BACK_FORM = re.compile(rf"{AUTHORS} ?,? ?(?:{_BACK_IN_BRACKETS}|{_BACK_IN_LINE})")
_BACK_THEN_NAME = re.compile(rf"{_BACK_FORM.pattern}[,;.]? (?:and )?(?={_PERSON}(?:{ET_AL}| and | & ))")
_RANGE = r"\d{1,5}(?: ?[-–] ?\d{1,5})?"
_PART = r"(?:cols?\.|columns?|lines?|ll?\.|claims?|paragraphs?|paras?\.|¶+|FIGS?\.|Figs?\.)"
_LOCATOR = rf"{_PART} ?\[?{_RANGE}\]?"
_LOCATORS = rf"(?:,? (?:at )?{_LOCATOR}(?:, {_LOCATOR})?|,? at \d{{1,3}}:{_RANGE}|{_PAGES})"
# "Id." is also short for "identifier", and the name of a formula, so it must open a sentence or a bracket.
_ID = (
    r"(?:(?:^|(?<=[.”\")] )|(?<=\n))Id|(?:(?<=[Ss]ee )|(?<=also ))[Ii]d|(?<=\()[Ii]d(?=\.\)|\.,? (?:at|p)))"
    r"\.(?! ?No\b| ?\d)"
)
_IBID = re.compile(rf"(?:\b[Ii]bid(?:em\b|\b\.?)|{_ID}){_LOCATORS}")
_BACK_WORDS = tuple(map(re.compile, ("supra", "bid(?<=[Ii]bid)", r"d\.(?<=\b[Ii]d\.)", r"cit\b", r"O\.(?<=[. ]O\.)")))

_AUTHOR_YEAR = re.compile(rf"{AUTHORS}(?: ?,? ?\( ?{YEAR} ?\)|(?: ?, ?| |(?<=\.)){YEAR}(?![\w-])){_PAGES}")
_AUTHORS_ALONE = re.compile(rf"(?<![\w'’-]){SURNAME}(?:{ET_AL})")
_ET_AL = re.compile(r" et\.? ?a[lL1I/h]")
_YEAR = re.compile(YEAR)
_APOSTROPHES = "'’‘`′"
_PATENT_NICKNAME = re.compile(rf"[{_APOSTROPHES}]\d{{3}} (?:[Pp]atent|[Aa]pplication|[Pp]ublication)\b")
_WHOLE_FORM = re.compile(
    f"(?P<AUTHOR_YEAR>{_AUTHOR_YEAR.pattern})|(?P<IBID>[Ii](?:bid(?:em)?|d)\\.?{_LOCATORS})"
    f"|(?P<AUTHORS>{_AUTHORS_ALONE.pattern})|(?P<NICKNAME>{_PATENT_NICKNAME.pattern})"
)
_MAX_FORM_LENGTH = 80  # characters from an anchor to either end of its short form

_ENDS_BACK = re.compile(rf"{_BACK}(?:, {YEAR})?{_PAGES}\)?$")
_BARE_NAMES = re.compile(r"(?P<names>(?:(?! et )[^\d(])+?),? \(?supra")
_WORD = re.compile(r"[^\W\d_]{2,}")
_NOUN_ENDING = re.compile(r"\w{3}(?:[st]ions?|ments?|ities|ology|ures|ives|ides|sis|ants|ents|ems|ques)$")


class Form(Enum):
    """The values are stored in models, as part of the categories that a team rejects."""

    FULL = "FULL"
    AUTHOR_YEAR = "AUTHOR_YEAR"  # Okafor and Lind (1998)
    BACK = "BACK"  # Okafor, supra, at 12
    IBID = "IBID"
    AUTHORS = "AUTHORS"  # Okafor et al.
    NICKNAME = "NICKNAME"  # the '796 patent


def classify_form(citation: str) -> Form:
    if len(citation) > _MAX_FORM_LENGTH:
        return Form.FULL
    if match := _WHOLE_FORM.fullmatch(citation):
        return Form[str(match.lastgroup)]
    has_keyword = any(word in citation for word in ("supra", "bid", "cit"))
    return Form.BACK if has_keyword and _ENDS_BACK.search(citation) else Form.FULL


def find_back_references(text: str) -> list[Span]:
    """Find forms with "supra", "ibid." or "op. cit.". "As described supra" names no work, and is excluded."""
    anchors = sorted(match.start() for pattern in _BACK_WORDS for match in pattern.finditer(text))
    named = list(_match_near_anchors(text, anchors, _BACK_FORM))
    ends = {span.end for span in named}
    ibids = _match_near_anchors(text, anchors, _IBID)
    return sorted(named + [span for span in ibids if ends.isdisjoint((span.end, span.end + 1))])


def is_possible_heading(short_form: str, common_words: Container[str]) -> bool:
    """Return whether the names before "supra" are ordinary words, as in "Materials and Methods, supra"."""
    bare = _BARE_NAMES.match(short_form)
    names = _WORD.findall(bare["names"].lower()) if bare else []
    return bool(names) and all(name in common_words or _NOUN_ENDING.search(name) for name in names)


def trim_leading_short_form(text: str, span: Span) -> Span:
    """Trim a short form that precedes another citation in `span`: "Cho, supra, Berg et al., Cell 1:2"."""
    has_supra = text.find("supra", span.start, span.end) >= 0
    match = has_supra and _BACK_THEN_NAME.match(text, span.start, span.end)
    return Span(match.end(), span.end, span.type) if match else span


def find_author_years(text: str) -> list[Span]:
    """Find forms such as "Okafor and Lind (1998)"."""
    return list(_match_near_anchors(text, [match.start() for match in _YEAR.finditer(text)], _AUTHOR_YEAR))


def find_bare_authors(text: str) -> list[Span]:
    """Find forms such as "Okafor et al."."""
    return list(_match_near_anchors(text, [match.start() for match in _ET_AL.finditer(text)], _AUTHORS_ALONE))


def find_patent_nicknames(text: str) -> list[Span]:
    """Find forms such as "'796 patent"."""
    offsets = sorted(offset for char in _APOSTROPHES for offset in _find_offsets(text, char))
    matches = (_PATENT_NICKNAME.match(text, offset) for offset in offsets)
    return [Span(*match.span(), PATENT_CITATION) for match in matches if match]


def _find_offsets(text: str, char: str) -> Iterator[int]:
    """Yield the offsets of `char`. `str.find` is many times faster than a pattern that starts with a set."""
    offset = -1
    while (offset := text.find(char, offset + 1)) >= 0:
        yield offset


def _match_near_anchors(text: str, anchors: list[int], pattern: re.Pattern[str]) -> Iterator[Span]:
    """Yield the matches of `pattern` that contain one of `anchors`. Searching the whole text is too slow."""
    previous_end = 0
    for anchor in anchors:
        start = max(previous_end, anchor - _MAX_FORM_LENGTH)
        for match in pattern.finditer(text, start, anchor + _MAX_FORM_LENGTH):
            if match.start() <= anchor < match.end():
                previous_end = match.end()
                yield Span(*match.span(), CITATION)
                break
