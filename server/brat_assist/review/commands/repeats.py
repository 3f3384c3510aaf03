"""Bulk commands on repetitions of a span, on the suggestions in a selection, or on those of one confidence."""

from collections.abc import Container
from dataclasses import dataclass

from brat_assist.overlaps import OverlapIndex
from brat_assist.plurals import format_count
from brat_assist.review.commands.arguments import CommandArguments, require_span
from brat_assist.review.commands.spans import is_conflicting_span
from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan, SpanFamily
from brat_assist.review.snapshot import DocumentSnapshot, NothingToDoError
from brat_assist.review.suggestion_details import parse_original_span
from brat_assist.review.tokens import find_occurrences, normalize_span_text, split_at_line_breaks
from brat_assist.standoff.document import Fragments, Span
from brat_assist.standoff.suggestions import Confidence


@dataclass(frozen=True)
class Repetition:
    """Another occurrence of a span's text, to which the span's edit can be applied."""

    fragments: Fragments
    suggestion_id: str | None = None  # the suggestion to correct, or None if the occurrence is unmarked


def accept_matching_suggestions(edit: Edit, arguments: CommandArguments) -> str:
    return _accept_spans(edit, *_select_matching_suggestions(edit, arguments))


def reject_matching_suggestions(edit: Edit, arguments: CommandArguments) -> str:
    return _reject_spans(edit, *_select_matching_suggestions(edit, arguments))


def accept_high_confidence(edit: Edit, _: CommandArguments) -> str:
    return _accept_spans(edit, *_select_by_confidence(edit, Confidence.HIGH))


def reject_low_confidence(edit: Edit, _: CommandArguments) -> str:
    return _reject_spans(edit, *_select_by_confidence(edit, Confidence.LOW))


def repeat_edit(edit: Edit, arguments: CommandArguments) -> str:
    """Mark or correct the repetitions of a reviewed span. Newly marked mentions join its chain."""
    span = require_span(edit, arguments.span_id)
    quote = edit.snapshot.quote_span(span)
    if span.confidence:
        raise NothingToDoError(f"There is nothing to repeat, since {quote} has not been marked or corrected.")
    repetitions = find_repetitions(edit.snapshot, span, arguments.rejected_spans)
    if not repetitions:
        raise NothingToDoError(f"There is nowhere else to mark or correct {quote}.")
    edit.focus_id = span.id
    if repetitions[0].suggestion_id:
        # Unlink in one call, because `correct_span` would rebuild the whole chain for each span.
        suggestions = [edit.spans[repetition.suggestion_id or ""] for repetition in repetitions]
        edit.unlink_spans(
            suggestion.id
            for suggestion in suggestions
            if suggestion.family != span.family and len(edit.get_chain_members(suggestion.id)) > 1
        )
        for suggestion, repetition in zip(suggestions, repetitions, strict=True):
            edit.correct_span(suggestion.id, span.type, repetition.fragments)
        return f"Corrected {format_count(len(repetitions), 'more suggestion')} to {quote}."
    new_ids = [edit.add_span(span.type, repetition.fragments).id for repetition in repetitions]
    summary = f"Marked {quote} in {format_count(len(repetitions), 'more place')}"
    if span.is_mention or len(edit.get_chain_members(span.id)) > 1:
        edit.link_spans(new_ids, span.id)
        return f"{summary}, all in one chain."
    return f"{summary}."


def find_repetitions(
    snapshot: DocumentSnapshot, span: EditableSpan, rejected_spans: Container[Span] = ()
) -> list[Repetition]:
    """Return the suggestions that need the correction of `span`, or else its unmarked occurrences.

    Occurrences in `rejected_spans` are skipped.
    """
    uncorrected_ids = _find_uncorrected_ids(snapshot, span)
    corrections, unmarked = {}, []
    index = OverlapIndex(snapshot.annotations.spans.values())
    for start, end in find_occurrences(snapshot.text, snapshot.get_span_text(span)):
        if Span(start, end, span.type) in rejected_spans:
            continue
        overlapping = index.find_overlapping(start, end)
        fragments = split_at_line_breaks(snapshot.text, ((start, end),))
        for candidate in overlapping:
            if candidate.id in uncorrected_ids and not any(
                is_conflicting_span(snapshot, other, candidate, span.type, fragments)
                for other in overlapping
                if other is not candidate
            ):
                corrections[candidate.id] = Repetition(fragments, candidate.id)
                break
        if all(_allows_overlap(candidate, span, start, end) for candidate in overlapping):
            unmarked.append(Repetition(fragments))
    return list(corrections.values()) or unmarked


def _find_uncorrected_ids(snapshot: DocumentSnapshot, span: EditableSpan) -> set[str]:
    """Return the ids of unreviewed suggestions with the type and text that `span` had before its correction."""
    if (original := parse_original_span(span)) is None:
        return set()
    original_text = normalize_span_text(snapshot.text[original.start : original.end])
    if (original.type, original_text) == (span.type, snapshot.get_normalized_text(span)):
        return set()
    return {suggestion.id for suggestion in _find_unreviewed_by_text(snapshot, original.type, original_text)}


def _find_unreviewed_by_text(snapshot: DocumentSnapshot, type: str, normalized_text: str) -> list[EditableSpan]:
    return [
        span
        for span in _list_unreviewed_spans(snapshot)
        if span.type == type and snapshot.get_normalized_text(span) == normalized_text
    ]


def _allows_overlap(other: EditableSpan, span: EditableSpan, start: int, end: int) -> bool:
    """Return whether a repetition of `span` from `start` to `end` may overlap `other`.

    Mentions may nest, unless they have the same end offset and therefore the same head.
    """
    if span.family != other.family:
        return other.family is not SpanFamily.CITATION
    if not span.is_mention:
        return False
    return (other.start <= start and end < other.end) or (start <= other.start and other.end < end)


def _list_unreviewed_spans(snapshot: DocumentSnapshot) -> list[EditableSpan]:
    """Return the unreviewed suggestions. In a finished document, all spans count as reviewed."""
    if snapshot.is_finished:
        return []
    return [span for span in snapshot.annotations.spans.values() if span.confidence]


def _select_matching_suggestions(edit: Edit, arguments: CommandArguments) -> tuple[list[EditableSpan], str]:
    if arguments.selection:
        start, end = arguments.selection
        inside = [span for span in _list_unreviewed_spans(edit.snapshot) if start <= span.start and span.end <= end]
        return inside, "in the selection"
    example = require_span(edit, arguments.span_id)
    spans = _find_unreviewed_by_text(edit.snapshot, example.type, edit.snapshot.get_normalized_text(example))
    return spans, f"of {edit.snapshot.quote_span(example)}"


def _select_by_confidence(edit: Edit, confidence: Confidence) -> tuple[list[EditableSpan], str]:
    spans = [span for span in _list_unreviewed_spans(edit.snapshot) if span.confidence == confidence]
    return spans, f"of {confidence} confidence"


def _require_spans(snapshot: DocumentSnapshot, spans: list[EditableSpan], description: str) -> None:
    if snapshot.is_finished:
        raise NothingToDoError("All spans of a finished document count as reviewed. Shift R reopens it.")
    if not spans:
        raise NothingToDoError(f"There is no unreviewed suggestion {description}.")


def _accept_spans(edit: Edit, spans: list[EditableSpan], description: str) -> str:
    _require_spans(edit.snapshot, spans, description)
    for span in spans:
        edit.accept_span(span.id)
    return f"Accepted {format_count(len(spans), 'suggestion')} {description}."


def _reject_spans(edit: Edit, spans: list[EditableSpan], description: str) -> str:
    """Delete `spans`, except those to which a user has added a note or a relation."""
    _require_spans(edit.snapshot, spans, description)
    deleted_ids = [span.id for span in spans if not (span.has_notes or span.is_argument)]
    edit.delete_spans(deleted_ids)
    retained_count = len(spans) - len(deleted_ids)
    suffix = f" Kept {retained_count} with notes or relations." if retained_count else ""
    return f"Rejected {format_count(len(deleted_ids), 'suggestion')} {description}.{suffix}"
