"""The citation table that `export`, `extract` and the APIs return."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from brat_assist.formats.records import TEXT
from brat_assist.pipeline.works import find_works
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.layers import SAME_WORK
from brat_assist.standoff.suggestions import Suggestions

_CONTEXT_LENGTH = 150  # characters on either side
_MAX_QUOTE_LENGTH = 1000  # characters of a list of patents that each of its rows repeats


class CitationRow(NamedTuple):
    """One work that a citation span refers to. The fields from `work_id` to `kind` are those of a `Work`."""

    source: str
    start: int
    end: int
    type: str
    text: str
    confidence: str
    work: str  # the text of the longest citation of this work in the source
    work_id: str
    first_author: str
    authors: str
    year: str
    title: str
    venue: str
    volume: str
    issue: str
    pages: str
    doi: str
    arxiv: str
    number: str
    kind: str
    probability: float | None
    section: str
    source_date: str
    context: str


CITATION_COLUMNS = CitationRow._fields


@dataclass(frozen=True)
class CitingSource:
    """The fields of a source that the citation table needs."""

    name: str
    text: str
    date: str = ""
    sections: Sequence[tuple[int, str]] = ((0, TEXT),)  # the start offset and kind of each


@dataclass(frozen=True)
class SuggestionScores:
    """The model's confidence level and probability for each unconfirmed suggestion."""

    confidences: Mapping[Span, str] = field(default_factory=dict)
    probabilities: Mapping[Span, float] = field(default_factory=dict)


def build_suggestion_rows(source: CitingSource, suggestions: Suggestions) -> list[CitationRow]:
    scores = SuggestionScores(
        {suggestion.span: suggestion.confidence.value for suggestion in suggestions.spans},
        {suggestion.span: round(suggestion.probability, 3) for suggestion in suggestions.spans},
    )
    return list(build_citation_rows(source, suggestions.annotations, scores))


def build_citation_rows(
    source: CitingSource, annotations: DocumentAnnotations, scores: SuggestionScores
) -> Iterator[CitationRow]:
    """Yield a row for each citation in `annotations`. A list of patents has a row for each patent."""
    text, section_starts = source.text, [start for start, _ in source.sections]
    longest_in_chain: dict[Span, Span] = {}
    for chain in annotations.get_chains(SAME_WORK):
        longest_in_chain |= dict.fromkeys(chain.spans, max(chain.spans, key=lambda span: span.end - span.start))
    for span, works in find_works(text, annotations).items():
        span_text, context = span.extract_text(text), _extract_context(text, span)
        work_text = longest_in_chain[span].extract_text(text) if span in longest_in_chain else span_text
        if len(works) > 1:  # otherwise the table would grow with the square of the list
            span_text, work_text, context = map(_truncate_middle, (span_text, work_text, context))
        section = source.sections[max(bisect_right(section_starts, span.start) - 1, 0)][1]
        confidence, probability = scores.confidences.get(span, ""), scores.probabilities.get(span)
        for work in works:
            yield CitationRow(
                *(source.name, span.start, span.end, span.type, span_text, confidence, work_text),
                *(work.work_id, work.first_author, work.authors, work.year, work.title, work.venue),
                *(work.volume, work.issue, work.pages, work.doi, work.arxiv, work.number, work.kind),
                *(probability, section, source.date, context),
            )


def _extract_context(text: str, span: Span) -> str:
    """Return the text of `span` with the whole words within `_CONTEXT_LENGTH` of it."""
    start, end = max(span.start - _CONTEXT_LENGTH, 0), span.end + _CONTEXT_LENGTH
    if start > 0:
        start = max(text.find(" ", start, span.start) + 1, start)
    if end < len(text):
        end = max(text.rfind(" ", span.end, end), span.end)
    return " ".join(text[start:end].split())


def _truncate_middle(text: str) -> str:
    half = _MAX_QUOTE_LENGTH // 2
    return text if len(text) <= _MAX_QUOTE_LENGTH else f"{text[:half]} … {text[-half:]}"
