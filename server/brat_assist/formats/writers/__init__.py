"""The export formats that put many texts into one file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from brat_assist.formats.writers import bio, citations, conll, docbin, json_lines
from brat_assist.formats.writers.record import ExportRecord
from brat_assist.standoff.document import DocumentAnnotations


@dataclass(frozen=True)
class OutputFormat:
    suffix: str
    select_annotations: Callable[[ExportRecord], DocumentAnnotations]  # those that the format can represent
    encode_records: Callable[[Iterable[ExportRecord]], Iterator[bytes]]  # given only the selected annotations
    has_status: bool = False  # each record says whether it is gold or suggested
    has_fragments: bool = False
    is_token_based: bool = False  # spans are expanded to token boundaries
    preserves_source_offsets: bool = False  # a source is one record, even where parts of it are missing


OUTPUT_FORMATS = {
    "bio": OutputFormat(".bio", bio.select_annotations, bio.encode_records, is_token_based=True),
    "conll": OutputFormat(".conll", conll.select_annotations, conll.encode_records, is_token_based=True),
    "jsonl": OutputFormat(
        ".jsonl", lambda record: record.annotations, json_lines.encode_records, has_status=True, has_fragments=True
    ),
    "csv": OutputFormat(
        ".csv", citations.select_annotations, citations.encode_records, has_status=True, preserves_source_offsets=True
    ),
    "spacy": OutputFormat(".spacy", docbin.select_annotations, docbin.encode_records, is_token_based=True),
}
