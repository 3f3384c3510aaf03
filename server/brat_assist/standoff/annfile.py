"""Parses and writes `.ann` files. Every line is written back byte for byte, even one that cannot be parsed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from brat_assist.standoff.lines import (
    LINE_BREAKS,
    AnnotationLine,
    AttributeLine,
    CommentLine,
    EquivalenceLine,
    EventLine,
    NormalizationLine,
    RelationLine,
    SpanLine,
)

_ID_PATTERN = re.compile(r"\*|[TREAMN#][A-Za-z]*[0-9]+\S*")
_OFFSETS_PATTERN = re.compile(r"[0-9]{1,12} [0-9]{1,12}(?:;[0-9]{1,12} [0-9]{1,12})*")


@dataclass(frozen=True, slots=True)
class AnnFileLine:
    """A line of the file, with its line end. `annotation` is None if the line cannot be parsed."""

    number: int
    raw_text: str
    annotation: AnnotationLine | None

    @property
    def is_blank(self) -> bool:
        return not self.raw_text.lstrip("\ufeff").strip()


@dataclass(frozen=True)
class AnnFile:
    """The lines of an `.ann` file. Iteration yields their annotations, and `str()` returns the content."""

    lines: tuple[AnnFileLine, ...] = ()

    @classmethod
    def parse(cls, content: str) -> Self:
        """Parse a file's `content`. This never raises: an invalid line is kept with no annotation."""
        raw_lines = content.splitlines(keepends=True)
        lines = []
        index = 0
        while index < len(raw_lines):
            annotation = _parse_line(raw_lines[index])
            end = index + 1
            if isinstance(annotation, SpanLine):
                end = _find_multiline_span_end(annotation, raw_lines, index)
            raw_text = "".join(raw_lines[index:end])
            if end > index + 1:
                annotation = _parse_line(raw_text)
            lines.append(AnnFileLine(index + 1, raw_text, annotation))
            index = end
        return cls(tuple(lines))

    @classmethod
    def from_annotations(cls, annotations: Iterable[AnnotationLine]) -> Self:
        return cls(tuple(AnnFileLine(number, f"{line}\n", line) for number, line in enumerate(annotations, 1)))

    def __str__(self) -> str:
        return "".join(line.raw_text for line in self.lines)

    def __iter__(self) -> Iterator[AnnotationLine]:
        return (line.annotation for line in self.lines if line.annotation)

    @property
    def is_empty(self) -> bool:
        return all(line.is_blank for line in self.lines)

    def find_all[Line: AnnotationLine](self, line_class: type[Line]) -> list[Line]:
        return [line.annotation for line in self.lines if isinstance(line.annotation, line_class)]


def _find_multiline_span_end(span: SpanLine, raw_lines: list[str], line_index: int) -> int:
    """Return the index after the last line of `span`, whose text brat can write over several lines."""
    missing_length = sum(end - start + 1 for start, end in span.fragments) - 1 - len(span.text)
    missing_length -= len(raw_lines[line_index]) - len(raw_lines[line_index].rstrip(LINE_BREAKS))
    end = line_index + 1
    while missing_length > 0 and end < len(raw_lines) and not _parse_line(raw_lines[end]):
        missing_length -= len(raw_lines[end])
        end += 1
    return end


def _parse_line(raw_text: str) -> AnnotationLine | None:
    id, _, rest = raw_text.lstrip("\ufeff").rstrip(LINE_BREAKS).partition("\t")
    data, _, text = rest.partition("\t")
    if not _ID_PATTERN.fullmatch(id):
        return None
    match id[0], data.split():
        case "T", [type, *numbers] if _OFFSETS_PATTERN.fullmatch(offsets := " ".join(numbers)):
            pairs = (pair.split() for pair in offsets.split(";"))
            return SpanLine(id, type, tuple((int(start), int(end)) for start, end in pairs), text)
        case "R", [type, first, second] if arguments := _parse_arguments([first, second]):
            return RelationLine(id, type, arguments)
        case "E", fields if arguments := _parse_arguments(fields):
            return EventLine(id, *arguments[0], arguments[1:])
        case (("A" | "M"), [type, target, *value]):
            return AttributeLine(id, type, target, " ".join(value) or None)
        case "N", [type, target, reference]:
            # Each save by brat adds a tab before the text.
            return NormalizationLine(id, type, target, reference, text.lstrip("\t"))
        case "*", [type, *members] if members:
            return EquivalenceLine(type, tuple(members))
        case "#", [type, target]:
            return CommentLine(id, type, target, text)
    return None


def _parse_arguments(fields: list[str]) -> tuple[tuple[str, str], ...]:
    """Parse `Role:T1` pairs. Return () if any of `fields` has another form."""
    pairs = [field.partition(":") for field in fields]
    if all(role and target for role, _, target in pairs):
        return tuple((role, target) for role, _, target in pairs)
    return ()
