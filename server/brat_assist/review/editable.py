"""A document's annotations joined with their ids and review state, as the review commands see them."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import filterfalse
from typing import Self

from brat_assist.review.ann_diff import group_connected_links
from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.chain_links import is_link_line
from brat_assist.standoff.document import (
    Annotation,
    Argument,
    Attribute,
    DocumentAnnotations,
    Event,
    Fragments,
    Normalization,
    Note,
    Span,
    get_anchor,
    get_references,
)
from brat_assist.standoff.layers import CHAIN_TYPES, MENTION, SPAN_TYPES, is_custom_type
from brat_assist.standoff.lines import AnnotationLine, SpanLine, list_referenced_ids
from brat_assist.standoff.parsing import ParsedAnnotations
from brat_assist.standoff.provenance import read_provenance
from brat_assist.standoff.rendering import FIRST_SUGGESTION_ID
from brat_assist.standoff.type_names import TypeNames

_MIN_DRAG_OVERLAP = 0.5


class SpanFamily(StrEnum):
    """Spans can conflict only within a family. Citations and mentions can be chained within theirs."""

    CITATION = "citation"
    MENTION = "mention"
    CUSTOM = "entity"

    @classmethod
    def from_type(cls, type: str) -> SpanFamily:
        return cls.MENTION if type == MENTION else cls.CUSTOM if is_custom_type(type) else cls.CITATION


@dataclass(frozen=True, slots=True)
class EditableSpan:
    """A span that the panel reviews, under the internal name of its type."""

    id: str
    type: str
    fragments: Fragments
    confidence: str | None = None  # None unless the span is an unreviewed suggestion
    details: str = ""  # the text of the suggestion's details comment
    has_notes: bool = False  # a user has added a note, an attribute or a normalization
    is_argument: bool = False  # a custom relation, event or equivalence refers to it
    event_ids: tuple[str, ...] = ()  # the events that it triggers

    @property
    def start(self) -> int:
        return self.fragments[0][0]

    @property
    def end(self) -> int:
        return self.fragments[-1][1]

    @property
    def is_mention(self) -> bool:
        return self.type == MENTION

    @property
    def family(self) -> SpanFamily:
        return SpanFamily.from_type(self.type)

    @property
    def extent(self) -> Span:
        return Span(self.start, self.end, self.type)

    def get_overlap_length(self, start: int, end: int) -> int:
        return max(0, min(self.end, end) - max(self.start, start))

    def get_overlap_ratio(self, start: int, end: int) -> float:
        """Return the intersection over union with the range from `start` to `end`."""
        return self.extent.compute_overlap_ratio(Span(start, end, ""))

    def overlaps_mostly(self, other: EditableSpan) -> bool:
        """Return whether the overlap ratio with `other` is high enough for a drag to change a span."""
        return self.get_overlap_ratio(other.start, other.end) >= _MIN_DRAG_OVERLAP


@dataclass(frozen=True, slots=True)
class ChainIds:
    type: str  # the configured name
    members: frozenset[str]


@dataclass(frozen=True)
class EditableDocument:
    spans: Mapping[str, EditableSpan]  # in reading order, an outer span before those inside it
    chain_lines: Mapping[ChainIds, list[AnnotationLine]]  # the link lines of each chain
    # By id, the non-link lines that refer to that id, or to an event that it triggers.
    attached_lines: Mapping[str, list[AnnotationLine]]

    @classmethod
    def from_ann(
        cls, ann: AnnFile, parsed: ParsedAnnotations, type_names: TypeNames, custom_types: Container[str]
    ) -> Self:
        """Index the spans that have a built-in type, have one of `custom_types`, or were suggested."""
        links, attached = [], defaultdict[str, list[AnnotationLine]](list)
        for line in ann:
            if type_names.to_builtin_name(line.type) in CHAIN_TYPES and is_link_line(line, type_names):
                links.append(line)
            else:
                for id in list_referenced_ids(line):
                    attached[id].append(line)
        event_ids = defaultdict[Span, tuple[str, ...]](tuple)
        for id, event in parsed.by_id.items():
            if isinstance(event, Event):
                event_ids[event.trigger] += (id,)
        annotated, connected = _find_spans_with_dependents(_remove_imported_annotations(ann, parsed), type_names)
        spans = []
        for line in ann.find_all(SpanLine):
            span, type = parsed.by_id.get(line.id), type_names.to_internal_name(line.type)
            if isinstance(span, Span) and (type in SPAN_TYPES or type in custom_types or span in parsed.details):
                attached[line.id] += (dependent for id in event_ids[span] for dependent in attached[id])
                spans.append(
                    EditableSpan(
                        line.id,
                        type,
                        tuple(sorted(line.fragments)),
                        confidence=parsed.confidences.get(span),
                        details=parsed.details.get(span, ""),
                        has_notes=span in annotated,
                        is_argument=span in connected,
                        event_ids=event_ids[span],
                    )
                )
        return cls(
            {span.id: span for span in sorted(spans, key=_get_reading_order_key)},
            _group_links_by_chain(links),
            attached,
        )

    @cached_property
    def chain_by_id(self) -> dict[str, ChainIds]:
        return {id: chain for chain in self.chain_lines for id in chain.members}

    @cached_property
    def chains(self) -> list[list[EditableSpan]]:
        """The chains in reading order. An unlinked mention is a singleton chain, so that others can join it."""
        members = defaultdict[ChainIds | str, list[EditableSpan]](list)
        for span in self.spans.values():
            if chain := self.chain_by_id.get(span.id):
                members[chain].append(span)
            elif span.is_mention:
                members[span.id].append(span)
        return list(members.values())

    def find_by_display_id(self, display_id: str) -> EditableSpan | None:
        """Return the span with the id `display_id`, or the trigger of the event with that id."""
        return self.spans.get(display_id) or self._trigger_by_event_id.get(display_id)

    @cached_property
    def _trigger_by_event_id(self) -> dict[str, EditableSpan]:
        return {id: span for span in self.spans.values() for id in span.event_ids}

    def get_sorted_spans(self, span_ids: Iterable[str]) -> list[EditableSpan]:
        return sorted((self.spans[id] for id in span_ids if id in self.spans), key=_get_reading_order_key)


def find_best_overlap(spans: Iterable[EditableSpan], selection: EditableSpan) -> EditableSpan | None:
    """Return the first of `spans` with the highest overlap ratio with `selection`, or None if there are none."""
    return max(spans, key=lambda span: span.get_overlap_ratio(selection.start, selection.end), default=None)


def _get_reading_order_key(span: EditableSpan) -> tuple[int, int, str]:
    return span.start, -span.end, span.id


def _remove_imported_annotations(ann: AnnFile, parsed: ParsedAnnotations) -> DocumentAnnotations:
    """Return the annotations without the arcs and properties that came with imported suggestions.

    Those may be deleted with a rejected span. A user's lines have ids outside the provenance record's range.
    """
    provenance = read_provenance(ann)
    if not provenance or not provenance.imported_from:
        return parsed.annotations
    ids = (id for id in parsed.by_id if id[1:].isdecimal() and FIRST_SUGGESTION_ID <= int(id[1:]) <= provenance.last_id)
    imported = {parsed.by_id[id] for id in ids}

    def is_imported(annotation: Annotation) -> bool:
        if isinstance(annotation, Argument):
            # Drawing an argument accepts both of its ends.
            return any(get_anchor(end) in parsed.confidences for end in get_references(annotation))
        return annotation in imported

    links = (link for link in parsed.annotations.links if not any(member in parsed.confidences for member in link[1]))
    return DocumentAnnotations.from_annotations(filterfalse(is_imported, parsed.annotations), links)


def _find_spans_with_dependents(annotations: DocumentAnnotations, type_names: TypeNames) -> tuple[set[Span], set[Span]]:
    """Return the spans that have notes, attributes or normalizations, and those that other spans are connected to."""
    properties: list[Attribute | Normalization | Note] = [
        *annotations.attributes,
        *annotations.normalizations,
        *annotations.notes,
    ]
    annotated = {get_anchor(annotation) for annotation in properties if isinstance(annotation.target, Span | Event)}
    arcs: list[Annotation] = [
        relation for relation in annotations.relations if type_names.to_builtin_name(relation.type) not in CHAIN_TYPES
    ]
    ends = [end for arc in (*arcs, *annotations.arguments) for end in get_references(arc)]
    ends += (
        member
        for chain in annotations.chains
        if type_names.to_builtin_name(chain.type) not in CHAIN_TYPES
        for member in chain.members
    )
    return annotated, set(map(get_anchor, ends))


def _group_links_by_chain(links: list[AnnotationLine]) -> dict[ChainIds, list[AnnotationLine]]:
    groups = group_connected_links(links, list_referenced_ids)
    return {ChainIds(lines[0].type, frozenset(ids)): lines for ids, lines in groups}
