"""Converts the lines of an `.ann` file to the annotation model."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from brat_assist.standoff.annfile import AnnFile
from brat_assist.standoff.chain_links import is_link_line
from brat_assist.standoff.document import (
    Annotation,
    Argument,
    Attribute,
    DocumentAnnotations,
    Event,
    Node,
    Normalization,
    Note,
    Relation,
    Span,
    get_anchor,
)
from brat_assist.standoff.layers import CONFIDENCE, DETAILS_COMMENT_TYPE, DONE
from brat_assist.standoff.lines import (
    AnnotationLine,
    AttributeLine,
    CommentLine,
    EquivalenceLine,
    EventLine,
    NormalizationLine,
    RelationLine,
    SpanLine,
    list_referenced_ids,
)
from brat_assist.standoff.provenance import is_provenance_line, is_request_note
from brat_assist.standoff.type_names import TypeNames

_SENTENCE_TARGET_PATTERN = re.compile(r"sent:(\d{1,12})")


@dataclass(frozen=True)
class ParsedAnnotations:
    """A file's annotations under configured type names, with their ids and the metadata of suggestions.

    The confidence and details of an event are keyed by its trigger.
    """

    annotations: DocumentAnnotations
    by_id: dict[str, Annotation]
    confidences: dict[Annotation, str]  # of the suggestions that are unreviewed
    details: dict[Annotation, str]  # the sidecar's comment on each annotation that it suggested
    unsupported_lines: list[AnnotationLine]  # that brat's editor cannot make, such as a relation of relations


def read_annotations(ann: AnnFile, type_names: TypeNames = TypeNames()) -> DocumentAnnotations:
    """Return the annotations in `ann`, without `Done` marks, provenance records and suggestion metadata."""
    return parse_annotations(ann, type_names).annotations


def parse_annotations(ann: AnnFile, type_names: TypeNames) -> ParsedAnnotations:
    return _AnnotationParser(ann, type_names).parse()


class _AnnotationParser:
    def __init__(self, ann: AnnFile, type_names: TypeNames) -> None:
        self._type_names = type_names
        self._lines_by_class: defaultdict[type, list[AnnotationLine]] = defaultdict(list)
        for line in ann:
            self._lines_by_class[type(line)].append(line)
        self._by_id: dict[str, Annotation] = {}
        self._annotations: list[Annotation] = []
        self._links: list[tuple[str, list[Node]]] = []
        self._confidences: dict[Annotation, str] = {}
        self._details: dict[Annotation, str] = {}
        self._unsupported_lines: list[AnnotationLine] = []
        self._done_ids: set[str] = set()
        self._span_counts, self._event_counts = Counter[Span](), Counter[Span]()
        # Only a suggestion has details, so a confidence on anything else is a custom attribute.
        self._suggested_ids = {line.target for line in ann.find_all(CommentLine) if line.type == DETAILS_COMMENT_TYPE}

    def parse(self) -> ParsedAnnotations:
        done_type = self._type_names.to_configured_name(DONE)
        for line_class in (
            SpanLine,
            EventLine,
            RelationLine,
            EquivalenceLine,
            AttributeLine,
            NormalizationLine,
            CommentLine,
        ):
            for line in self._lines_by_class[line_class]:
                if isinstance(line, SpanLine | EventLine) and line.type == done_type:
                    self._done_ids.add(line.id)
                elif not self._add_line(line) and self._done_ids.isdisjoint(list_referenced_ids(line)):
                    self._unsupported_lines.append(line)
        for line in self._lines_by_class[EventLine]:
            if isinstance(line, EventLine) and isinstance(event := self._by_id.get(line.id), Event):
                self._add_arguments(line, event)
        annotations = DocumentAnnotations.from_annotations(self._annotations, self._links)
        return ParsedAnnotations(annotations, self._by_id, self._confidences, self._details, self._unsupported_lines)

    def _add_line(self, line: AnnotationLine) -> bool:
        """Add the annotation of `line`. Return False if its target is missing or of an unsupported class."""
        match line:
            case SpanLine():
                span = Span.from_fragments(line.type, line.fragments)
                index = self._span_counts[span]
                self._span_counts[span] = index + 1
                self._add_annotation(line.id, replace(span, index=index) if index else span)
            case EventLine() if isinstance(trigger := self._by_id.get(line.trigger), Span):
                self._add_annotation(line.id, Event(trigger, self._event_counts[trigger]))
                self._event_counts[trigger] += 1
            case RelationLine() if len(nodes := self._get_nodes(line)) == 2:
                self._add_annotation(
                    line.id, Relation(line.type, nodes[0], nodes[1], (line.arguments[0][0], line.arguments[1][0]))
                )
                if is_link_line(line, self._type_names):
                    self._links.append((line.type, nodes))
            case EquivalenceLine():
                self._links.append((line.type, self._get_nodes(line)))
            case AttributeLine() if isinstance(target := self._by_id.get(line.target), Span | Event | Relation):
                confidence_type = self._type_names.to_configured_name(CONFIDENCE)
                if line.target in self._suggested_ids and line.type == confidence_type:
                    self._confidences[_get_metadata_key(target)] = line.value or ""
                else:
                    self._add_annotation(line.id, Attribute(line.type, target, line.value))
            case NormalizationLine() if isinstance(target := self._by_id.get(line.target), Span | Event | Relation):
                self._add_annotation(line.id, Normalization(line.type, target, line.reference, line.text))
            case CommentLine():
                return self._add_comment(line)
            case _:
                return False
        return True

    def _add_comment(self, line: CommentLine) -> bool:
        target = self._by_id.get(line.target)
        if line.type == DETAILS_COMMENT_TYPE and target:
            self._details[_get_metadata_key(target)] = line.text
        elif target and not isinstance(target, Note | Argument):
            self._add_annotation(line.id, Note(line.type, target, line.text))
        elif is_provenance_line(line) or is_request_note(line):
            pass
        elif sentence := _SENTENCE_TARGET_PATTERN.fullmatch(line.target):
            self._add_annotation(line.id, Note(line.type, int(sentence[1]), line.text))
        else:
            return False
        return True

    def _add_arguments(self, line: EventLine, event: Event) -> None:
        for role, id in line.arguments:
            if isinstance(target := self._by_id.get(id), Span | Event):
                self._annotations.append(Argument(event, role, target))
            elif id not in self._done_ids:
                self._unsupported_lines.append(line)

    def _add_annotation(self, id: str, annotation: Annotation) -> None:
        self._by_id[id] = annotation
        self._annotations.append(annotation)

    def _get_nodes(self, line: AnnotationLine) -> list[Node]:
        return [node for id in list_referenced_ids(line) if isinstance(node := self._by_id.get(id), Span | Event)]


def _get_metadata_key(annotation: Annotation) -> Annotation:
    return get_anchor(annotation) if isinstance(annotation, Event) else annotation
