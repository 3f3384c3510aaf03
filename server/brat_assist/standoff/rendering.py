"""Converts suggestions to the lines of an `.ann` file."""

import itertools
import re
from collections.abc import Container, Mapping
from operator import attrgetter

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.chain_links import build_link_lines
from brat_assist.standoff.document import DocumentAnnotations, Span
from brat_assist.standoff.layers import CONFIDENCE, DETAILS_COMMENT_TYPE
from brat_assist.standoff.lines import AnnotationLine, AttributeLine, CommentLine, EventLine, SpanLine, get_line_id
from brat_assist.standoff.serialization import serialize_annotations
from brat_assist.standoff.suggestions import Confidence, Suggestion, Suggestions
from brat_assist.standoff.type_names import TypeNames

# brat gives a new span the lowest free id. Suggestions start far above, so a stale page's id never matches one.
FIRST_SUGGESTION_ID = 1000


def render_suggestions(
    suggestions: Suggestions, text: str, type_names: TypeNames, first_id: int, trigger_types: Container[str] = ()
) -> list[AnnotationLine]:
    """Return the lines for `suggestions` on `text`, numbered from `first_id`.

    A span, its confidence and its details share one id number. A span of one of `trigger_types` also gets an event,
    which carries the confidence and details, since brat draws the event and not the trigger.
    """
    annotations: list[AnnotationLine] = []
    ids = {}
    for number, suggestion in enumerate(sorted(suggestions.spans, key=attrgetter("span")), first_id):
        span, type = suggestion.span, type_names.to_configured_name(suggestion.span.type)
        ids[span] = f"T{number}"
        annotations.append(SpanLine.from_offsets(ids[span], type, span.start, span.end, text))
        if span.type in trigger_types:
            annotations.append(EventLine(f"E{number}", type, ids[span]))
        target_id = f"E{number}" if span.type in trigger_types else ids[span]
        details = _format_details(suggestion)
        annotations += _build_metadata_lines(number, target_id, suggestion.confidence, details, type_names)
    numbers = itertools.count(first_id)
    for chain in suggestions.chains:
        annotations += build_link_lines(
            type_names.to_configured_name(chain.type), [ids[span] for span in chain.spans], type_names, numbers
        )
    return annotations


def render_imported_suggestions(
    annotations: DocumentAnnotations,
    probabilities: Mapping[Span, float],
    text: str,
    type_names: TypeNames,
    first_id: int,
) -> list[AnnotationLine]:
    """Return `annotations`, under configured type names, as unreviewed suggestions numbered from `first_id`."""
    lines, ids = serialize_annotations(annotations, text, type_names, first_id)
    first_events = {event.trigger: event for event in reversed(annotations.events)}
    first_number = max(first_id, find_max_id(AnnFile.from_annotations(lines)) + 1)
    for number, span in enumerate(annotations.spans, first_number):
        target_id, probability = ids[first_events.get(span, span)], probabilities.get(span)
        confidence = Confidence.MEDIUM if probability is None else Confidence.from_probability(probability)
        details = "imported" if probability is None else f"probability {probability:.2f}; imported"
        lines += _build_metadata_lines(number, target_id, confidence, details, type_names)
    return lines


def read_probabilities(ann: AnnFile) -> list[float]:
    details = (comment.text for comment in ann.find_all(CommentLine) if comment.type == DETAILS_COMMENT_TYPE)
    return [probability for text in details if (probability := parse_probability(text)) is not None]


def parse_probability(details: str) -> float | None:
    match = re.match(r"probability ([01]\.\d+)", details)
    return float(match[1]) if match else None


def build_done_lines(type: str, text: str, id_number: int) -> list[AnnotationLine]:
    """Return the `Done` event and its trigger, on the first word of `text`, which must not be blank."""
    word = next(re.finditer(r"[^\s\ufeff]+", text))
    return [
        SpanLine.from_offsets(f"T{id_number}", type, *word.span(), text),
        EventLine(f"E{id_number}", type, f"T{id_number}"),
    ]


def find_max_id(ann: AnnFile) -> int:
    ids = filter(None, map(get_line_id, ann))
    return max((int(number) for id in ids for number in re.findall("[0-9]{1,17}", id)), default=0)


def _build_metadata_lines(
    id_number: int, target_id: str, confidence: Confidence, details: str, type_names: TypeNames
) -> list[AnnotationLine]:
    confidence_type = type_names.to_configured_name(CONFIDENCE)
    return [
        AttributeLine(f"A{id_number}", confidence_type, target_id, confidence.value),
        CommentLine(f"#{id_number}", DETAILS_COMMENT_TYPE, target_id, details),
    ]


def _format_details(suggestion: Suggestion) -> str:
    """Format the probability and alternatives of `suggestion`. The review package parses this text."""
    type, alternatives = suggestion.span.type, suggestion.alternatives
    details = f"probability {suggestion.probability:.2f}"
    if boundaries := " ".join(f"{span.start}-{span.end}" for span in alternatives if span.type == type):
        details += f"; other edges {boundaries}"
    if types := " ".join(span.type for span in alternatives if span.type != type):
        details += f"; other types {types}"
    return details
