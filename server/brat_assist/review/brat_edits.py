"""Validation of edits from brat's dialogs: of the request before brat gets it, and of the file that brat saves."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from brat_assist.review.snapshot import CommandError, DocumentSnapshot
from brat_assist.standoff.document import Fragments, Span
from brat_assist.standoff.lines import (
    LINE_BREAKS,
    AnnotationLine,
    CommentLine,
    EventLine,
    RelationLine,
    SpanLine,
    get_line_id,
    list_referenced_ids,
)

_LINE_BREAK = re.compile(f"\r\n|[{LINE_BREAKS}]")
_JSON_FIELDS = ("offsets", "attributes", "normalizations", "args", "token")
_SPAN_ADDING_ACTIONS = ("createSpan", "undo", "tag")
_NOT_SAVED_MESSAGE = "brat did not save that edit as it was made, so the document is as it was before."


def remove_line_breaks(fields: Mapping[str, str]) -> dict[str, str]:
    """Return a request's `fields` with spaces for the line breaks in its free text.

    brat writes values unescaped, so a line break in any other field raises `CommandError`.
    """
    cleaned = dict(fields)
    if "comment" in fields:
        cleaned["comment"] = _LINE_BREAK.sub(" ", fields["comment"])
    with suppress(ValueError, TypeError, RecursionError):
        entries = json.loads(fields.get("normalizations", ""))
        cleaned["normalizations"] = json.dumps(
            [[database, id, _LINE_BREAK.sub(" ", text)] for database, id, text in entries]
        )
    for name, value in cleaned.items():
        if _has_line_break(_parse_json(value) if name in _JSON_FIELDS else value):
            raise CommandError(f"The field {name} must not contain a line break.")
    return cleaned


def parse_ranges(fields: Mapping[str, str]) -> Fragments:
    """Return the sorted offsets of a `createSpan` request. They are empty if the field is malformed."""
    try:
        return tuple(sorted((int(start), int(end)) for start, end in _parse_json(fields.get("offsets", ""))))
    except ValueError, TypeError, OverflowError:
        return ()


def check_saved_edit(fields: Mapping[str, str], before: DocumentSnapshot, after: DocumentSnapshot) -> None:
    """Raise `CommandError` unless `after` is valid and differs from `before` only as the request's `fields` ask."""
    if after.integrity_error or (
        after.ann_content and after.ann_content != before.ann_content and not after.ann_content.endswith("\n")
    ):
        raise CommandError(_NOT_SAVED_MESSAGE)
    old_lines, new_lines = _get_lines(before), _get_lines(after)
    span_ids, affected_ids = _find_affected_ids(fields, before)
    for line in old_lines - new_lines:
        if isinstance(line, SpanLine):
            is_expected = line.id in span_ids
        else:
            is_expected = not affected_ids.isdisjoint([get_line_id(line), *list_referenced_ids(line)])
        if not is_expected:
            raise CommandError(_NOT_SAVED_MESSAGE)
    adds_span = any(isinstance(line, SpanLine) for line in new_lines - old_lines)
    if adds_span and fields["action"] not in _SPAN_ADDING_ACTIONS:
        raise CommandError(_NOT_SAVED_MESSAGE)
    if fields["action"] == "createSpan":
        _check_span_saved(fields, before, after)


def _check_span_saved(fields: Mapping[str, str], before: DocumentSnapshot, after: DocumentSnapshot) -> None:
    ranges = parse_ranges(fields) or ((0, 0),)
    requested = Span.from_fragments(fields.get("type", ""), ranges).normalize(after.text)
    saved = (
        Span.from_fragments(line.type, line.fragments)
        for line in after.ann.find_all(SpanLine)
        if line.type == requested.type
    )
    if not any(span.normalize(after.text) == requested for span in saved):
        raise CommandError(_NOT_SAVED_MESSAGE)
    edited = before.parsed.by_id.get(fields.get("id", ""))
    if edited and edited.type != requested.type:
        after.check_schema(before)


def _get_lines(snapshot: DocumentSnapshot) -> set[AnnotationLine]:
    """Return the lines of `snapshot` for comparison. Span text is blanked, because brat fills it in if missing."""
    lines = (statement.annotation for statement in snapshot.statements.values())
    return {
        replace(line, text="" if isinstance(line, SpanLine) else line.text.strip())
        if isinstance(line, SpanLine | CommentLine)
        else line
        for line in lines
    }


def _find_affected_ids(fields: Mapping[str, str], snapshot: DocumentSnapshot) -> tuple[set[str], set[str | None]]:
    """Return the ids of the spans that a request may change, and of the annotations whose dependents it may change."""
    token = _parse_json(fields.get("token", ""))
    edited_id = str(token.get("id", "")) if isinstance(token, dict) else fields.get("id", "")
    span_ids = {edited_id, *(event.trigger for event in snapshot.ann.find_all(EventLine) if event.id == edited_id)}
    request_ids = span_ids | {fields.get(name, "") for name in ("origin", "target", "old_target")}
    relation_ids = {
        line.id for line in snapshot.ann.find_all(RelationLine) if not request_ids.isdisjoint(list_referenced_ids(line))
    }
    sentence_note_ids = {line.id for line in snapshot.ann.find_all(CommentLine) if line.target == edited_id}
    return span_ids, {*request_ids, *relation_ids, *sentence_note_ids}


def _parse_json(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError, RecursionError:
        return value


def _has_line_break(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_line_break, [*value, *value.values()] if isinstance(value, dict) else value))
    return isinstance(value, str) and _LINE_BREAK.search(value) is not None
