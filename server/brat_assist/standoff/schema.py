"""The annotation schema: the types, roles, attribute values and overlaps that `annotation.conf` allows."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from brat_assist.overlaps import OverlapIndex
from brat_assist.standoff.document import Span
from brat_assist.standoff.layers import BUILTIN_TYPES, is_custom_type
from brat_assist.standoff.suggestions import Suggestions


class OverlapKind(StrEnum):
    """How two spans overlap. The values are brat's names."""

    CONTAIN = "contain"
    EQUAL = "equal"
    CROSS = "cross"

    @classmethod
    def from_spans(cls, first: Span, second: Span) -> OverlapKind:
        containment_count = first.contains(second) + second.contains(first)
        return (cls.CROSS, cls.CONTAIN, cls.EQUAL)[containment_count]


@dataclass(frozen=True)
class OverlapRule:
    """Allows a span of one of `outer_types` to overlap a span of one of `inner_types`, as `kind` says."""

    outer_types: frozenset[str]
    inner_types: frozenset[str]
    kind: OverlapKind


@dataclass(frozen=True)
class Role:
    """An argument of a relation, an event or an attribute."""

    name: str
    types: frozenset[str] | None  # None allows any type
    min_count: int = 1
    max_count: int | None = 1  # None for no limit

    def accepts_type(self, type: str) -> bool:
        return self.types is None or type in self.types


@dataclass(frozen=True)
class SpanType:
    """An entity type, or the type of an event and its trigger."""

    name: str
    is_event: bool = False
    is_abstract: bool = False  # annotators cannot choose it
    roles: tuple[Role, ...] = ()


@dataclass(frozen=True)
class RelationType:
    """One declaration of a relation type. A type can have several."""

    name: str
    source: Role
    target: Role
    is_equivalence: bool = False  # brat stores it as sets
    is_symmetric: bool = False

    def accepts_types(self, source_type: str, target_type: str) -> bool:
        return self.source.accepts_type(source_type) and self.target.accepts_type(target_type)


@dataclass(frozen=True)
class AttributeType:
    name: str
    target: Role
    values: tuple[str, ...] = ()  # empty for a binary attribute


VALUE_SEPARATOR = re.compile("[,|]")  # `annotation.conf` cannot declare an attribute value that has one


@dataclass(frozen=True)
class AnnotationSchema:
    """What an `annotation.conf` declares, under internal type names. The default instance allows anything."""

    is_configured: bool = False
    span_types: tuple[SpanType, ...] = ()
    relation_types: tuple[RelationType, ...] = ()
    attribute_types: tuple[AttributeType, ...] = ()
    overlap_rules: tuple[OverlapRule, ...] = ()

    @cached_property
    def custom_types(self) -> tuple[str, ...]:
        """The custom entity and event types that annotators can choose."""
        names = (type.name for type in self.span_types if not type.is_abstract)
        return tuple(name for name in dict.fromkeys(names) if name not in BUILTIN_TYPES)

    @cached_property
    def trigger_types(self) -> frozenset[str]:
        """The event types among `custom_types`."""
        return frozenset(type.name for type in self.span_types if type.is_event).intersection(self.custom_types)

    def declares_type(self, custom_type: str) -> bool:
        return not self.is_configured or custom_type in self.custom_types

    def allows_overlap(self, first: Span, second: Span) -> bool:
        """Return whether a rule allows two overlapping entities."""
        kind = OverlapKind.from_spans(first, second)
        return any(
            rule.kind is kind and outer.type in rule.outer_types and inner.type in rule.inner_types
            for outer, inner in ((first, second), (second, first))
            if kind is not OverlapKind.CONTAIN or outer.contains(inner)
            for rule in self.overlap_rules
        )

    def forbids_overlap(self, first: Span, second: Span) -> bool:
        """Return whether two spans of custom types conflict.

        brat checks no overlap with an event trigger. With no rule for custom types, only duplicates conflict.
        """
        if not first.overlaps(second):
            return False
        if first == second:
            return True
        if not self._has_custom_overlap_rules or {first.type, second.type} & self.trigger_types:
            return False
        return not self.allows_overlap(first, second)

    @cached_property
    def _has_custom_overlap_rules(self) -> bool:
        entity_types = set(self.custom_types) - self.trigger_types
        return any(rule.outer_types & entity_types and rule.inner_types & entity_types for rule in self.overlap_rules)

    def filter_suggestions(
        self, suggestions: Suggestions, custom_types: Container[str], existing_spans: Iterable[Span] = ()
    ) -> Suggestions:
        """Remove custom spans that are not of `custom_types`, overlap `existing_spans`, or conflict.

        Of two conflicting spans, the more probable one stays.
        """

        def is_requested(span: Span) -> bool:
            return not is_custom_type(span.type) or span.type in custom_types

        spans = [suggestion.span for suggestion in suggestions.spans]
        candidates = OverlapIndex(span for span in spans if is_custom_type(span.type))
        occupied, selected = OverlapIndex(existing_spans), set()
        for suggestion in sorted(suggestions.spans, key=lambda suggestion: -suggestion.probability):
            span = suggestion.span
            neighbours = (other for other in candidates.find_overlapping(span.start, span.end) if other in selected)
            if not is_custom_type(span.type) or (
                is_requested(span)
                and not occupied.find_overlapping(span.start, span.end)
                and not any(self.forbids_overlap(span, other) for other in neighbours)
            ):
                selected.add(span)
        filtered = (
            replace(suggestion, alternatives=tuple(filter(is_requested, suggestion.alternatives)))
            for suggestion in suggestions.spans
            if suggestion.span in selected
        )
        return replace(suggestions, spans=tuple(filtered))
