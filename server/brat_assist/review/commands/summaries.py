"""Text for the summaries that commands return."""

from brat_assist.plurals import format_count
from brat_assist.review.ann_diff import AnnDiff
from brat_assist.review.editable import EditableSpan
from brat_assist.review.snapshot import DocumentSnapshot
from brat_assist.standoff.layers import CITATION, MENTION, PATENT_CITATION
from brat_assist.standoff.lines import SpanLine

_TYPE_NOUNS = {CITATION: "a citation", PATENT_CITATION: "a patent citation", MENTION: "a mention"}


def get_type_noun(snapshot: DocumentSnapshot, type: str) -> str:
    return _TYPE_NOUNS.get(type) or snapshot.settings.types.to_configured_name(type)


def summarize_dialog_edit(diff: AnnDiff, snapshot: DocumentSnapshot) -> str:
    """Describe in one sentence what an edit in brat's dialog did."""
    if not diff:
        return "brat's dialog changed nothing."
    statements = diff.before | diff.after
    added, removed, affected = (
        [line for line in lines if isinstance(line, SpanLine)]
        for lines in (diff.added, diff.removed, [statements[key].annotation for key in diff.affected_span_keys])
    )
    if not affected:
        return "Made an edit in brat's dialog."
    verb = "Changed" if bool(added) == bool(removed) else "Marked" if added else "Deleted"
    first, *others = sorted(line.fragments for line in added or removed or affected)
    suffix = f" and {format_count(len(others), 'other span')}" if others else ""
    return f"{verb} {snapshot.quote_span(EditableSpan('', '', first))}{suffix} in brat's dialog."
