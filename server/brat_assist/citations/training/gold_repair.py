"""Makes training gold consistent with the paper's guidelines and with itself."""

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from brat_assist.citations.works.short_forms import find_author_years, find_back_references, is_possible_heading
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.gold import GoldDocument
from brat_assist.standoff.layers import CITATION, Layer

_FULL_STOP = re.compile(r"[\d)]\.")
_MAX_RARE_FRACTION = 0.25
_TWO_NAMES = re.compile(r" (?:et|and|&) ")
_CITATION_END = re.compile(
    r" ?(?:[;)\]]|[.,]? [a-z]{2,}\b(?!\.)|, [A-Z]\w+ (?:et|and) |\.(?:\n|$| [A-Z][a-z]*,? [a-z]))"
)


def repair_gold(documents: Sequence[GoldDocument], common_words: Container[str] = ()) -> list[GoldDocument]:
    documents = _trim_rare_full_stops(list(map(_fix_punctuation, documents)))
    return [_add_short_forms(document, common_words) for document in documents]


def replace_spans(document: GoldDocument, spans: Iterable[Span]) -> GoldDocument:
    return replace(document, annotations=DocumentAnnotations(tuple(spans)))


def _fix_punctuation(document: GoldDocument) -> GoldDocument:
    """Fix selection errors: trim a final comma or unopened bracket, and include a missing closing bracket."""

    def fix_span(span: Span) -> Span:
        span_text = document.text[span.start : span.end]
        if span_text.count("(") > span_text.count(")") and document.text.startswith(")", span.end):
            return replace(span, end=span.end + 1)
        unopened = span_text.endswith(")") and span_text.count(")") > span_text.count("(")
        stripped = span_text.removesuffix(")" if unopened else "").rstrip(",; ")
        return replace(span, end=span.start + len(stripped or span_text))

    return replace_spans(document, map(fix_span, document.annotations.spans))


def _trim_rare_full_stops(documents: Sequence[GoldDocument]) -> list[GoldDocument]:
    """Trim the full stop after a citation's last number, if most citations leave it out."""
    citations = [
        (document.text, span.end) for document in documents for span in document.annotations.get_spans(CITATION)
    ]
    included_count = sum(_FULL_STOP.match(text, end - 2) is not None for text, end in citations)
    excluded_count = sum(_FULL_STOP.match(text, end - 1) is not None for text, end in citations)
    if included_count > _MAX_RARE_FRACTION * (included_count + excluded_count):
        return list(documents)

    def trim_span(text: str, span: Span) -> Span:
        has_stop = span.end - span.start > 1 and _FULL_STOP.match(text, span.end - 2)
        return replace(span, end=span.end - 1) if has_stop else span

    return [
        replace_spans(document, (trim_span(document.text, span) for span in document.annotations.spans))
        for document in documents
    ]


def _add_short_forms(document: GoldDocument, common_words: Container[str]) -> GoldDocument:
    """Add the short forms that the guidelines include but the gold left unmarked.

    Left unmarked, they would train the CRF to ignore "et al.".
    """
    if Layer.CITATIONS not in document.layers:
        return document
    text, spans = document.text, list(document.annotations.spans)
    with_year = [span for span in find_author_years(text) if _is_unambiguous_citation(text, span)]
    backward = find_back_references(text)
    backward = [span for span in backward if not is_possible_heading(text[span.start : span.end], common_words)]
    for span in backward + with_year:
        index = bisect_left(spans, span)
        if not any(span.overlaps(other) for other in spans[max(index - 1, 0) : index + 1]):
            spans.insert(index, span)
    return replace_spans(document, spans)


def _is_unambiguous_citation(text: str, span: Span) -> bool:
    """Return whether `span` must be a citation. One name and a year could be a product, unless bracketed."""
    span_text, before = text[span.start : span.end], text[max(span.start - 2, 0) : span.start]
    enclosed = before.endswith(("(", "; ")) and text.startswith((")", ";"), span.end) and "," in span_text
    return bool((enclosed or _TWO_NAMES.search(span_text)) and _CITATION_END.match(text, span.end))
