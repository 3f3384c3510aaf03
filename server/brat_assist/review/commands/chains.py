"""Commands that link and unlink spans.

Spans that a user relinks are accepted, so that no bulk command deletes them.
"""

from brat_assist.plurals import format_count
from brat_assist.review.commands.arguments import CommandArguments, require_span
from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan
from brat_assist.review.snapshot import CommandError


def remove_from_chain(edit: Edit, arguments: CommandArguments) -> str:
    span = _require_chained_span(edit, arguments.span_id)
    edit.accept_span(span.id)
    edit.unlink_spans([span.id])
    edit.focus_id = span.id
    return f"Took {edit.snapshot.quote_span(span)} out of its chain."


def split_chain(edit: Edit, arguments: CommandArguments) -> str:
    span = _require_chained_span(edit, arguments.span_id)
    members = edit.snapshot.annotations.get_sorted_spans(edit.get_chain_members(span.id))
    if members[0] is span:
        raise CommandError("A chain is split before the current span, and this is its first.")
    tail_ids = [member.id for member in members[members.index(span) :]]
    edit.accept_chain(span.id)
    edit.unlink_spans(tail_ids)
    edit.link_spans(tail_ids, span.id)
    edit.focus_id = span.id
    return f"Began a new chain of {len(tail_ids)} at {edit.snapshot.quote_span(span)}."


def move_to_chain(edit: Edit, arguments: CommandArguments) -> str:
    return _link_to_anchor(edit, arguments, include_chain=False)


def merge_chains(edit: Edit, arguments: CommandArguments) -> str:
    return _link_to_anchor(edit, arguments, include_chain=True)


def reject_chain(edit: Edit, arguments: CommandArguments) -> str:
    """Delete the members of a chain of mentions, or unlink those of a chain of citations, which are valid alone."""
    span = require_span(edit, arguments.span_id)
    members = edit.get_chain_members(span.id)
    if span.is_mention:
        mentions = [edit.spans[id] for id in members if id in edit.spans]
        edit.delete_spans([mention.id for mention in mentions])
        notes = ", with their notes" if any(mention.has_notes for mention in mentions) else ""
        count = format_count(len(mentions), "mention")
        return f"Rejected the chain of {edit.snapshot.quote_span(span)}: {count}{notes}."
    edit.focus_id = _require_chained_span(edit, span.id).id
    edit.unlink_spans(members)
    return f"Unlinked the {len(members)} citations in the chain of {edit.snapshot.quote_span(span)}."


def _link_to_anchor(edit: Edit, arguments: CommandArguments, *, include_chain: bool) -> str:
    span, anchor = require_span(edit, arguments.span_id), require_span(edit, arguments.anchor_id)
    quote = edit.snapshot.quote_span(span)
    target_chain = f"the chain of {edit.snapshot.quote_span(anchor)}"
    edit.focus_id = span.id
    if span.id in edit.get_chain_members(anchor.id):
        return f"{quote} is in {target_chain} already."
    moved_ids = edit.get_chain_members(span.id) if include_chain else {span.id}
    accept = edit.accept_chain if include_chain else edit.accept_span
    accept(span.id)
    accept(anchor.id)
    edit.link_spans(moved_ids, anchor.id)
    if len(moved_ids) == 1:
        return f"Put {quote} in {target_chain}."
    return f"Merged the chain of {quote}, {len(moved_ids)} spans, into {target_chain}."


def _require_chained_span(edit: Edit, span_id: str | None) -> EditableSpan:
    span = require_span(edit, span_id)
    if len(edit.get_chain_members(span.id)) == 1:
        raise CommandError("This span is in no chain.")
    return span
