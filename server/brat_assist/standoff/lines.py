"""The kinds of annotation in an `.ann` file. `str()` of each is its line, without the line end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

# brat splits an `.ann` file with `str.splitlines`, so a span's text must not contain these.
LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
# Chinese and Japanese put no space between words.
CJK_CHARACTER_RANGES = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_FRAGMENT_PATTERN = re.compile(rf"\S(?:[^{LINE_BREAKS}]*\S)?")


@dataclass(frozen=True, slots=True)
class SpanLine:
    id: str
    type: str
    fragments: tuple[tuple[int, int], ...]
    text: str

    @classmethod
    def from_offsets(cls, id: str, type: str, start: int, end: int, document_text: str) -> Self:
        """Build the span from `start` to `end` of `document_text`, with one fragment per line of text."""
        matches = list(_FRAGMENT_PATTERN.finditer(document_text, start, end))
        return cls(id, type, tuple(match.span() for match in matches), " ".join(match[0] for match in matches))

    @property
    def start(self) -> int:
        return min(start for start, _ in self.fragments)

    @property
    def end(self) -> int:
        return max(end for _, end in self.fragments)

    def __str__(self) -> str:
        offsets = ";".join(f"{start} {end}" for start, end in self.fragments)
        return f"{self.id}\t{self.type} {offsets}\t{self.text}"


@dataclass(frozen=True, slots=True)
class RelationLine:
    id: str
    type: str
    arguments: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return f"{self.id}\t{self.type}{_format_arguments(self.arguments)}"


@dataclass(frozen=True, slots=True)
class EventLine:
    id: str
    type: str
    trigger: str
    arguments: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return f"{self.id}\t{self.type}:{self.trigger}{_format_arguments(self.arguments)}"


@dataclass(frozen=True, slots=True)
class AttributeLine:
    """An `A` line, or an `M` line, its older spelling."""

    id: str
    type: str
    target: str
    value: str | None = None

    def __str__(self) -> str:
        value = "" if self.value is None else f" {self.value}"
        return f"{self.id}\t{self.type} {self.target}{value}"


@dataclass(frozen=True, slots=True)
class NormalizationLine:
    id: str
    type: str
    target: str
    reference: str
    text: str

    def __str__(self) -> str:
        return f"{self.id}\t{self.type} {self.target} {self.reference}\t{self.text}"


@dataclass(frozen=True, slots=True)
class EquivalenceLine:
    type: str
    members: tuple[str, ...]

    def __str__(self) -> str:
        return f"*\t{self.type} {' '.join(self.members)}"


@dataclass(frozen=True, slots=True)
class CommentLine:
    id: str
    type: str
    target: str
    text: str

    def __str__(self) -> str:
        return f"{self.id}\t{self.type} {self.target}\t{self.text}"


AnnotationLine = SpanLine | RelationLine | EventLine | AttributeLine | NormalizationLine | EquivalenceLine | CommentLine


def list_referenced_ids(annotation: AnnotationLine) -> list[str]:
    """Return the ids that `annotation` refers to. A comment on a sentence or on itself has none."""
    match annotation:
        case SpanLine():
            return []
        case RelationLine():
            return [target for _, target in annotation.arguments]
        case EventLine():
            return [annotation.trigger, *(target for _, target in annotation.arguments)]
        case EquivalenceLine():
            return list(annotation.members)
        case _:
            has_no_target = annotation.target.startswith("sent:") or annotation.target == annotation.id
            return [] if has_no_target else [annotation.target]


def get_line_id(annotation: AnnotationLine) -> str | None:
    return None if isinstance(annotation, EquivalenceLine) else annotation.id


def remap_ids(annotation: AnnotationLine, new_ids: Mapping[str, str]) -> AnnotationLine:
    """Return `annotation` with its id and the ids that it refers to mapped through `new_ids`."""

    def remap_id(id: str) -> str:
        return new_ids.get(id, id)

    match annotation:
        case SpanLine():
            return replace(annotation, id=remap_id(annotation.id))
        case EquivalenceLine():
            return replace(annotation, members=tuple(map(remap_id, annotation.members)))
        case RelationLine() | EventLine():
            arguments = tuple((role, remap_id(target)) for role, target in annotation.arguments)
            if isinstance(annotation, EventLine):
                annotation = replace(annotation, trigger=remap_id(annotation.trigger))
            return replace(annotation, id=remap_id(annotation.id), arguments=arguments)
        case _:
            return replace(annotation, id=remap_id(annotation.id), target=remap_id(annotation.target))


def _format_arguments(arguments: tuple[tuple[str, str], ...]) -> str:
    return "".join(f" {role}:{target}" for role, target in arguments)
