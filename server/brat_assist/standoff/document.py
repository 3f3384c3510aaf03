"""The annotation model: everything that brat can store about a text, as immutable values with no ids."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain as concatenate
from typing import Any, Self

from brat_assist.standoff.layers import is_custom_type

type Fragments = tuple[tuple[int, int], ...]


@dataclass(frozen=True, order=True, slots=True)
class Span:
    start: int
    end: int
    type: str
    gaps: Fragments = ()  # the ranges between its fragments
    index: int = 0  # distinguishes spans that are equal in all other fields

    @classmethod
    def from_fragments(cls, type: str, fragments: Iterable[tuple[int, int]]) -> Self:
        """Build a span from one or more ranges in any order. Ranges that overlap are merged."""
        (start, end), *other_fragments = sorted(fragments)
        gaps = []
        for next_start, next_end in other_fragments:
            if next_start >= end:
                gaps.append((end, next_start))
            end = max(end, next_end)
        return cls(start, end, type, tuple(gaps))

    @property
    def fragments(self) -> Fragments:
        boundaries = [self.start, *concatenate.from_iterable(self.gaps), self.end]
        return tuple(zip(boundaries[::2], boundaries[1::2], strict=True))

    def extract_text(self, text: str) -> str:
        """Return the span's part of `text`, with each run of white space collapsed to one space."""
        return " ".join(text[self.start : self.end].split())

    def normalize(self, text: str) -> Span:
        """Return the span with `index` 0, no white space at a boundary, and no gap that is only white space."""
        if not self.gaps and not self.index and text[self.start : self.end].strip() == text[self.start : self.end]:
            return self
        fragments: list[tuple[int, int]] = []
        for start, end in self.fragments:
            fragment_text = text[start:end]
            start, end = end - len(fragment_text.lstrip()), start + len(fragment_text.rstrip())
            if start < end and fragments and not text[fragments[-1][1] : start].strip():
                fragments[-1] = fragments[-1][0], end
            elif start < end:
                fragments.append((start, end))
        return Span.from_fragments(self.type, fragments or [(self.start, self.end)])

    def map_offsets(self, convert: Callable[[int], int]) -> Span:
        gaps = tuple((convert(start), convert(end)) for start, end in self.gaps)
        return Span(convert(self.start), convert(self.end), self.type, gaps, self.index)

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end

    def compute_overlap_ratio(self, other: Span) -> float:
        """Return the intersection over union of the two spans' extents."""
        starts, ends = (self.start, other.start), (self.end, other.end)
        return max(0, min(ends) - max(starts)) / max(1, max(ends) - min(starts))

    def contains(self, other: Span) -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(frozen=True, order=True, slots=True)
class Event:
    """An event. Its arguments are annotations of their own, so events can refer to each other in a cycle."""

    trigger: Span
    index: int = 0  # among the events of `trigger`

    @property
    def type(self) -> str:
        return self.trigger.type


type Node = Span | Event


@dataclass(frozen=True, slots=True)
class Argument:
    event: Event
    type: str  # the role. brat numbers a repeated one: Theme, Theme2
    target: Node


@dataclass(frozen=True, slots=True)
class Relation:
    type: str
    source: Node
    target: Node
    roles: tuple[str, str] = ("Arg1", "Arg2")


@dataclass(frozen=True, slots=True)
class Attribute:
    type: str
    target: Node | Relation
    value: str | None = None  # None for a binary attribute


@dataclass(frozen=True, slots=True)
class Normalization:
    type: str
    target: Node | Relation
    reference: str  # DATABASE:ID
    text: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    type: str
    target: Node | Relation | Attribute | Normalization | int  # an int is a sentence number, from 1
    text: str


@dataclass(frozen=True, slots=True)
class Chain:
    """Two or more annotations that refer to one thing, in text order."""

    type: str
    spans: tuple[Span, ...]
    events: tuple[Event, ...] = ()

    @property
    def members(self) -> tuple[Node, ...]:
        return self.spans + self.events


type Annotation = Span | Event | Argument | Relation | Attribute | Normalization | Note

# The fields in which each class refers to other annotations.
_REFERENCE_FIELDS: dict[type, tuple[str, ...]] = {
    Span: (),
    Event: ("trigger",),
    Argument: ("event", "target"),
    Relation: ("source", "target"),
    Attribute: ("target",),
    Normalization: ("target",),
    Note: ("target",),
}


def get_references(annotation: Annotation) -> list[Annotation]:
    """Return the annotations that `annotation` refers to."""
    values = (getattr(annotation, name) for name in _REFERENCE_FIELDS[type(annotation)])
    return [value for value in values if not isinstance(value, int)]


def replace_references(annotation: Annotation, references: list[Any]) -> Annotation:
    """Return `annotation` with `references`, in the order of `get_references`."""
    names = _REFERENCE_FIELDS[type(annotation)]
    return replace(annotation, **dict(zip(names, references, strict=False))) if references else annotation


def get_anchor(annotation: Annotation) -> Span:
    """Return the span that locates `annotation`. A note on a sentence gets an empty span at offset 0."""
    while references := get_references(annotation):
        annotation = references[0]
    return annotation if isinstance(annotation, Span) else Span(0, 0, "")


def get_sort_key(annotation: Annotation) -> tuple[Any, ...]:
    """Return a key that orders annotations of any classes by position."""
    if isinstance(annotation, Span):
        return annotation.start, annotation.end, "", annotation
    references = tuple(map(get_sort_key, get_references(annotation)))
    values = (getattr(annotation, name) for name in annotation.__match_args__)
    scalars = [str(value) for value in values if type(value) not in _REFERENCE_FIELDS]
    return *(references[0][:2] if references else (0, 0)), type(annotation).__name__, references, scalars


@dataclass(frozen=True)
class DocumentAnnotations:
    """All annotations of one text. `from_annotations` gives each field its canonical order, which equality relies on.

    Where brat stores a chain as one relation for each link, those are in `relations` as well.
    """

    spans: tuple[Span, ...] = ()
    chains: tuple[Chain, ...] = ()
    events: tuple[Event, ...] = ()
    arguments: tuple[Argument, ...] = ()
    relations: tuple[Relation, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    normalizations: tuple[Normalization, ...] = ()
    notes: tuple[Note, ...] = ()

    @classmethod
    def from_annotations(
        cls, annotations: Iterable[Annotation], links: Iterable[tuple[str, Iterable[Node]]] = ()
    ) -> Self:
        """Sort `annotations` into fields, and merge `links`, which are types with members, into chains."""
        groups: defaultdict[type, list[Any]] = defaultdict(list)
        for annotation in annotations:
            groups[type(annotation)].append(annotation)

        def sort_group(annotation_class: type) -> tuple[Any, ...]:
            return tuple(sorted(groups[annotation_class], key=get_sort_key))

        return cls(
            tuple(sorted(set(groups[Span]))),
            merge_chains(links),
            tuple(sorted(set(groups[Event]))),
            *map(sort_group, (Argument, Relation, Attribute, Normalization, Note)),
        )

    @classmethod
    def from_parts(cls, parts: Sequence[DocumentAnnotations]) -> Self:
        """Return all annotations of `parts`, which share one text."""
        return cls.from_annotations(concatenate(*parts), (link for part in parts for link in part.links))

    def __iter__(self) -> Iterator[Annotation]:
        """Iterate over all annotations but the chains. Each comes after those that it refers to."""
        yield from self.spans
        yield from self.events
        yield from self.arguments
        yield from self.relations
        yield from self.attributes
        yield from self.normalizations
        yield from self.notes

    @property
    def links(self) -> list[tuple[str, tuple[Node, ...]]]:
        """The chains, in the form that `from_annotations` takes."""
        return [(chain.type, chain.members) for chain in self.chains]

    @property
    def types(self) -> set[str]:
        """The types of the spans and chains."""
        return {span.type for span in self.spans} | {chain.type for chain in self.chains}

    @property
    def custom_spans(self) -> list[Span]:
        """The spans of custom types. The annotations must be under internal type names."""
        return [span for span in self.spans if is_custom_type(span.type)]

    def get_spans(self, type: str) -> list[Span]:
        return [span for span in self.spans if span.type == type]

    def get_chains(self, type: str) -> list[Chain]:
        return [chain for chain in self.chains if chain.type == type]

    def is_chain_link(self, annotation: Annotation) -> bool:
        """Return whether `annotation` is a relation that joins two members of a chain of its type."""
        if not isinstance(annotation, Relation):
            return False
        indexes = [self._chain_indexes.get((annotation.type, node)) for node in get_references(annotation)]
        return indexes[0] is not None and indexes[0] == indexes[1]

    @cached_property
    def _chain_indexes(self) -> dict[tuple[str, Annotation], int]:
        return {(chain.type, member): i for i, chain in enumerate(self.chains) for member in chain.members}

    def map_annotations(self, convert: Callable[[Annotation], Annotation | None]) -> DocumentAnnotations:
        """Apply `convert` to each annotation, after those that it refers to.

        Where `convert` returns None, the annotation is removed with all that refer to it.
        """
        changes: dict[Annotation, Any] = {}
        results = []
        for annotation in self:
            result: Annotation | None = annotation
            if changes and not isinstance(annotation, Span):
                references = [changes.get(reference, reference) for reference in get_references(annotation)]
                result = replace_references(annotation, references) if all(references) else None
            if result is not None:
                result = convert(result)
            if result is not None:
                results.append(result)
            if result is not annotation:
                changes[annotation] = result
        if not changes:
            return self
        links = (
            (type, filter(None, (changes.get(member, member) for member in members))) for type, members in self.links
        )
        return DocumentAnnotations.from_annotations(results, links)

    def map_spans(self, convert: Callable[[Span], Span | None]) -> DocumentAnnotations:
        return self.map_annotations(
            lambda annotation: convert(annotation) if isinstance(annotation, Span) else annotation
        )

    def shift_offsets(self, character_count: int, line_count: int) -> DocumentAnnotations:
        """Move the annotations as if `character_count` characters in `line_count` lines were prepended."""

        def convert(annotation: Annotation) -> Annotation:
            if isinstance(annotation, Span):
                return annotation.map_offsets(character_count.__add__)
            if isinstance(annotation, Note) and isinstance(annotation.target, int):
                # brat numbers sentences by the line.
                return replace(annotation, target=annotation.target + line_count)
            return annotation

        return self.map_annotations(convert)

    def filter_spans(self, predicate: Callable[[Span], bool]) -> DocumentAnnotations:
        return self.map_spans(lambda span: span if predicate(span) else None)

    def rename_types(self, rename: Callable[[str], str | None]) -> DocumentAnnotations:
        """Rename the types of spans, chains, relations and attributes. Those that map to None are removed."""

        def convert(annotation: Annotation) -> Annotation | None:
            if not isinstance(annotation, Span | Relation | Attribute):
                return annotation
            type = rename(annotation.type)
            if type == annotation.type:
                return annotation
            return replace(annotation, type=type) if type else None

        result = self.map_annotations(convert)
        if all(rename(chain.type) == chain.type for chain in result.chains):
            return result
        links = ((type, chain.members) for chain in result.chains if (type := rename(chain.type)))
        return replace(result, chains=merge_chains(links))

    def normalize(self, text: str) -> DocumentAnnotations:
        """Remove the differences that have no meaning, so that two annotations of `text` can be compared.

        Those are white space at boundaries, duplicates, the order of events, and which links form a chain.
        """
        if not (self.events or self.relations or self.attributes or self.normalizations or self.notes):
            return self.map_spans(lambda span: span.normalize(text))
        events = self._reindex_events(text)
        referenced = {target for annotation in self for target in get_references(annotation)}
        unannotated_links = {link for link in self.relations if self.is_chain_link(link)} - referenced
        pending_events = iter(events)

        def convert(annotation: Annotation) -> Annotation | None:
            match annotation:
                case Span():
                    return annotation.normalize(text)
                case Event():
                    return next(pending_events)
                case Relation(roles=("Arg2", "Arg1")):
                    return Relation(annotation.type, annotation.target, annotation.source)
                case Note() | Normalization():
                    return replace(annotation, text=annotation.text.strip())
            return annotation

        result = self.map_annotations(lambda annotation: None if annotation in unannotated_links else annotation)
        result = result.map_annotations(convert)
        return DocumentAnnotations.from_annotations(set(result), result.links)

    def _reindex_events(self, text: str) -> list[Event]:
        """Return each event on its normalized trigger, with an index that depends only on its content."""
        contents = defaultdict[Annotation, list[object]](list)
        for argument in self.arguments:
            contents[argument.event].append((argument.type, repr(get_anchor(argument.target).normalize(text))))
        for attribute in self.attributes:
            contents[attribute.target].append((attribute.type, attribute.value or ""))
        events_by_trigger = defaultdict(list)
        for event in self.events:
            events_by_trigger[event.trigger.normalize(text)].append(event)
        reindexed = {
            event: Event(trigger, index)
            for trigger, events in events_by_trigger.items()
            for index, event in enumerate(sorted(events, key=lambda event: sorted(map(repr, contents[event]))))
        }
        return [reindexed[event] for event in self.events]


def merge_chains(links: Iterable[tuple[str, Iterable[Node]]]) -> tuple[Chain, ...]:
    """Merge the `links` of one type that share a member into one chain, as brat does."""
    chains = []
    for group in merge_overlapping_sets({(type, member) for member in members} for type, members in links):
        if len(group) > 1:
            spans = sorted(member for _, member in group if isinstance(member, Span))
            events = sorted(member for _, member in group if isinstance(member, Event))
            chains.append(Chain(next(iter(group))[0], tuple(spans), tuple(events)))
    return tuple(sorted(chains, key=lambda chain: (get_sort_key(chain.members[0]), chain.type)))


def merge_overlapping_sets[Member: Hashable](sets: Iterable[Iterable[Member]]) -> list[set[Member]]:
    """Return the unions of those `sets` that share a member, directly or through others."""
    group_by_member: dict[Member, set[Member]] = {}
    for members in sets:
        groups = {id(group): group for group in (group_by_member.setdefault(member, {member}) for member in members)}
        largest = max(groups.values(), key=len, default=set())
        for group in groups.values():
            if group is not largest:
                largest |= group
                group_by_member.update(dict.fromkeys(group, largest))
    return list({id(group): group for group in group_by_member.values()}.values())
