"""Collecting a record's labels, and validating each span against the text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, compress
from typing import Any

from brat_assist.decoding import encode_validated_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.records import TEXT, RecordLabels, RecordSection, SourceRecord
from brat_assist.standoff.document import (
    Annotation,
    Argument,
    Attribute,
    DocumentAnnotations,
    Event,
    Fragments,
    Node,
    Normalization,
    Note,
    Relation,
    Span,
    get_references,
    replace_references,
)

_MAX_QUOTE_LENGTH = 60
_MAX_SPAN_COVERAGE_RATIO = 1000  # total span length over text length; it bounds the validation cost


@dataclass(frozen=True)
class RawSpan:
    """An unvalidated span from an input file. `quote` is its text, if the file includes that."""

    key: Hashable
    type: str
    fragments: Fragments
    quote: str | None = None
    probability: float | None = None

    def __str__(self) -> str:
        return f"{self.type} {';'.join(f'{start} {end}' for start, end in self.fragments)}"


class LabelBuilder:
    """Builds a labelled record from annotations that refer to each other by keys that the reader chooses."""

    def __init__(self, text: str) -> None:
        encode_validated_text(text)
        self.text = text
        self.annotations_by_key: dict[Hashable, Annotation] = {}
        self._annotations: list[Annotation] = []
        self._links: list[tuple[str, list[Node]]] = []
        self._probabilities: dict[Span, float] = {}
        self._skip_messages: list[str] = []
        self._occurrence_counts = Counter[Annotation]()

    def skip_label(self, label: object, cause: str) -> None:
        self._skip_messages.append(f"the label {str(label)[:_MAX_QUOTE_LENGTH]} {cause}")

    def add_spans(self, spans: list[RawSpan], *, counts_code_points: bool = False) -> None:
        """Add the `spans` that match the text. Unless `counts_code_points`, the unit of their offsets is inferred."""
        lengths = (min(end - start, len(self.text)) for span in spans for start, end in span.fragments if start < end)
        if sum(lengths) > _MAX_SPAN_COVERAGE_RATIO * len(self.text):
            raise UnsupportedInputError(f"its spans cover its text more than {_MAX_SPAN_COVERAGE_RATIO} times")
        converters = [int] if counts_code_points else _get_offset_converters(self.text)
        interpretations = [[self._locate_span(span, convert) for span in spans] for convert in converters]
        if len(interpretations) > 1:
            scores = [sum(map(self._score_boundaries, filter(None, located))) for located in interpretations]
            interpretations = list(compress(interpretations, [score == max(scores) for score in scores]))
        for raw_span, *candidates in zip(spans, *interpretations, strict=True):
            located = set(filter(None, candidates))
            if not located:
                quote = f" {raw_span.quote[:_MAX_QUOTE_LENGTH]!r}" if raw_span.quote else ""
                self.skip_label(f"{raw_span}{quote}", "does not match the text")
            elif len(located) > 1:
                self.skip_label(raw_span, "is ambiguous: its offsets may count characters or UTF-16 units")
            else:
                span = self._assign_index(located.pop())
                self.add_annotation(raw_span.key, span)
                if raw_span.probability is not None and 0 <= raw_span.probability <= 1:
                    self._probabilities[span] = raw_span.probability

    def add_annotation(self, key: Hashable, annotation: Annotation) -> None:
        self.annotations_by_key[key] = annotation
        self._annotations.append(annotation)

    def add_event(self, key: Hashable, type: str, trigger_key: Hashable) -> None:
        if isinstance(trigger := self.annotations_by_key.get(trigger_key), Span):
            self.add_annotation(key, self._assign_index(Event(trigger)))
        else:
            self.skip_label(type, "lacks its trigger")

    def add_argument(self, event_key: Hashable, role: str, target_key: Hashable) -> None:
        event, targets = self.annotations_by_key.get(event_key), self._get_nodes([target_key])
        if isinstance(event, Event) and targets:
            self._annotations.append(Argument(event, role, targets[0]))
        else:
            self.skip_label(role, "lacks its event or its target")

    def add_relation(
        self, key: Hashable, type: str, argument_keys: Iterable[Hashable], roles: tuple[str, str] = ("Arg1", "Arg2")
    ) -> None:
        if len(arguments := self._get_nodes(argument_keys)) == 2:
            self.add_annotation(key, Relation(type, arguments[0], arguments[1], roles))
        else:
            self.skip_label(type, "lacks one of its two arguments")

    def add_chain(self, type: str, member_keys: Iterable[Hashable]) -> None:
        self._links.append((type, self._get_nodes(member_keys)))

    def add_property(
        self, key: Hashable, type: str, target_key: Hashable, factory: Callable[[Any], Annotation]
    ) -> None:
        """Add the attribute, normalization or note that `factory` builds for the annotation at `target_key`."""
        target = self.annotations_by_key.get(target_key)
        annotation = target and factory(target)
        is_valid_target = isinstance(target, Span | Event | Relation) or (
            isinstance(annotation, Note) and isinstance(target, Attribute | Normalization)
        )
        if annotation and is_valid_target:
            self.add_annotation(key, annotation)
        else:
            self.skip_label(type, "lacks its target")

    def add_non_span_annotations(self, annotations: DocumentAnnotations) -> None:
        """Add all of `annotations` but the spans, which must have been added with themselves as keys."""
        for annotation in (other for other in annotations if not isinstance(other, Span)):
            references = [self.annotations_by_key.get(reference) for reference in get_references(annotation)]
            if all(references):
                self.add_annotation(annotation, replace_references(annotation, references))
            else:
                self.skip_label(annotation.type, "refers to a label that was skipped")
        for chain in annotations.chains:
            self.add_chain(chain.type, chain.members)

    def build_record(self, name: str, external_id: str = "", **label_fields: Any) -> SourceRecord:
        """Return the record, with its text unchanged. `label_fields` are passed to `RecordLabels`."""
        annotations = DocumentAnnotations.from_annotations(self._annotations, self._links)
        labels = RecordLabels(annotations, self._probabilities, tuple(self._skip_messages), **label_fields)
        return SourceRecord(external_id or name, (RecordSection(TEXT, self.text),), external_id, labels=labels)

    def _assign_index[Numbered: (Span, Event)](self, annotation: Numbered) -> Numbered:
        """Return `annotation` with an index that distinguishes it from identical earlier ones."""
        index = self._occurrence_counts[annotation]
        self._occurrence_counts[annotation] += 1
        return replace(annotation, index=index) if index else annotation

    def _get_nodes(self, keys: Iterable[Hashable]) -> list[Node]:
        return [node for node in map(self.annotations_by_key.get, keys) if isinstance(node, Span | Event)]

    def _locate_span(self, raw_span: RawSpan, convert_offset: Callable[[int], int]) -> Span | None:
        """Return `raw_span` with converted offsets, or None if it is out of range or differs from its quote."""
        fragments = [(convert_offset(start), convert_offset(end)) for start, end in raw_span.fragments]
        if not fragments or not all(0 <= start <= end <= len(self.text) for start, end in fragments):
            return None
        characters = "".join("".join(self.text[start:end] for start, end in fragments).split())
        # Label Studio quotes a line break as a backslash and an n.
        quotes = () if raw_span.quote is None else (raw_span.quote, raw_span.quote.replace("\\n", ""))
        is_match = any(characters == "".join(quote.split()) for quote in quotes) if quotes else bool(characters)
        return Span.from_fragments(raw_span.type, fragments) if is_match else None

    def _score_boundaries(self, span: Span) -> int:
        """Return 5, minus 1 for each boundary of `span` that splits a word or includes white space."""
        span_text = self.text[span.start : span.end]
        pairs = (self.text[max(0, offset - 1) : offset + 1] for offset in (span.start, span.end))
        split_word_count = sum(len(pair) == 2 and pair.isalnum() for pair in pairs)
        return 5 - split_word_count - span_text[:1].isspace() - span_text[-1:].isspace()


def _get_offset_converters(text: str) -> list[Callable[[int], int]]:
    """Return a converter to code point offsets for each unit in which a tool may have counted `text`."""
    converters: list[Callable[[int], int]] = [int]
    if re.search("[\U00010000-\U0010ffff]", text):  # JavaScript counts UTF-16 units
        converters.append(_make_offset_converter(2 if char > "\uffff" else 1 for char in text))
    if "\r\n" in text or text.startswith("\ufeff"):  # a browser or a text-mode read drops these characters
        converters.append(_make_offset_converter(char != "\ufeff" for char in text.replace("\r\n", "\r\ufeff")))
    return converters


def _make_offset_converter(character_widths: Iterable[int]) -> Callable[[int], int]:
    offsets = [0, *accumulate(character_widths)]
    return lambda offset: bisect_right(offsets, offset) - 1 if offset <= offsets[-1] else -1
