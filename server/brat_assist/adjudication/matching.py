"""Finds which spans and events of two annotators correspond to each other."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from itertools import count, product

from brat_assist.overlaps import OverlapIndex
from brat_assist.standoff.document import (
    Annotation,
    Argument,
    DocumentAnnotations,
    Event,
    Span,
    get_anchor,
    merge_overlapping_sets,
)
from brat_assist.standoff.layers import CITATION, PATENT_CITATION
from brat_assist.standoff.type_names import TypeNames
from brat_assist.standoff.validation import get_base_role

_MIN_OVERLAP_RATIO = 0.5  # the intersection over union at which two spans count as boundary variants

type SpanGroup = tuple[tuple[Span, ...], tuple[Span, ...]]


def get_family(span: Span, type_names: TypeNames) -> str | None:
    """Return a value that is equal for spans that can be in one chain."""
    builtin = type_names.to_builtin_name(span.type)
    return CITATION if builtin == PATENT_CITATION else builtin


def match_spans(
    first: DocumentAnnotations, second: DocumentAnnotations, type_names: TypeNames, suggested_spans: Collection[Span]
) -> list[SpanGroup]:
    """Group the spans that only one side has. Each group holds both sides' variants of the same span."""
    first_only = set(first.spans).difference(second.spans)
    second_only = set(second.spans).difference(first.spans)
    chains = {
        span: members
        for chain in first.chains + second.chains
        for members in [frozenset(chain.spans)]
        for span in members
    }
    are_disjoint = cache(frozenset[Span].isdisjoint)

    def are_variants(first_span: Span, second_span: Span) -> bool:
        overlap = first_span.compute_overlap_ratio(second_span)
        if overlap == 1:
            return True
        if first_span.type != second_span.type or (first_span in suggested_spans and second_span in suggested_spans):
            return False
        in_different_chains = (
            first_span in chains and second_span in chains and are_disjoint(chains[first_span], chains[second_span])
        )
        return overlap >= _MIN_OVERLAP_RATIO and not in_different_chains

    index = OverlapIndex(sorted(second_only))
    pairs = [
        (first_span, second_span)
        for first_span in sorted(first_only)
        for second_span in index.find_overlapping(first_span.start, first_span.end)
    ]
    # Gold citations never overlap, so overlapping ones form one group, of which only one side can be kept.
    groups = merge_overlapping_sets(
        pair for pair in pairs if {get_family(span, type_names) for span in pair} == {CITATION}
    )
    matched = set[Span]().union(*groups)
    for pair in sorted(pairs, key=lambda pair: -pair[0].compute_overlap_ratio(pair[1])):
        if matched.isdisjoint(pair) and are_variants(*pair):
            groups.append(set(pair))
            matched.update(pair)
    groups += ({span} for span in (first_only | second_only) - matched)
    return [(tuple(sorted(group & first_only)), tuple(sorted(group & second_only))) for group in groups]


def match_events(first: DocumentAnnotations, second: DocumentAnnotations) -> DocumentAnnotations:
    """Return `second` with the indexes and role numbers that its events have in `first`.

    Of the events that share a trigger, those with most arguments in common are paired.
    """
    arguments = [group_arguments(side) for side in (first, second)]
    by_trigger = defaultdict[Span, tuple[list[Event], list[Event]]](lambda: ([], []))
    for side, annotations in enumerate((first, second)):
        for event in annotations.events:
            by_trigger[event.trigger][side].append(event)

    def count_differences(pair: tuple[Event, Event]) -> int:
        return len(arguments[0][pair[0]].keys() ^ arguments[1][pair[1]].keys())

    matches: dict[Annotation, Event] = {}
    roles: dict[Annotation, str] = {}
    for trigger, (first_events, second_events) in by_trigger.items():
        unmatched = set(first_events)
        for first_event, second_event in sorted(product(first_events, second_events), key=count_differences):
            if first_event in unmatched and second_event not in matches:
                unmatched.remove(first_event)
                matches[second_event] = first_event
                if not count_differences((first_event, second_event)):
                    roles |= {
                        argument: arguments[0][first_event][key].type
                        for key, argument in arguments[1][second_event].items()
                    }
        new_events = (Event(trigger, index) for index in count(len(first_events)))
        matches |= {second_event: next(new_events) for second_event in second_events if second_event not in matches}
    renumbered = second.map_annotations(
        lambda annotation: (
            replace(annotation, type=roles[annotation])
            if isinstance(annotation, Argument) and roles.get(annotation, annotation.type) != annotation.type
            else annotation
        )
    )
    return renumbered.map_annotations(lambda annotation: matches.get(annotation, annotation))


def group_arguments(annotations: DocumentAnnotations) -> dict[Event, dict[tuple[str, Span], Argument]]:
    """Return each event's arguments by role and target span. The numbers of a repeated role are left out."""
    by_event: dict[Event, list[Argument]] = {event: [] for event in annotations.events}
    for argument in annotations.arguments:
        by_event[argument.event].append(argument)

    def get_key(argument: Argument) -> tuple[str, Span]:
        base_role = get_base_role(argument.type)
        is_repeated = any(other.type == base_role for other in by_event[argument.event])
        return base_role if is_repeated else argument.type, get_anchor(argument.target)

    return {event: {get_key(argument): argument for argument in arguments} for event, arguments in by_event.items()}
