"""Sends brat the actions that make it save an `.ann` file. Each is a transaction, under the document's lock."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from brat_assist.collection.reconcile.backup import AnnBackup
from brat_assist.review.brat_edits import check_saved_edit, parse_ranges, remove_line_breaks
from brat_assist.review.editor import Editor
from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.review.tokens import split_at_line_breaks
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import CONFIDENCE
from brat_assist.standoff.lines import LINE_BREAKS
from brat_assist.web.context import get_context
from brat_assist.web.proxy.brat_requests import BratFormFields, request_json


def send_read(document: str, fields: BratFormFields) -> dict[str, Any]:
    """Send an action that only reads `document`. brat may still rewrite the file, and fail in doing so."""
    backup = AnnBackup(get_context().collection, document)
    backup.create()
    try:
        return request_json(fields)
    finally:
        backup.restore_if_shorter()


def send_edit(editor: Editor, document: str, fields: BratFormFields) -> dict[str, Any]:
    """Send an edit to brat. Restore the file unless the edit is saved completely and as requested."""
    fields, backup = remove_line_breaks(fields), AnnBackup(get_context().collection, document)
    with _restore_on_error(backup):
        if fields["action"] in ("createArc", "reverseArc"):
            editor.accept_arc_ends(fields.get("origin", ""), fields.get("target", ""), fields.get("type", ""))
        before = editor.read_snapshot()
        reply = _send_span(fields, before) if fields["action"] == "createSpan" else request_json(fields)
        if reply.get("exception") == "serverCrash":
            get_context().collection.check_disk_space()
            raise CommandError("brat failed to save that edit, so the document is unchanged. Try again.")
        if "exception" in reply:
            backup.restore()
        else:
            check_saved_edit(fields, before, editor.read_snapshot())
    return reply


@contextmanager
def _restore_on_error(backup: AnnBackup) -> Iterator[None]:
    backup.create()
    try:
        yield
    except BaseException:
        backup.restore()
        raise
    backup.discard()


def _send_span(fields: BratFormFields, snapshot: DocumentSnapshot) -> dict[str, Any]:
    """Send a createSpan action, working around brat's defects.

    brat would write a span across a line break as an invalid two-line entry, and sort fragments' offsets as strings.
    A corrected span would keep the model's confidence, and count as unreviewed.
    """
    try:
        attributes = dict(json.loads(fields.get("attributes") or "{}"))
    except ValueError, TypeError:
        raise CommandError("The field attributes must be a JSON object.") from None
    if not (ranges := parse_ranges(fields)):
        return request_json(fields)
    ranges = Span.from_fragments("", ranges).fragments  # brat crashes on fragments that overlap
    fields = fields | {"offsets": json.dumps(ranges)}
    line_breaks = {char for start, end in ranges for char in snapshot.text[start:end] if char in LINE_BREAKS}
    if not fields.get("id") and len(ranges) == 1 and line_breaks <= {"\n"}:
        return request_json(fields)  # brat splits a new span at line feeds itself
    if line_breaks:
        ranges = split_at_line_breaks(snapshot.text, ranges) or ranges
    if not fields.get("id"):
        # brat accepts further fragments only for an existing span.
        reply = request_json(fields | {"offsets": json.dumps(ranges[:1])})
        if "undo" not in reply:
            return reply
        fields = fields | {"id": json.loads(reply["undo"])["id"]}  # for a trigger, that of its event
    type_names, span = snapshot.settings.types, snapshot.annotations.find_by_display_id(fields["id"])
    is_corrected = span and (type_names.to_configured_name(span.type) != fields.get("type") or span.fragments != ranges)
    # An imported suggestion may have come with attributes, so any edit of it can be a correction.
    is_imported = snapshot.provenance and snapshot.provenance.imported_from
    if span and span.confidence and (is_corrected or is_imported):
        attributes.pop(type_names.to_configured_name(CONFIDENCE), None)
    return request_json(fields | {"offsets": json.dumps(ranges), "attributes": json.dumps(attributes)})
