"""RIS, as Embase, Scopus and reference managers export it, and Web of Science's similar plain text."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TextIO

import rispy

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.doi import parse_doi
from brat_assist.formats.readers.fields import build_abstract_record
from brat_assist.formats.readers.lines import RecordChunk, read_chunks
from brat_assist.formats.readers.locations import format_location
from brat_assist.formats.records import ReadResult, is_placeholder, parse_or_skip

RIS_SEPARATOR_PATTERN = "[ \xa0]{2}[-–—]"


@dataclass(frozen=True)
class TaggedDialect:
    """A tagged format. `tags_by_field` lists the tags that may hold each field, in order of preference."""

    parser_class: type[rispy.RisParser]
    separator: str  # between a tag and its value
    separator_pattern: str  # matches it up to its last space, also as altered by a word processor
    end_pattern: str  # matches the line that ends a record
    tags_by_field: Mapping[str, tuple[str, ...]]

    @cached_property
    def all_tags(self) -> list[str]:
        return list(itertools.chain(*self.tags_by_field.values()))

    def find_tag(self, text: str, *tags: str) -> re.Match[str] | None:
        """Return the first line of `text` that starts with one of `tags`, which are patterns."""
        return _compile_tag_pattern(tags, self.separator_pattern).search(text)


@lru_cache(maxsize=100)
def _compile_tag_pattern(tags: tuple[str, ...], separator_pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{'|'.join(tags)}){separator_pattern}[ \xa0]", re.M)


_RIS_DIALECT = TaggedDialect(
    rispy.RisParser,
    "  - ",
    RIS_SEPARATOR_PATTERN,
    f"ER{RIS_SEPARATOR_PATTERN}",
    {"abstract": ("AB", "N2"), "title": ("TI", "T1"), "id": ("DO", "AN", "U2", "ID"), "date": ("PY", "Y1", "DA")},
)


def read_ris(stream: TextIO, location: str) -> Iterator[ReadResult]:
    return read_tagged_records(stream, location, _RIS_DIALECT)


def read_tagged_records(stream: TextIO, location: str, dialect: TaggedDialect) -> Iterator[ReadResult]:
    """Parse one record at a time. On a whole file, rispy silently drops or merges records that lack ER."""
    type_tag = dialect.parser_class.START_TAG
    parser = dialect.parser_class(
        mapping={tag: tag for tag in [type_tag, *dialect.all_tags]},
        list_tags=dialect.all_tags,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    start_line, end_line = type_tag + dialect.separator, f"ER{dialect.separator}"
    altered_separator = re.compile(rf"\n([A-Z][A-Z0-9])(?!{dialect.separator}){dialect.separator_pattern}[ \xa0]")

    def parse_chunk(chunk: RecordChunk, is_truncated: bool) -> ReadResult:
        if not (text := chunk.get_text()).isascii():
            text = altered_separator.sub(rf"\n\1{dialect.separator}", f"\n{text}")
        if is_truncated:
            raise UnsupportedInputError("it does not end with ER, as if the file was cut off")
        entry = parser.parse_lines(iter([start_line, *text.split("\n"), end_line]))[0]
        return _build_record(entry, dialect, location, chunk.line_number)

    for chunk, is_truncated in _split_records(stream, dialect):
        yield parse_or_skip(format_location(location, chunk.line_number), parse_chunk, chunk, is_truncated)


def _split_records(stream: TextIO, dialect: TaggedDialect) -> Iterator[tuple[RecordChunk, bool]]:
    """Yield each record without its ER line, and whether the file ends inside it.

    The type tag may be anywhere in a record. A record may lack either the type tag or ER.
    """
    type_pattern = rf"{dialect.parser_class.START_TAG}{dialect.separator_pattern}[ \xa0]"
    starts_with_type = re.compile(type_pattern).match
    chunks = read_chunks(stream, f"{type_pattern}|{dialect.end_pattern}", include_preamble=True)
    head: RecordChunk | None = None  # the fields that precede the type tag
    for chunk, next_chunk in itertools.pairwise(itertools.chain(chunks, [RecordChunk(0, "")])):
        precedes_type, is_last = bool(starts_with_type(next_chunk.content or "")), not next_chunk.line_number
        if chunk.content is None:
            yield chunk, False
            head = None
        elif not starts_with_type(chunk.content):
            head = _trim_to_fields(chunk, dialect)
            if head and not precedes_type:
                yield head, is_last
                head = None
        elif head and head.content:
            # If ER is missing, the next record starts where this record's first tag recurs.
            next_start = dialect.find_tag(chunk.content, head.content[:2]) if precedes_type else None
            tail = chunk.content[: next_start.start()] if next_start else chunk.content
            if _has_shared_text_tag(head.content, tail, dialect):
                yield head, False
                yield RecordChunk(chunk.line_number, tail), is_last
            else:
                yield RecordChunk(head.line_number, head.content + tail), is_last
            head = chunk.slice_from(len(tail)) if next_start else None
        else:
            yield chunk, is_last


def _trim_to_fields(chunk: RecordChunk, dialect: TaggedDialect) -> RecordChunk | None:
    """Drop the ER line, and the number or link that some databases put between records. None if no field is left."""
    content = chunk.content or ""
    if not dialect.find_tag(content, *dialect.all_tags):
        return None
    first_tag = dialect.find_tag(content, "(?!ER|EF|FN|VR)[A-Z][A-Z0-9]")
    assert first_tag
    return chunk.slice_from(first_tag.start())


def _has_shared_text_tag(head: str, tail: str, dialect: TaggedDialect) -> bool:
    """Return whether `head` and `tail` share a title or abstract tag, and so are two records."""
    tags = (*dialect.tags_by_field["title"], *dialect.tags_by_field["abstract"])
    return any(dialect.find_tag(head, tag) and dialect.find_tag(tail, tag) for tag in tags)


def _build_record(
    entry: Mapping[str, list[str]], dialect: TaggedDialect, location: str, line_number: int
) -> ReadResult:
    def get_lines(field: str) -> list[str]:
        """Return the lines of the first tag that has a value for `field`."""
        for tag in dialect.tags_by_field[field]:
            if tag in entry and not is_placeholder("".join(entry[tag])):
                return list(filter(None, entry[tag])) if field in ("id", "date") else entry[tag]
        return [""]

    abstract, title = "\n".join(get_lines("abstract")).strip(), "\n".join(get_lines("title")).strip()
    # A repeated tag continues a text, but is an alternative value of an id or a date.
    ids, date = get_lines("id"), get_lines("date")[0]
    external_id = next(filter(parse_doi, ids), ids[0]) if len(ids) > 1 else ids[0]
    id_groups = [entry[tag] for tag in dialect.tags_by_field["id"] if tag in entry]
    raw_ids = [*itertools.chain(*id_groups), *(" ".join(group) for group in id_groups if len(group) > 1)]
    return build_abstract_record(location, line_number, abstract, title, external_id, date, raw_ids)
