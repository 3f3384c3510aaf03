"""The spans that were suggested in a document before, and must not be suggested again.

The `.ann` file records which layers were suggested in which ranges, in provenance records and request lines. The
database records the spans. If it lacks a publication, the whole layer counts as rejected in that range.
"""

import re
from dataclasses import dataclass
from typing import Self

from brat_assist.collection.database import Publication
from brat_assist.overlaps import OverlapIndex
from brat_assist.review.editable import SpanFamily
from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import ALL_LAYERS, MENTION, Layer, get_builtin_types, get_layer
from brat_assist.standoff.lines import CommentLine
from brat_assist.standoff.parsing import read_annotations
from brat_assist.standoff.provenance import (
    REQUEST_NOTE_PREFIX,
    build_request_note,
    is_provenance_line,
    is_request_note,
    read_provenance,
)

_REQUEST_PATTERN = re.compile(REQUEST_NOTE_PREFIX + r"(?P<layers>[a-z, -]+) in (?P<start>\d{1,12})-(?P<end>\d{1,12})\.")


def build_request_line(number: int, layers: frozenset[Layer], start: int, end: int) -> CommentLine:
    layer_names = ", ".join(layer for layer in ALL_LAYERS if layer in layers)
    return build_request_note(number, f"{layer_names} in {start}-{end}")


@dataclass(frozen=True)
class PreviousSuggestions:
    spans: OverlapIndex[Span]  # previously suggested or existing, with internal type names
    blocked_ranges: tuple[Span, ...]  # where earlier suggestions are unknown; `type` is a type or a layer

    @classmethod
    def from_publications(cls, snapshot: DocumentSnapshot, publications: list[Publication]) -> Self:
        published = [AnnFile.parse(publication.lines) for publication in publications]
        recorded_ids = {comment.id for ann in published for comment in ann.find_all(CommentLine)}
        blocked_ranges = [
            blocked
            for comment in snapshot.ann.find_all(CommentLine)
            if (is_provenance_line(comment) or is_request_note(comment)) and comment.id not in recorded_ids
            for blocked in _parse_suggested_ranges(comment, len(snapshot.text))
        ]
        type_names = snapshot.settings.types
        versions = (
            type_names.to_internal_types(read_annotations(ann, type_names)) for ann in (snapshot.ann, *published)
        )
        return cls(
            OverlapIndex({span for annotations in versions for span in annotations.spans}), tuple(blocked_ranges)
        )

    def is_excluded(self, span: Span) -> bool:
        if any(
            blocked.type in (span.type, get_layer(span.type)) and blocked.overlaps(span)
            for blocked in self.blocked_ranges
        ):
            return True
        return any(_are_alternative_spans(span, other) for other in self.spans.find_overlapping(span.start, span.end))


def _parse_suggested_ranges(comment: CommentLine, text_length: int) -> list[Span]:
    if provenance := read_provenance(AnnFile.from_annotations([comment])):
        return [
            Span(0, text_length, type)
            for type in (*get_builtin_types(provenance.suggested_layers), *provenance.custom_types)
        ]
    if request := _REQUEST_PATTERN.match(comment.text):
        layers = [layer for layer in ALL_LAYERS if layer in request["layers"].split(", ")]
        return [Span(int(request["start"]), int(request["end"]), layer) for layer in layers]
    return []


def _are_alternative_spans(span: Span, other: Span) -> bool:
    """Return whether two overlapping spans are alternatives. A much shorter nested mention is a distinct span."""
    if SpanFamily.from_type(span.type) is not SpanFamily.from_type(other.type):
        return False
    if span.type != MENTION:
        return True
    inner, outer = sorted((span, other), key=lambda candidate: candidate.end - candidate.start)
    return not outer.contains(inner) or 2 * (inner.end - inner.start) >= outer.end - outer.start
