"""Gives a scholarly work an id that depends only on its citation, and so is the same in every text and run."""

import hashlib
import re
import unicodedata
from collections.abc import Collection

from brat_assist.citations.fields.values import CitationFields, extract_fields
from brat_assist.citations.works.authors import extract_first_surname
from brat_assist.standoff.works import CitedWork

_MAX_PARSED_LENGTH = 3000  # characters of a citation that are parsed
_MAX_CACHE_SIZE = 20_000  # citations. Chains, the table and the panel request the same ones
_MIN_TITLE_LENGTH = 8  # letters
_WORD = re.compile(r"[^\W_]+")
_JOURNAL_QUALIFIER = re.compile(
    r"\(.*|\bu\.? ?s\.? ?a?\.?$|\bunited states.*|(?<=\w),? (?:london|lond|new york)\.?$|/(?=tech)|['’]\w\b"
)
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[A-Za-z])(?=[A-Z][a-z]{2})")
_JOURNAL = re.compile(r"^(?:journal\b|j(?=\w{0,3}\b))")  # which is often left out or misread
# A title and its subtitle, which is often omitted.
_BOOK = re.compile(r"(?P<main>\w+ [\w ]+?) ?[-:,.] ?(?:An?|The) \D+", re.IGNORECASE)
_STOP_WORDS = frozenset(["of", "the", "and", "for", "in", "on", "de", "der", "des", "du", "la", "et", "fur", "und"])
_STANDARD = re.compile(
    r"\bRFC ?\d+|(?<=3GPP )T[SR] ?\d\d\.\d{3}(?:-\d+)?|(?<=ETSI )(?:T[SR]|E[NS]) \d{3} \d{3}(?:-\d+)?"
    r"|ITU-[TR] (?:Rec(?:ommendation|\.)? )?[A-Z]{1,2}\. ?\d+(?:[.-]\d+)?(?:,? Annex [A-Z]\b)?"
    r"|IEEE (?:Std\.?|Standard) ?\d[\w.]*\w(?:-\d{4})?|ISO/IEC \d+(?:-\d+)?"
)
_STANDARD_WORDS = re.compile(r"Rec(?:ommendation)?|Std|Standard|\W")
_BACK_REFERENCE = re.compile(r"(?:ibid(?:em)?|id(?:em)?|(?:op|loc)\.? ?cit)\b", re.IGNORECASE)
_ABSTRACT = re.compile(r"\babstr(?:act)?\b", re.IGNORECASE)

_work_cache: dict[str, CitedWork] = {}


def identify_works(citations: Collection[str]) -> dict[str, CitedWork]:
    """Return the work of each of the full `citations`, each of which must be one line."""
    works = {citation: work for citation in citations if (work := _work_cache.get(citation))}
    if uncached := [citation for citation in dict.fromkeys(citations) if citation not in works]:
        from brat_assist.citations.fields.parser import load_shipped_parser

        if len(_work_cache) > _MAX_CACHE_SIZE:
            _work_cache.clear()
        parsed = load_shipped_parser().parse([citation[:_MAX_PARSED_LENGTH] for citation in uncached])
        for citation, spans in zip(uncached, parsed, strict=True):
            works[citation] = _work_cache[citation] = _build_work(citation, extract_fields(citation, spans))
    return works


def compute_work_id(*key: object) -> str:
    return "W" + hashlib.sha256(ascii(key).encode()).hexdigest()[:16]


def _build_work(citation: str, fields: CitationFields) -> CitedWork:
    edited_book = not (fields.authors or fields.journal or fields.book)
    authors = fields.editors if edited_book else fields.authors
    surname = extract_first_surname(authors)
    key = _build_key(citation, fields, surname)
    return CitedWork(
        compute_work_id(*key or ("too little", _to_key(citation))),
        surname,
        authors,
        fields.year,
        fields.title,
        fields.journal or fields.book,
        fields.volume,
        fields.issue,
        fields.pages,
        fields.doi,
        fields.arxiv,
        is_full_citation=key is not None,
    )


def _build_key(citation: str, fields: CitationFields, surname: str) -> tuple[str, ...] | None:
    """Return the first set of fields that identifies the work, trying the most commonly cited fields first."""
    venue, author = fields.journal or fields.book, _to_key(surname)
    volume, title = _to_key(fields.volume), _to_key(fields.title)
    page = _to_key(fields.pages.partition("-")[0]).lstrip("0")
    if _BACK_REFERENCE.match(venue):  # only the surrounding text identifies the journal
        venue = volume = page = ""
    if venue and volume and page and (fields.journal or not title):
        # Each issue may have a page 1, a page holds several abstracts, and only the year tells apart
        # journals with the same initials. Then the author must agree too.
        is_ambiguous = page == "1" or not fields.year or _ABSTRACT.search(citation) is not None
        return ("article", _normalize_journal(venue), fields.year, volume, page, author if is_ambiguous else "")
    if fields.doi:
        return "doi", fields.doi.lower()
    if fields.arxiv:
        return "arxiv", fields.arxiv
    # A paper may name in its title the standard that it is about.
    is_in_title = _STANDARD.search(fields.title, len("3GPP ") + 1) is not None
    if standard := _STANDARD.search(citation.replace(fields.title, "") if is_in_title else citation):
        return "standard", _STANDARD_WORDS.sub("", standard[0])
    if not venue and (book := _BOOK.fullmatch(fields.title)):
        title = _to_key(book["main"])
    if len(title) >= _MIN_TITLE_LENGTH and (surname or fields.year):
        # With no author, a title may be that of a series or a collection, whose pages hold different works.
        return ("title", title, author, fields.year, "" if venue else volume, "" if surname else page)
    if venue and fields.year and page:
        return "article", _normalize_journal(venue), fields.year, "", page, author
    return ("wording", _to_key(citation)) if title or volume or page else None


def _normalize_journal(name: str) -> str:
    """Return a key that a journal's `name` shares with its abbreviations: "bc" for "J. Biol. Chem." and "JBC"."""
    words = _WORD.findall(_JOURNAL_QUALIFIER.sub("", _fold_text(_CAMEL_CASE_BOUNDARY.sub(" ", name))))
    words = [word for word in words if word not in _STOP_WORDS]
    words = _JOURNAL.sub("", " ".join(words)).split()
    return words[0][:4] if len(words) == 1 else "".join(word[0] for word in words) or name


def _to_key(text: str) -> str:
    """Return the letters and digits of `text`, in lower case and without accents."""
    return "".join(_WORD.findall(_fold_text(text).replace("&", "and")))


def _fold_text(text: str) -> str:
    """Return `text` in lower case and without accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(char for char in decomposed if not unicodedata.combining(char))
