"""Marking a selection as a span of a custom type."""

from collections.abc import Sequence
from dataclasses import replace

from brat_assist.plurals import format_count
from brat_assist.review.commands.arguments import (
    AmbiguousSelectionError,
    CommandArguments,
    can_replace_span,
    find_overlapping_spans,
)
from brat_assist.review.commands.spans import correct_span
from brat_assist.review.commands.summaries import get_type_noun
from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan, SpanFamily, find_best_overlap
from brat_assist.review.snapshot import CommandError
from brat_assist.review.suggestion_details import format_guess_details
from brat_assist.standoff.schema import OverlapKind


def mark_custom_span(edit: Edit, selection: EditableSpan, arguments: CommandArguments) -> str:
    """Correct the existing span that `selection` targets, or else add a new span. Never delete a span."""
    snapshot = edit.snapshot
    overlapping = [span for span in find_overlapping_spans(edit, selection) if span.family is SpanFamily.CUSTOM]
    if target := _find_span_to_correct(edit, selection, arguments.type, overlapping):
        return correct_span(edit, target, arguments.type or target.type, selection.fragments)
    if overlapping and not arguments.type:
        description = (
            snapshot.quote_span(overlapping[0]) if len(overlapping) == 1 else format_count(len(overlapping), "span")
        )
        raise AmbiguousSelectionError(f"The selection overlaps {description}, so nothing was marked.")
    type, *other_types = [arguments.type] if arguments.type else _guess_types(edit, selection, arguments.likely_types)
    for other in overlapping:
        if snapshot.settings.schema.forbids_overlap(replace(selection.extent, type=type), other.extent):
            raise CommandError(
                f"annotation.conf allows no such overlap with {snapshot.quote_span(other)}. T moves its edges."
            )
    edit.focus_id = edit.add_span(type, selection.fragments, format_guess_details(other_types)).id
    return f"Marked {snapshot.quote_span(selection)} as {get_type_noun(snapshot, type)}."


def _find_span_to_correct(
    edit: Edit, selection: EditableSpan, type: str | None, overlapping_spans: list[EditableSpan]
) -> EditableSpan | None:
    """Return the span that `selection` corrects, or None. A different `type` nests, if the schema allows it."""
    if identical := [span for span in overlapping_spans if span.fragments == selection.fragments]:
        return max(identical, key=lambda span: span.type == type)
    nearest = find_best_overlap(overlapping_spans, selection)
    if nearest is None:
        return None
    requested = replace(selection.extent, type=type or nearest.type)
    is_conflict = edit.snapshot.settings.schema.forbids_overlap(requested, nearest.extent)
    if (
        requested.type != nearest.type
        and not is_conflict
        and OverlapKind.from_spans(requested, nearest.extent) is OverlapKind.CONTAIN
    ):
        return None
    is_replaced = type is not None and is_conflict and can_replace_span(selection, nearest)
    is_corrected = len(overlapping_spans) == 1 and (selection.overlaps_mostly(nearest) or is_replaced)
    return nearest if is_corrected else None


def _guess_types(edit: Edit, selection: EditableSpan, likely_types: Sequence[str]) -> list[str]:
    """Return the type of a reviewed span with the same text, or else `likely_types`, or else the only custom type."""
    snapshot = edit.snapshot
    reviewed = (span for span in edit.spans.values() if span.type in snapshot.custom_types and not span.confidence)
    text = snapshot.get_normalized_text(selection)
    if used_types := [span.type for span in reviewed if snapshot.get_normalized_text(span) == text]:
        return used_types[-1:]
    if ranked := [type for type in likely_types if type in snapshot.custom_types]:
        return ranked
    if len(snapshot.custom_types) > 1:
        raise AmbiguousSelectionError("Nothing tells the type of these words yet.")
    return snapshot.custom_types
