"""Converts the annotation model to the lines of an `.ann` file."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from brat_assist.standoff.chain_links import build_link_lines
from brat_assist.standoff.document import Annotation, DocumentAnnotations, Event, Node, Span, merge_chains
from brat_assist.standoff.lines import (
    LINE_BREAKS,
    AnnotationLine,
    AttributeLine,
    CommentLine,
    EventLine,
    NormalizationLine,
    RelationLine,
    SpanLine,
)
from brat_assist.standoff.type_names import TypeNames


def serialize_annotations(
    annotations: DocumentAnnotations, text: str, type_names: TypeNames, first_id: int = 1
) -> tuple[list[AnnotationLine], dict[Annotation, str]]:
    """Return the lines for `annotations` of `text`, and the id that each annotation got.

    The annotations are under configured type names. Each kind of line is numbered from `first_id`.
    """
    numbers = defaultdict[str, Iterator[int]](lambda: count(first_id))
    ids: dict[Annotation, str] = {}

    def assign_id(annotation: Annotation, prefix: str) -> str:
        id = f"{prefix}{next(numbers[prefix])}"
        ids.setdefault(annotation, id)
        return id

    lines: list[AnnotationLine] = [_build_span_line(assign_id(span, "T"), span, text) for span in annotations.spans]
    roles: dict[Event, list[tuple[str, Node]]] = {event: [] for event in annotations.events}
    for argument in annotations.arguments:
        roles[argument.event].append((argument.type, argument.target))
    for event in annotations.events:
        assign_id(event, "E")
    for event, targets in roles.items():
        arguments = tuple(sorted((role, ids[target]) for role, target in targets))
        lines.append(EventLine(ids[event], event.type, ids[event.trigger], arguments))
    for relation in annotations.relations:
        arguments = tuple(zip(relation.roles, (ids[relation.source], ids[relation.target]), strict=True))
        lines.append(RelationLine(assign_id(relation, "R"), relation.type, arguments))
    for type, members in _find_unwritten_links(annotations):
        lines += build_link_lines(type, [ids[member] for member in members], type_names, numbers["R"])
    for attribute in annotations.attributes:
        lines.append(AttributeLine(assign_id(attribute, "A"), attribute.type, ids[attribute.target], attribute.value))
    for normalization in annotations.normalizations:
        lines.append(
            NormalizationLine(
                assign_id(normalization, "N"),
                normalization.type,
                ids[normalization.target],
                normalization.reference,
                normalization.text,
            )
        )
    for note in annotations.notes:
        target = f"sent:{note.target}" if isinstance(note.target, int) else ids[note.target]
        lines.append(CommentLine(assign_id(note, "#"), note.type, target, note.text))
    return lines, ids


def _build_span_line(id: str, span: Span, text: str) -> SpanLine:
    fragments: list[tuple[int, int]] = []
    for start, end in span.fragments:
        has_line_break = not set(text[start:end]).isdisjoint(LINE_BREAKS)
        fragments += (
            SpanLine.from_offsets(id, span.type, start, end, text).fragments if has_line_break else [(start, end)]
        )
    fragments = fragments or [(span.start, span.start)]
    return SpanLine(id, span.type, tuple(fragments), " ".join(text[start:end] for start, end in fragments))


def _find_unwritten_links(annotations: DocumentAnnotations) -> Iterator[tuple[str, list[Node]]]:
    """Yield the members to link in each chain: the first of each group that its relations already join."""
    relation_links = (
        (link.type, (link.source, link.target)) for link in annotations.relations if annotations.is_chain_link(link)
    )
    linked_members = {(group.type, member) for group in merge_chains(relation_links) for member in group.members[1:]}
    for chain in annotations.chains:
        if len(members := [member for member in chain.members if (chain.type, member) not in linked_members]) > 1:
            yield chain.type, members
