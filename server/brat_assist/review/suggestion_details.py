"""The details comment of a suggestion: its alternative boundaries and types, and its span before correction."""

import re
from collections.abc import Sequence

from brat_assist.review.editable import EditableSpan
from brat_assist.standoff.document import Span

_BOUNDARIES_PATTERN = re.compile(r"; other edges((?: \d{1,12}-\d{1,12})+)")
_TYPES_PATTERN = re.compile(r"; other types ([^;]+)")
_ORIGINAL_SPAN_PATTERN = re.compile(r"; suggested as (\S+) (\d{1,12}) (\d{1,12})")


def list_alternative_boundaries(span: EditableSpan) -> list[tuple[int, int]]:
    """Return the model's other boundaries for `span` in cyclic order, starting after the current ones."""
    pairs = (pair.split("-") for match in _BOUNDARIES_PATTERN.findall(span.details) for pair in match.split())
    alternatives = [(int(start), int(end)) for start, end in pairs]
    if not alternatives:
        return []
    original = parse_original_span(span) or span
    return _rotate_values([(original.start, original.end), *alternatives], (span.start, span.end))


def _rotate_values[Value](values: list[Value], current: Value) -> list[Value]:
    """Return the `values` that follow `current`, and then those that precede it."""
    index = values.index(current) if current in values else 0
    return [value for value in values[index + 1 :] + values[: index + 1] if value != current]


def list_alternative_types(span: EditableSpan, custom_types: Sequence[str]) -> list[str]:
    """Return the other `custom_types` in cyclic order of the model's ranking, starting after the current type."""
    original_type = (parse_original_span(span) or span).type
    ranked = [original_type, *(type for match in _TYPES_PATTERN.findall(span.details) for type in match.split())]
    types = [type for type in dict.fromkeys([*ranked, *custom_types]) if type in custom_types]
    return _rotate_values(types, span.type) if span.type in types else []


def format_guess_details(other_types: Sequence[str]) -> str:
    return f"type guessed; other types {' '.join(other_types[:3])}" if other_types else ""


def parse_original_span(span: EditableSpan) -> Span | None:
    """Return the span as it was suggested, or None if `span` is not a corrected suggestion."""
    match = _ORIGINAL_SPAN_PATTERN.search(span.details)
    return Span(int(match[2]), int(match[3]), match[1]) if match else None


def format_corrected_details(span: EditableSpan) -> str:
    """Return the details of `span` with its original type and boundaries, which are recorded only once."""
    if not span.details or parse_original_span(span):
        return span.details
    return f"{span.details}; suggested as {span.type} {span.start} {span.end}"
