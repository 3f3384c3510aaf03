"""The table of citations, as CSV."""

from collections.abc import Iterable, Iterator

from brat_assist.formats.citation_table import (
    CITATION_COLUMNS,
    CitationRow,
    CitingSource,
    SuggestionScores,
    build_citation_rows,
)
from brat_assist.formats.csv_encoding import encode_csv
from brat_assist.formats.writers.record import ExportRecord, select_spans
from brat_assist.pipeline.works import link_short_forms
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.layers import CITATION, PATENT_CITATION, SAME_WORK


def select_annotations(record: ExportRecord) -> DocumentAnnotations:
    annotations, type_names = record.annotations, record.type_names
    spans = (span for span in annotations.spans if type_names.to_builtin_name(span.type) in (CITATION, PATENT_CITATION))
    return select_spans(annotations, spans, annotations.get_chains(type_names.to_configured_name(SAME_WORK)))


def encode_records(records: Iterable[ExportRecord]) -> Iterator[bytes]:
    yield encode_csv([[*CITATION_COLUMNS, "split", "status"]])
    for record in records:
        yield encode_csv([*row, record.split, record.status] for row in _build_rows(record))


def _build_rows(record: ExportRecord) -> Iterator[CitationRow]:
    def convert_span(span: Span, offset: int = 0) -> Span:
        return Span(span.start + offset, span.end + offset, record.type_names.to_internal_name(span.type))

    annotations = record.annotations.map_spans(convert_span).rename_types(
        lambda type: record.type_names.to_builtin_name(type) or type
    )
    scores = SuggestionScores(
        {convert_span(span, part.offset): value for part in record.parts for span, value in part.confidences.items()},
        {convert_span(span, part.offset): value for part in record.parts for span, value in part.probabilities.items()},
    )
    sections = tuple((part.offset, part.section) for part in record.parts)
    if not record.has_citation_chains:
        annotations = link_short_forms(record.text, annotations)
    return build_citation_rows(CitingSource(record.name, record.text, record.date, sections), annotations, scores)
