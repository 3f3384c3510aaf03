"""Commands that create a span from a selection, or apply its boundaries to an existing span."""

from brat_assist.collection.reconcile.planning import find_skipped_layers
from brat_assist.plurals import format_count
from brat_assist.review.commands import chains
from brat_assist.review.commands.arguments import (
    AmbiguousSelectionError,
    CommandArguments,
    build_selection_span,
    can_replace_span,
    find_overlapping_spans,
    require_span,
)
from brat_assist.review.commands.custom_types import mark_custom_span
from brat_assist.review.commands.spans import correct_span
from brat_assist.review.commands.summaries import get_type_noun
from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan, SpanFamily, find_best_overlap
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.review.type_guess import guess_span_type, is_passage, is_plausible_citation
from brat_assist.standoff.layers import MENTION, PATENT_CITATION, Layer, is_custom_type

_MAX_SELECTION_LENGTH = 2000  # characters; a citation of a list of patents can exceed 1,000


def mark_selection(edit: Edit, arguments: CommandArguments) -> str:
    """Mark the selection as a span, in the chain of `arguments.anchor_id` if that is set. Never delete a span.

    Citations must not overlap, so an existing one gets the new boundaries. Without a type (a plain drag), an ambiguous
    selection raises `AmbiguousSelectionError`.
    """
    selection = build_selection_span(edit, arguments.selection)
    anchor = require_span(edit, arguments.anchor_id) if arguments.anchor_id else None
    if not anchor and _is_custom_type_selection(edit, selection, arguments.type):
        _check_selection_length(selection)
        if not arguments.type and is_passage(edit.snapshot.text[selection.start : selection.end], MENTION):
            raise AmbiguousSelectionError("The selection is a whole passage, so nothing was marked.")
        return mark_custom_span(edit, selection, arguments)
    overlapping = [span for span in find_overlapping_spans(edit, selection) if span.family is not SpanFamily.CUSTOM]
    citations = [span for span in overlapping if span.family is SpanFamily.CITATION]
    identical = [span for span in overlapping if span.fragments == selection.fragments]
    type = arguments.type or _guess_type(edit.snapshot, selection, anchor, identical, citations)
    targets = _find_mention_to_correct(selection, overlapping, arguments) if type == MENTION else citations
    if len(targets) > 1 and type != MENTION:
        raise AmbiguousSelectionError(
            f"The selection runs over {format_count(len(targets), 'citation')}, so nothing was marked."
        )
    if not arguments.type and not identical and not (type == MENTION and targets):
        _check_unambiguous_selection(edit.snapshot, selection, type, [] if anchor and type == MENTION else overlapping)
    if not identical:
        _check_selection_length(selection)
    if targets and not (selection.overlaps_mostly(targets[0]) or can_replace_span(selection, targets[0])):
        raise CommandError(
            f"The selection is far from the edges of {edit.snapshot.quote_span(targets[0])}. T gives it these edges."
        )
    if targets:
        summary = correct_span(edit, targets[0], type, selection.fragments)
    else:
        edit.focus_id = edit.add_span(type, selection.fragments).id
        summary = f"Marked {edit.snapshot.quote_span(selection)} as {get_type_noun(edit.snapshot, type)}."
    if anchor:
        summary += " " + chains.move_to_chain(edit, CommandArguments(edit.focus_id, anchor.id))
    return summary


def apply_selection_boundaries(edit: Edit, arguments: CommandArguments) -> str:
    """Give the selection's boundaries to the span that overlaps it best. That span keeps its chain and notes.

    Without a selection, the span `arguments.span_id` supplies the boundaries and is deleted.
    """
    if arguments.selection:
        source = build_selection_span(edit, arguments.selection)
        candidates = find_overlapping_spans(edit, source)
    else:
        source = require_span(edit, arguments.span_id)
        candidates = [
            other
            for other in find_overlapping_spans(edit, source)
            if other.family is source.family and other is not source
        ]
    span = find_best_overlap(candidates, source)
    if span is None:
        raise CommandError("No other span lies on these words.")
    _check_selection_length(source)
    if source.id:
        if source.has_notes or len(edit.get_chain_members(source.id)) > 1:
            raise CommandError("This span has a chain or a note, which would be lost. Drag the right words first.")
        edit.delete_spans([source.id])
    correct_span(edit, span, span.type, source.fragments)
    return f"Moved the edges of {edit.snapshot.quote_span(span)} to {edit.snapshot.quote_span(source)}."


def join_spans(edit: Edit, arguments: CommandArguments) -> str:
    """Merge the selected citations, or else custom spans, into one with the selection's boundaries and all chains."""
    selection = build_selection_span(edit, arguments.selection)
    overlapping = find_overlapping_spans(edit, selection)
    parts, noun = [span for span in overlapping if span.family is SpanFamily.CITATION], "citation"
    if len(parts) < 2:
        parts, noun = [span for span in overlapping if span.family is SpanFamily.CUSTOM], "span"
    if len(parts) < 2:
        raise CommandError("Select the pieces of one citation first.")
    _check_selection_length(selection)
    retained = max(
        parts,
        key=lambda span: (span.has_notes or span.is_argument, span.get_overlap_length(selection.start, selection.end)),
    )
    others = [span for span in parts if span is not retained]
    if any(span.has_notes for span in others):
        raise CommandError(f"Several of these {noun}s have notes, and only one could keep them.")
    if retained.family is SpanFamily.CITATION:
        edit.link_spans({id for span in others for id in edit.get_chain_members(span.id)}, retained.id)
        edit.accept_chain(retained.id)
    edit.delete_spans([span.id for span in others])
    correct_span(edit, retained, retained.type, selection.fragments)
    return f"Joined {format_count(len(parts), noun)} into {edit.snapshot.quote_span(selection)}."


def _find_mention_to_correct(
    selection: EditableSpan, overlapping_spans: list[EditableSpan], arguments: CommandArguments
) -> list[EditableSpan]:
    """Return a list of at most one mention that `selection` corrects.

    Mentions can nest, so boundaries move only for an unreviewed mention, and only without a type or an anchor.
    """
    nearest = find_best_overlap((span for span in overlapping_spans if span.is_mention), selection)
    if nearest is None or nearest.fragments == selection.fragments:
        return [nearest] if nearest else []
    is_plain_drag = not arguments.type and not arguments.anchor_id
    return [nearest] if is_plain_drag and nearest.confidence and selection.overlaps_mostly(nearest) else []


def _is_custom_type_selection(edit: Edit, selection: EditableSpan, type: str | None) -> bool:
    """Return whether `selection` gets a custom type. Without a `type` it does, unless it matches a built-in type."""
    snapshot = edit.snapshot
    if type or not snapshot.custom_types:
        return type is not None and is_custom_type(type)
    if nearest := find_best_overlap(find_overlapping_spans(edit, selection), selection):
        return nearest.family is SpanFamily.CUSTOM or (nearest.is_mention and nearest.fragments != selection.fragments)
    has_citation_layer = not snapshot.settings.layers.isdisjoint({Layer.CITATIONS, Layer.PATENT_CITATIONS})
    return not (has_citation_layer and is_plausible_citation(snapshot.get_span_text(selection)))


def _check_selection_length(selection: EditableSpan) -> None:
    if selection.end - selection.start > _MAX_SELECTION_LENGTH:
        raise CommandError("That is a whole passage. Select the words of one span.")


def _guess_type(
    snapshot: DocumentSnapshot,
    selection: EditableSpan,
    anchor: EditableSpan | None,
    identical_spans: list[EditableSpan],
    citations: list[EditableSpan],
) -> str:
    if anchor and anchor.is_mention:
        return MENTION
    if identical_spans and not anchor:
        return identical_spans[0].type
    type = guess_span_type(
        snapshot.get_span_text(selection),
        allow_mentions=not anchor and not citations and _has_coreference_layer(snapshot),
    )
    # CITATION is only the fallback guess, so it never overrides the type of an existing citation.
    if citations and (type != PATENT_CITATION or not citations[0].confidence):
        return citations[0].type
    return type


def _has_coreference_layer(snapshot: DocumentSnapshot) -> bool:
    if any(span.is_mention for span in snapshot.annotations.spans.values()):
        return True
    if snapshot.provenance:
        return Layer.COREFERENCE in snapshot.provenance.annotated_layers
    layers = snapshot.settings.layers
    return Layer.COREFERENCE in layers.difference(find_skipped_layers(layers, snapshot.text, None, snapshot.settings))


def _check_unambiguous_selection(
    snapshot: DocumentSnapshot, selection: EditableSpan, type: str, overlapping_spans: list[EditableSpan]
) -> None:
    covered = [
        span
        for span in overlapping_spans
        if not (span.is_mention and span.start <= selection.start and selection.end <= span.end)
    ]
    if len(covered) > 1:
        raise AmbiguousSelectionError(
            f"The selection covers {format_count(len(covered), 'span')}, so nothing was marked."
        )
    if is_passage(snapshot.text[selection.start : selection.end], type):
        raise AmbiguousSelectionError("The selection is a whole passage, so nothing was marked.")
    for span in covered:
        if not span.is_mention and not selection.overlaps_mostly(span):
            raise AmbiguousSelectionError(
                f"The selection is far from the edges of {snapshot.quote_span(span)}, which stays as it is."
            )
