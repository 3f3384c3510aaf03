"""Commands that accept or reject one span, or correct its type and boundaries."""

from collections.abc import Callable, Iterable
from functools import partial

from brat_assist.review.commands.arguments import CommandArguments, require_span
from brat_assist.review.commands.summaries import get_type_noun
from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan, SpanFamily
from brat_assist.review.snapshot import CommandError, DocumentSnapshot, NothingToDoError
from brat_assist.review.suggestion_details import list_alternative_boundaries, list_alternative_types
from brat_assist.review.tokens import find_token_boundaries, resize_fragments
from brat_assist.standoff.document import Fragments, Span
from brat_assist.standoff.layers import CITATION, MENTION


def accept_span(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    edit.accept_span(span.id)
    edit.focus_id = span.id
    quote = edit.snapshot.quote_span(span)
    return f"Accepted {quote}." if span.confidence else f"{quote} was accepted already."


def reject_span(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    edit.delete_spans([span.id])
    notes = ", with its notes" if span.has_notes else ""
    return f"Rejected {edit.snapshot.quote_span(span)}{notes}."


def retype_span(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    return correct_span(edit, span, arguments.type or CITATION, span.fragments)


def cycle_boundaries(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    moves = (
        partial(_move_boundaries, span=span, start=start, end=min(end, len(edit.snapshot.text)))
        for start, end in list_alternative_boundaries(span)
    )
    return _apply_first_allowed(edit, moves, "The model has no other edges for this span.")


def cycle_type(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    types = list_alternative_types(span, edit.snapshot.custom_types)
    changes = (partial(correct_span, span=span, type=type, fragments=span.fragments) for type in types)
    return _apply_first_allowed(edit, changes, "There is no other type of your own for this span.")


def _apply_first_allowed(edit: Edit, changes: Iterable[Callable[[Edit], str]], message_if_none: str) -> str:
    """Apply the first of `changes` that succeeds in a dry run. If none does, raise the last `CommandError`."""
    last_error: CommandError = NothingToDoError(message_if_none)
    first_id = edit.allocate_id_number()
    for change in changes:
        try:
            dry_run = Edit(edit.snapshot, first_id + 1)
            change(dry_run)
            dry_run.build_snapshot()
            return change(edit)
        except CommandError as error:
            last_error = error
    raise last_error


def extend_start(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    if (start := find_token_boundaries(edit.snapshot.text).get_start_before(span.start)) is None:
        raise CommandError("The span is at the start of the text.")
    return _move_boundaries(edit, span, start, span.end)


def extend_end(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    if (end := find_token_boundaries(edit.snapshot.text).get_end_after(span.end)) is None:
        raise CommandError("The span is at the end of the text.")
    return _move_boundaries(edit, span, span.start, end)


def trim_start(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    return _move_boundaries(edit, span, _require_multiple_tokens(edit, span)[1][0], span.end)


def trim_end(edit: Edit, arguments: CommandArguments) -> str:
    span = require_span(edit, arguments.span_id)
    return _move_boundaries(edit, span, span.start, _require_multiple_tokens(edit, span)[-2][1])


def correct_span(edit: Edit, span: EditableSpan, type: str, fragments: Fragments) -> str:
    """Set the `type` and `fragments` of `span`. Raise `CommandError` if another span conflicts with the result."""
    for other in edit.spans.values():
        if other.id != span.id and is_conflicting_span(edit.snapshot, other, span, type, fragments):
            if other.type == type and other.fragments == fragments and other.family is not SpanFamily.CITATION:
                raise CommandError("Those words are already marked so.")
            if other.family is SpanFamily.CUSTOM:
                raise CommandError(f"annotation.conf allows no such overlap with {edit.snapshot.quote_span(other)}.")
            raise CommandError(
                f"That would run into {edit.snapshot.quote_span(other)}. "
                "If they are one citation, select both and press T."
            )
    was_chained = len(edit.get_chain_members(span.id)) > 1
    corrected = edit.correct_span(span.id, type, fragments)
    edit.focus_id = span.id
    quote = edit.snapshot.quote_span(corrected)
    if type == span.type:
        return f"Moved the edges to {quote}." if fragments != span.fragments else f"Accepted {quote}."
    is_unlinked = was_chained and len(edit.get_chain_members(span.id)) == 1
    chain_note = ", and took it out of its chain" if is_unlinked else ""
    boundary_note = f" with the edges {quote}" if fragments != span.fragments else ""
    noun = get_type_noun(edit.snapshot, type)
    return f"Made {edit.snapshot.quote_span(span)} {noun}{boundary_note}{chain_note}."


def is_conflicting_span(
    snapshot: DocumentSnapshot, other: EditableSpan, span: EditableSpan, type: str, fragments: Fragments
) -> bool:
    """Return whether `other` prevents changing `span` to `type` and `fragments`.

    Mentions may overlap, and the overlap of citations must not grow. For custom types, the schema decides.
    """
    if other.family is not SpanFamily.from_type(type):
        return False
    if other.family is SpanFamily.CUSTOM:
        forbids_overlap = snapshot.settings.schema.forbids_overlap
        requested = Span(fragments[0][0], fragments[-1][1], type)
        was_invalid = span.family is SpanFamily.CUSTOM and forbids_overlap(span.extent, other.extent)
        return forbids_overlap(requested, other.extent) and (
            not was_invalid or requested == other.extent != span.extent
        )
    if other.fragments == fragments:
        return (type, fragments) != (span.type, span.fragments)
    old_overlap = other.get_overlap_length(span.start, span.end) if span.family is SpanFamily.CITATION else 0
    return type != MENTION and other.get_overlap_length(fragments[0][0], fragments[-1][1]) > old_overlap


def _move_boundaries(edit: Edit, span: EditableSpan, start: int, end: int) -> str:
    if not (fragments := resize_fragments(edit.snapshot.text, span.fragments, start, end)):
        raise CommandError("There are no words between those edges.")
    return correct_span(edit, span, span.type, fragments)


def _require_multiple_tokens(edit: Edit, span: EditableSpan) -> list[tuple[int, int]]:
    tokens = find_token_boundaries(edit.snapshot.text).clip_to_fragments(span.fragments)
    if len(tokens) < 2:
        raise CommandError("The span is down to one token.")
    return tokens
