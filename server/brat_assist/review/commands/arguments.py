"""The arguments of review commands, and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass

from brat_assist.review.edit import Edit
from brat_assist.review.editable import EditableSpan
from brat_assist.review.snapshot import CommandError
from brat_assist.review.tokens import split_at_line_breaks
from brat_assist.standoff.document import Span
from brat_assist.standoff.schema import OverlapKind


@dataclass(frozen=True)
class CommandArguments:
    """The spans, selection and type that a command applies to. Each command uses only some."""

    span_id: str | None = None
    anchor_id: str | None = None  # a span of the chain to join
    selection: tuple[int, int] | None = None
    type: str | None = None  # by its internal name
    likely_types: Sequence[str] = ()  # the model's ranking of custom types for the selection
    rejected_spans: frozenset[Span] = frozenset()  # the spans that users have removed from the document


class AmbiguousSelectionError(CommandError):
    """A selection has no clear intent. The panel keeps it selected, so that the user can choose a command."""


def find_overlapping_spans(edit: Edit, selection: EditableSpan) -> list[EditableSpan]:
    return [span for span in edit.spans.values() if span.get_overlap_length(selection.start, selection.end)]


def require_span(edit: Edit, span_id: str | None) -> EditableSpan:
    if span_id is None or span_id not in edit.spans:
        raise CommandError("Choose a span first.")
    return edit.spans[span_id]


def build_selection_span(edit: Edit, selection: tuple[int, int] | None) -> EditableSpan:
    """Return `selection` as a span with an empty id and type."""
    if not (fragments := split_at_line_breaks(edit.snapshot.text, (selection,)) if selection else ()):
        raise CommandError("Select some words first.")
    return EditableSpan("", "", fragments)


def can_replace_span(selection: EditableSpan, span: EditableSpan) -> bool:
    """Return whether marking with an explicit type may move the conflicting `span` to a dissimilar `selection`."""
    return bool(span.confidence) and OverlapKind.from_spans(selection.extent, span.extent) is not OverlapKind.CROSS
