"""Splitting an XML file into records, which are parsed separately.

A weekly file is many concatenated XML documents, and an invalid record must not abort the rest. The prolog never
reaches the parser, so no DTD or external entity is fetched, and entities cannot expand recursively.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import TextIO

from lxml import etree

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.xml_parsing import XmlRecordParser
from brat_assist.formats.readers.lines import iter_blocks, iter_fragments
from brat_assist.formats.readers.locations import format_location
from brat_assist.formats.records import (
    MAX_RECORD_LENGTH,
    RECORD_TOO_LONG_MESSAGE,
    ReadResult,
    SkippedInput,
    UnparsedRecord,
    parse_or_skip,
)

ElementReader = Callable[[etree._Element, str], ReadResult]

_MAX_UNREAD_LENGTH = 1 << 20  # characters buffered of a record that has no reader, to find the next prolog


def read_xml_records(
    stream: TextIO, location: str, readers: Mapping[str, ElementReader | None], eager_tags: Container[str] = ()
) -> Iterator[ReadResult | UnparsedRecord]:
    """Read each record with the reader for its tag. A tag whose reader is None has no prose, and is skipped.

    Records with one of `eager_tags` are parsed here. The others are yielded as `UnparsedRecord`.
    """
    parser = XmlRecordParser()
    start_tag = re.compile(rf"<({'|'.join(readers)})[\s>]")
    groups = groupby(iter_fragments(iter_blocks(stream), start_tag), itemgetter(0))
    record_number, prolog = 0, ""
    for record_number, (record_start, fragments) in enumerate(groups):  # group 0 precedes the first record
        tag = record_start[1] if record_start else ""
        record_location, reader = format_location(location, record_number, "record"), readers.get(tag)
        content, is_complete = _join_fragments(
            (text for _, text in fragments), MAX_RECORD_LENGTH if reader else _MAX_UNREAD_LENGTH
        )
        # What follows a record's end tag is the prolog of the next.
        body, end_tag, trailing_text = content.rpartition(f"</{tag}>")
        if reader and not is_complete:
            yield SkippedInput(record_location, RECORD_TOO_LONG_MESSAGE)
        elif reader:
            arguments = (body + end_tag or content, prolog, parser, reader, record_location)
            parse = partial(parse_or_skip, record_location, partial(_parse_record, *arguments))
            yield parse() if tag in eager_tags else UnparsedRecord(parse, len(content))
        elif tag:
            yield SkippedInput(record_location, f"it is a {tag}, which has no prose", is_benign=True)
        if "<!DOCTYPE" in trailing_text:
            prolog = trailing_text
    if not record_number:
        raise UnsupportedInputError("it is XML, but not USPTO, EPO, PubMed or JATS XML. Save its text as .txt or CSV")


def _join_fragments(fragments: Iterable[str], max_length: int) -> tuple[str, bool]:
    """Return the joined `fragments` and whether they fit in `max_length`. If not, join only the last two."""
    buffer: list[str] = []
    length = 0
    for fragment in fragments:
        length += len(fragment)
        buffer.append(fragment)
        if length > max_length:
            del buffer[:-2]
    return "".join(buffer), length <= max_length


def _parse_record(
    content: str, prolog: str, parser: XmlRecordParser, reader: ElementReader, location: str
) -> ReadResult:
    return reader(parser.parse_record(content, prolog), location)
