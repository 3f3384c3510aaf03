"""Parses the patents that a citation names, each with its number in the EPO's format."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from brat_assist.citations.works.offices import OFFICE


@dataclass(frozen=True, slots=True)
class Patent:
    office: str
    digits: str  # with the letters of a US series, as in RE41234
    kind: str = ""
    series: str = ""  # where an office uses the same digits for different documents

    @property
    def number(self) -> str:
        return self.office + self.digits

    @property
    def work_id(self) -> str:
        """The same for an application's publication and its grant, if they share a number."""
        return f"{self.number}-{self.series}" if self.series else self.number


@dataclass(frozen=True, slots=True)
class _Heading:
    """The text before a list of numbers, and the office and kind code that it gives them."""

    office: str
    words: str  # in lower case
    kind: str

    def contains(self, pattern: str) -> bool:
        return re.search(pattern, self.words) is not None

    @property
    def is_application(self) -> bool:
        """Whether the numbers are those given at filing, and not at publication."""
        is_published = self.contains(r"publ|pub\.|laid|open|kokai|examined")
        return self.contains("appl|ser|ussn|特願") and not is_published


_FILED_IN = re.compile(r",?\s+filed\s(?:on\s[\w\s.,]{8,20}?)?(?:in|with)\s")
_IGNORED_TEXT = re.compile(
    r"(?:\d\d? )?\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.? (?:\d\d?, ?)?\d{4}\b"
    r"|\((?:19|20)\d\d\)|(?<=\d), (?:19|20)\d\d(?! ?[-–/]? ?\d)|\[[^\][]*\]"
    r"|\b(?:[Pp]ages?|pp\.|lines?|paragraphs?) ?\d+ ?[-–] ?\d+|\b[Dd]ocket\b[^\d;)]{0,20}[^ ;)]*"
    # An inventor or a firm may have the name of an office, as in "5,111,222 to French".
    r"|(?<=\d),? (?:to|by) [A-Z][a-z]+|(?<=\d) \([A-Z][a-z][^\d()]*\)(?=\D{0,20}\d)"
)
_NEXT_HEADING = re.compile(
    r"(?<=\d)\D*?\b(?P<words>(?:pat(?:ent)?|appl(?:ication|n)?|ser(?:ial)?|pub(?:lication)?|laid)s?\b\D*)",
    re.IGNORECASE,
)
_PCT = re.compile(r"PCT\D{0,40}?[ /7-]?(?!WO)(?P<office>[A-Z]{2})[ /]?(?P<year>\d{4}|\d\d) ?/ ?(?P<serial>\d{3,6})")
_LEADING_KIND = re.compile(r"[- ]{0,2}(?:(OS|AS|PS)|([ABCTUY](?:[1-4](?=-| 0| \d ))?))(?![A-Za-z])")
_GERMAN_KINDS = {"OS": "A", "AS": "B", "PS": "C"}
_KIND = re.compile(
    r"[ -]?\(?([ABCEHPSTUY])(?: ?(\d)(?![\d,./-]?\d| \d)|(l))?"  # OCR reads A1 as Al
    r"(?![A-Za-z\d]|\. ?[A-Z]\.|[A-Z]{0,2}[- .]?\d)"  # the start of a word, or of the next number
)

_THREE_DIGITS = r"\d\ ?\d\ ?\d"  # OCR puts spaces anywhere
_US = re.compile(
    rf"""(?<!\d)(?:
        (?<![A-Za-z])(?P<letters>R[Ee]|PP|Des|D|H)\.?\ ?(?:No\.\ ?)?(?P<lettered>\d{{1,3}},\ ?\d{{3}}|\d{{3,7}})
      | (?P<year>20[0-4]\d)[-/\ ]{{0,2}}(?P<published>\d{{6,7}}|(?<=/)\d{{5,8}})
      | (?P<code>\d\ ?\d|\d)\ ?/\ ?(?P<serial>{_THREE_DIGITS}[,.\ ]{{0,2}}{_THREE_DIGITS})
      | (?P<granted>(?:0{{0,2}}|1)\d[,.\ ]{{0,3}}{_THREE_DIGITS}[,.\ ]{{0,3}}{_THREE_DIGITS}
          | \d{{1,3}},\ ?\d{{3}}(?!,\d) | \d{{4,8}})
    )(?!\d)""",
    re.VERBOSE,
)
_US_SERIES = {"reissue": "RE", "plant": "PP", "design": "D"}
_WO = re.compile(
    r"(?<!\d)((?:19|20)\d\d|\d ?\d)(?: ?[-/] ?| ?)"  # the year
    r"(\d{5,6}|\d{1,5}[ ,]\d{1,4}(?![\d/])|\d{4})(?!\d)"
)
_NUMBER_RUN = re.compile(r"\d+(?:(?: ?[-–/,.] ?| )\d+)*")
_COMMA = re.compile(r", |,(?=\d{1,4}[-/]\d)")
_CHECK_DIGIT = re.compile(r"[.-] ?\d$")
_YEAR_FIRST = re.compile(r"((?:19|20)\d\d|\d\d?)(?: ?[-–/] ?| (?=\d{4,6}$))(\d[\d, ]{1,7})")
_YEAR_LAST = re.compile(r"(\d[\d,]{2,6}) ?/ ?((?:19|20)?\d\d)")
_YEAR_UNSEPARATED = re.compile(r"(\d\d)(\d{3,6})")  # after the era's letter, as in JPH0912345
_TAIWANESE = re.compile(r"\b([IMD])[- ]?(\d{3},?\d{3})(?!\d)")
_MIN_DIGITS, _MAX_DIGITS = 5, 13


@lru_cache(maxsize=4096)
def parse_patents(citation: str, office: str = "") -> tuple[Patent, ...]:
    """Parse each number in `citation`. If it names no office, `office` applies, or else the number's format."""
    citation = _IGNORED_TEXT.sub(";", citation)
    patents = [_parse_pct_application(match) for match in _PCT.finditer(citation)]
    for part in _split_by_office(_PCT.sub(";", citation), office):
        for heading, numbers in _split_by_heading(*part):
            patents += _PARSERS.get(heading.office, _parse_national)(heading, numbers)
    return tuple({patent.work_id: patent for patent in patents}.values())


def find_filing_office(text: str, end: int) -> str:
    """Return the office named after the offset `end`, as in "No. 2006-113460, filed in Japan"."""
    filed = _FILED_IN.match(text, end)
    office = filed and OFFICE.search(text, filed.end(), filed.end() + 30)
    return str(office.lastgroup) if office else ""


def _split_by_office(citation: str, office: str) -> Iterator[tuple[_Heading, str]]:
    """Split `citation` wherever it names an office."""
    mentions = list(OFFICE.finditer(citation))
    opening = citation[: mentions[0].start()] if mentions else citation
    if re.search(r"\d{3}", opening):
        american = re.search(r"\d, ?\d{3}, ?\d{3}|\d\d/\d{3},\d{3}|20\d\d[-/]?0\d{6}", opening)
        if mentions:
            office = str(mentions[0].lastgroup)
        elif not office and american:
            office = "US"
        elif not office and re.search(r"(?i)\b(?:hei|sho)\b", opening):
            office = "JP"
        if office:
            yield _Heading(office, citation.lower(), ""), opening
    start = 0
    ends = [*(mention.start() for mention in mentions[1:]), len(citation)]
    for mention, end in zip(mentions, ends, strict=False):
        leading = _LEADING_KIND.match(citation, mention.end())
        numbers = citation[leading.end() if leading else mention.end() : end]
        if first := re.search(r"\d", numbers):
            kind = (leading[2] or "") if leading else ""
            if leading and leading[1] and mention.lastgroup == "DE":
                kind = _GERMAN_KINDS[leading[1]]
            words = citation[start : end - len(numbers) + first.start()].lower()
            yield _Heading(str(mention.lastgroup), words, kind), numbers
            start = end


def _split_by_heading(heading: _Heading, numbers: str) -> Iterator[tuple[_Heading, str]]:
    """Split `numbers` where another document type is named, as in "10/111,222, now Pat. No. 7,333,444"."""
    start = 0
    for match in _NEXT_HEADING.finditer(numbers):
        yield heading, numbers[start : match.start("words")]
        heading, start = _Heading(heading.office, match[0].lower(), ""), match.start("words")
    yield heading, numbers[start:]


def _parse_kind(heading: _Heading, numbers: str, end: int) -> str:
    after = _KIND.match(numbers, end)
    return after[1] + ("1" if after[3] else after[2] or "") if after else heading.kind


def _extract_digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _expand_year(text: str) -> int:
    year = int(_extract_digits(text))
    return year if year > 100 else year + (1900 if year >= 45 else 2000)


def _parse_pct_application(match: re.Match[str]) -> Patent:
    year, serial = _expand_year(match["year"]), int(match["serial"])
    digits = f"{year}{serial:06}" if year >= 2004 else f"{year % 100:02}{serial:05}"
    return Patent(match["office"], digits, "W", "pct")


def _parse_american(heading: _Heading, numbers: str) -> Iterator[Patent]:
    for match in _US.finditer(numbers):
        series = ""
        if match["letters"]:
            letters = match["letters"].upper().replace("DES", "D")
            digits = letters + _extract_digits(match["lettered"]).lstrip("0")
        elif match["year"]:
            digits = match["year"] + match["published"].zfill(7)
        elif match["code"]:
            digits = _extract_digits(match["code"]).zfill(2) + _extract_digits(match["serial"])
            series = "application"
        else:
            digits = _extract_digits(match["granted"]).lstrip("0")
            if len(digits) != 7 and heading.is_application:
                digits, series = _extract_digits(match["granted"]), "application"
            elif len(digits) < 7:
                letters = next((code for word, code in _US_SERIES.items() if heading.contains(word)), "")
                digits = letters + digits
        if len(digits) >= _MIN_DIGITS or digits[:1].isalpha():
            yield Patent("US", digits, _parse_kind(heading, numbers, match.end()), series)


def _parse_international(heading: _Heading, numbers: str) -> Iterator[Patent]:
    for match in _WO.finditer(numbers):
        year, serial = _expand_year(match[1]), int(_extract_digits(match[2]))
        # Serial numbers got a sixth digit in the middle of 2002, and years two more in 2004.
        width = 6 if (year, serial) > (2002, 51230) else 5
        digits = f"{year if year >= 2004 else year % 100:02}{serial:0{width}}"
        if year >= 1978:
            yield Patent("WO", digits, _parse_kind(heading, numbers, match.end()))


def _split_numbers(heading: _Heading, numbers: str) -> Iterator[tuple[str, str]]:
    """Yield the text and kind code of each number. A comma separates either two numbers or thousands."""
    for run in _NUMBER_RUN.finditer(numbers):
        texts: list[str] = []
        for piece in _COMMA.split(run[0]):
            if texts and min(len(_extract_digits(piece)), len(_extract_digits(texts[-1]))) < _MIN_DIGITS:
                texts[-1] += piece
            else:
                texts.append(piece)
        if _MIN_DIGITS <= len(_extract_digits(texts[-1])) <= _MAX_DIGITS:
            yield from ((number, heading.kind) for number in texts[:-1])
            yield texts[-1], _parse_kind(heading, numbers, run.end())


def _parse_japanese(heading: _Heading, numbers: str) -> Iterator[Patent]:
    """Parse Japanese numbers. Until 2000 they start with the imperial year. Each kind has its own series."""
    for number_text, kind in _split_numbers(heading, numbers):
        if dated := _YEAR_LAST.fullmatch(number_text):
            digits = f"{_to_imperial_year(_expand_year(dated[2]))}{_extract_digits(dated[1]):0>6}"
        elif dated := _YEAR_FIRST.fullmatch(number_text) or (
            _YEAR_UNSEPARATED.fullmatch(number_text) if heading.contains("jp[- ]?[hs]$") else None
        ):
            digits = f"{_to_imperial_year(int(dated[1]))}{_extract_digits(dated[2]):0>6}"
        else:
            digits = _extract_digits(number_text).lstrip("0")
        laid_open = kind.startswith("A") or heading.contains("laid|open|kokai|unexamined|特開|特表")
        if laid_open or kind.startswith("U"):
            series = ""
        elif heading.is_application:
            series = "application"
        elif not dated and len(_extract_digits(number_text)) <= 7:
            series = "grant"
        else:
            examined = kind.startswith(("B", "Y")) or heading.contains("kokoku|examined|特公|-um-b")
            series = "examined" if examined else ""
        if kind.startswith(("U", "Y")) or heading.contains("utility|-um-"):
            series = f"utility-{series}".rstrip("-")
        yield Patent("JP", digits, kind or ("A" if laid_open else ""), series)


def _to_imperial_year(year: int) -> int:
    return year if not 1926 <= year < 2000 else year - (1988 if year > 1988 else 1925)


def _parse_korean(heading: _Heading, numbers: str) -> Iterator[Patent]:
    for number_text, kind in _split_numbers(heading, numbers):
        digits = _extract_digits(number_text)
        default_prefix = 20 if kind.startswith(("U", "Y")) or heading.contains("utility") else 10
        if dated := re.fullmatch(
            r"(?:([12]0)[- ]?)?((?:19|20)\d\d|[89]\d(?=-))[-/ ]?(\d{7}|(?<=\D)\d{3,6})", number_text
        ):
            digits = f"{dated[1] or default_prefix}{_expand_year(dated[2])}{dated[3]:0>7}"
        elif len(digits) <= 7:
            digits = f"{default_prefix}{digits:0>7}"
        yield Patent("KR", digits, kind, "application" if heading.is_application and not kind else "")


def _parse_taiwanese(heading: _Heading, numbers: str) -> Iterator[Patent]:
    """Parse Taiwanese numbers. Since 2004 inventions (I), utility models (M) and designs (D) have separate series."""
    for match in _TAIWANESE.finditer(numbers):
        yield Patent("TW", match[1] + _extract_digits(match[2]), _parse_kind(heading, numbers, match.end()))
    yield from _parse_national(heading, _TAIWANESE.sub(";", numbers))


def _parse_national(heading: _Heading, numbers: str) -> Iterator[Patent]:
    """Parse the numbers of any other office. One with a check digit is an application number."""
    for number_text, kind in _split_numbers(heading, numbers):
        filed = _CHECK_DIGIT.search(number_text) is not None and heading.office != "DE"
        digits = _extract_digits(_CHECK_DIGIT.sub("", number_text))
        if not filed and (heading.office, len(digits)) != ("EP", 8):
            digits = digits.lstrip("0").zfill(7 if heading.office == "EP" else 0)
        yield Patent(heading.office, digits, kind, "application" if filed and len(digits) < 8 else "")


_PARSERS: dict[str, Callable[[_Heading, str], Iterator[Patent]]] = {
    "US": _parse_american,
    "WO": _parse_international,
    "JP": _parse_japanese,
    "KR": _parse_korean,
    "TW": _parse_taiwanese,
}
