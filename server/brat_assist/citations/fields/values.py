"""Converts the spans that the parser labels to normalized field values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from brat_assist.standoff.document import Span

_YEAR = re.compile(r"(?<!\d)(?:1 ?[5-9]|20) ?\d ?\d(?!\d)")
_DOI = re.compile(r"10\.\d{4,9}/[^\s\"]*[^\s\".,;\]]")
_ARXIV = re.compile(r"\d{4}\.\d{4,5}|[a-z]+(?:-[a-z]+)?(?:\.[A-Z]{2})?/\d{7}")
_NAMED_ARXIV = re.compile(rf"(?i:arxiv)(?:\.org/(?:abs|pdf)/|:? ?)({_ARXIV.pattern})")
_DASH = re.compile(r" ?(?:[-‐‑‒–—−]+|\b(?:to|bis|à)\b) ?")
_LABEL = re.compile(r"^(?:pp|(?-i:p)|pages?|vol|no)\.? ?(?=\d)", re.IGNORECASE)
_MEETING = re.compile(r"\b(?:Proc|Conf|Symp|Workshop|Congr|Meeting|Colloq|Abstracts|Digest)|[A-Z]{3} ?['’]?\d\d")


@dataclass(frozen=True, slots=True)
class CitationFields:
    authors: str
    editors: str
    year: str
    title: str
    journal: str
    book: str  # the containing proceedings or collection of chapters
    volume: str
    issue: str
    pages: str
    doi: str
    arxiv: str


def extract_fields(citation: str, spans: Sequence[Span]) -> CitationFields:
    """Return the values of the labelled `spans`. If a field occurs twice, as in an erratum, the first counts."""
    values = {span.type: citation[span.start : span.end].strip(' ,;:"“”') for span in reversed(spans)}
    title, journal, book = (values.get(name, "") for name in ("title", "journal", "book"))
    if not title and not _MEETING.search(book):  # the book itself is cited
        title, book = book, ""
    dates = " ; ".join(citation[span.start : span.end] for span in spans if span.type == "date")
    year = _YEAR.search(dates) or _YEAR.search(book)
    volume, issue, pages = (_normalize_numbers(values.get(name, "")) for name in ("volume", "issue", "pages"))
    # Text from a PDF has stray spaces, so only the parser can tell where an identifier ends.
    doi = _DOI.search(values.get("doi", "").replace(" ", "")) or _DOI.search(citation)
    explicit_arxiv = _NAMED_ARXIV.search(citation)
    arxiv = _ARXIV.search(explicit_arxiv[1] if explicit_arxiv else values.get("arxiv", "").replace(" ", ""))
    return CitationFields(
        values.get("authors", ""),
        values.get("editors", ""),
        year[0].replace(" ", "") if year else "",
        title,
        journal,
        book,
        volume,
        issue,
        pages,
        _trim_unopened_bracket(doi[0]) if doi else "",
        arxiv[0] if arxiv else "",
    )


def _normalize_numbers(text: str) -> str:
    """Normalize a volume, an issue or pages. OCR inserts spaces within numbers."""
    if text.isdigit():
        return text
    return re.sub(r"(?<=\d) (?=\d)", "", _DASH.sub("-", _LABEL.sub("", text)))


def _trim_unopened_bracket(doi: str) -> str:
    return doi.removesuffix(")") if doi.count(")") > doi.count("(") else doi
