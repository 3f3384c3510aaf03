"""BIO: a token and its tag on each line."""

from collections.abc import Iterable, Iterator

from brat_assist.formats.writers.record import ExportRecord, select_spans
from brat_assist.standoff.document import DocumentAnnotations
from brat_assist.standoff.layers import MENTION

DOCUMENT_MARKER = "-DOCSTART- -X- O O"  # spaCy's converter accepts only this spelling


def select_annotations(record: ExportRecord) -> DocumentAnnotations:
    """Select spans that share no token. Other types take precedence over mentions, then longer spans."""
    mention_type, tokens = record.type_names.to_configured_name(MENTION), record.tokens
    tagged_indexes: set[int] = set()
    selected_spans = []
    for span in sorted(record.annotations.spans, key=lambda span: (span.type == mention_type, span.start - span.end)):
        indexes = tokens.get_range(span.start, span.end)
        if indexes and tagged_indexes.isdisjoint(indexes):
            tagged_indexes.update(indexes)
            selected_spans.append(span)
    return select_spans(record.annotations, selected_spans)


def encode_records(records: Iterable[ExportRecord]) -> Iterator[bytes]:
    for record in records:
        tokens = record.tokens
        tags = ["O"] * len(tokens)
        for span in record.annotations.spans:
            indexes = tokens.get_range(span.start, span.end)
            tags[indexes.start : indexes.stop] = [f"B-{span.type}"] + [f"I-{span.type}"] * (len(indexes) - 1)
        lines = [f"{word}\t{tag}\n" for word, tag in zip(record.get_token_texts(), tags, strict=True)]
        paragraphs = ("".join(lines[indexes.start : indexes.stop]) for indexes in record.get_paragraphs())
        yield "\n".join([f"{DOCUMENT_MARKER}\n", *paragraphs, ""]).encode()
