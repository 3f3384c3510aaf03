"""Splitting a stream into lines or records, with memory bounded by `MAX_RECORD_LENGTH`."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import TextIO

from brat_assist.decoding import encode_validated_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.readers.locations import format_location, make_default_name
from brat_assist.formats.records import MAX_RECORD_LENGTH, RECORD_TOO_LONG_MESSAGE, ReadResult, SkippedInput

_BLOCK_LENGTH = 1 << 20
_OVERLAP_LENGTH = 200  # the start of a record may span two blocks


@dataclass(frozen=True)
class OversizedLine:
    """A placeholder for a line that exceeds `MAX_RECORD_LENGTH`."""

    quote_count: int  # the table reader needs it to find the end of the row


@dataclass(frozen=True)
class RecordChunk:
    """The lines of one record, starting at `line_number`."""

    line_number: int
    content: str | None  # None if it exceeds `MAX_RECORD_LENGTH`

    def get_text(self) -> str:
        """Return `content`. Raise `UnsupportedInputError` if it is too long or could not be decoded."""
        if self.content is None:
            raise UnsupportedInputError(RECORD_TOO_LONG_MESSAGE)
        encode_validated_text(self.content)
        return self.content

    def slice_from(self, index: int) -> RecordChunk:
        """Return the chunk that starts at character `index` of this one."""
        assert self.content is not None
        return RecordChunk(self.line_number + self.content.count("\n", 0, index), self.content[index:])


def read_lines(stream: TextIO) -> Iterator[str | OversizedLine]:
    """Yield each line of `stream`, including its line break."""
    while line := stream.readline(MAX_RECORD_LENGTH + 1):
        if len(line) <= MAX_RECORD_LENGTH or line.endswith("\n"):
            yield line
        else:
            quote_count = line.count('"')
            while not line.endswith("\n") and (line := stream.readline(MAX_RECORD_LENGTH)):
                quote_count += line.count('"')
            yield OversizedLine(quote_count)


def iter_blocks(stream: TextIO) -> Iterator[str]:
    return iter(partial(stream.read, _BLOCK_LENGTH), "")


def iter_fragments(
    blocks: Iterable[str], boundary: re.Pattern[str], split_offset: int = 0
) -> Iterator[tuple[re.Match[str] | None, str]]:
    """Split the text of `blocks` at `split_offset` characters into each match of `boundary`.

    Yield each fragment with the match that starts its record, or None before the first match. A record that spans
    blocks has several fragments.
    """
    buffer, record_start = "", None
    for block in chain(blocks, [None]):
        buffer, position = buffer + (block or ""), 0
        limit = len(buffer) if block is None else max(len(buffer) - _OVERLAP_LENGTH, 0)
        for match in boundary.finditer(buffer):
            if match.start() < limit:
                end = match.start() + split_offset
                yield record_start, buffer[position:end]
                record_start, position = match, end
        yield record_start, buffer[position:limit]
        buffer = buffer[limit:]


def read_chunks(stream: TextIO, start_pattern: str, *, include_preamble: bool = False) -> Iterator[RecordChunk]:
    """Split `stream` before each line that starts with `start_pattern`.

    The text before the first such line is a chunk only with `include_preamble`.
    """
    boundary = re.compile(rf"\n(?={start_pattern})")
    # The leading line break lets the first line match. Concatenated files each have a byte order mark.
    blocks = chain(["\n"], (block.replace("\ufeff", "") for block in iter_blocks(stream)))
    line_number = 0
    for record_start, fragments in groupby(iter_fragments(blocks, boundary, split_offset=1), itemgetter(0)):
        first_line_number, length, pieces = line_number, 0, []
        for _, fragment in fragments:
            line_number += fragment.count("\n")
            length += len(fragment)
            if length <= MAX_RECORD_LENGTH:
                pieces.append(fragment)
        content = "".join(pieces) if length <= MAX_RECORD_LENGTH else None
        if record_start:
            yield RecordChunk(first_line_number, content)
        elif include_preamble:
            yield RecordChunk(1, content and content[1:])


def parse_chunks(
    stream: TextIO, location: str, start_pattern: str, parse_record: Callable[[str, str, str], ReadResult]
) -> Iterator[ReadResult]:
    """Yield the result of `parse_record(text, location, default_name)` for each chunk of `stream`."""
    for chunk in read_chunks(stream, start_pattern):
        record_location = format_location(location, chunk.line_number)
        try:  # inline, since the calls of `parse_or_skip` are a measurable cost on short records
            yield parse_record(chunk.get_text(), record_location, make_default_name(location, chunk.line_number))
        except UnsupportedInputError as error:
            yield SkippedInput(record_location, str(error))
