"""Identifying the works that already annotated citations refer to."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from brat_assist.pipeline.protocol import WorkIdentifier
from brat_assist.pipeline.registry import CITATION_SPEC
from brat_assist.standoff.document import DocumentAnnotations, Span, merge_chains
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, SAME_WORK
from brat_assist.standoff.works import CitedWork

if TYPE_CHECKING:
    from brat_assist.pipeline.cleaning import CleanText

_ALREADY_CLEAN = re.compile(r"(?:[!-~–“”]++(?:(?<!-) |$))+")


def find_full_citations(text: str, spans: Iterable[Span]) -> dict[Span, Span]:
    """Map each unambiguous short form among `spans` to the first full citation of its work."""
    cleaned = _clean_text(text)
    originals = {cleaned.from_original(span): span for span in spans if span.type in (CITATION, PATENT_CITATION)}
    full_citations = _get_work_identifier().find_full_citations(cleaned.text, sorted(originals))
    return {originals[short]: originals[full] for short, full in full_citations.items()}


def link_short_forms(text: str, annotations: DocumentAnnotations) -> DocumentAnnotations:
    """Return `annotations` with each short form chained to its full citation, by rules alone."""
    links = [(SAME_WORK, {short, full}) for short, full in find_full_citations(text, annotations.spans).items()]
    links += [(chain.type, set(chain.spans)) for chain in annotations.chains]
    return DocumentAnnotations(annotations.spans, merge_chains(links))


def find_works(text: str, annotations: DocumentAnnotations) -> dict[Span, tuple[CitedWork, ...]]:
    """Return the works of each citation, in document order. Only a list of patents has more than one."""
    citations = sorted(span for span in annotations.spans if span.type in (CITATION, PATENT_CITATION))
    citation_texts = {span: _clean_citation_text(text[span.start : span.end]) for span in citations}
    works = _get_work_identifier().find_works(
        text, citation_texts, [chain.spans for chain in annotations.get_chains(SAME_WORK)]
    )
    return {span: works[span] for span in citations}


def _clean_citation_text(text: str) -> str:
    """Normalize `text`. Most citations need no change, and skip the fixed cost of `clean_text`."""
    return text if _ALREADY_CLEAN.fullmatch(text) else _clean_text(text).text


def _get_work_identifier() -> WorkIdentifier:
    return cast(WorkIdentifier, CITATION_SPEC.implementation)


def _clean_text(text: str) -> CleanText:
    # Imported here, so that a process that only dispatches requests does not import numpy.
    from brat_assist.pipeline.cleaning import clean_text

    return clean_text(text)
