"""Plain text, as paragraphs. brat mishandles a span across a line break, so wrapped lines are joined."""

import re
from collections.abc import Iterator
from typing import TextIO

from brat_assist.decoding import encode_validated_text
from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.claims import split_numbered_claims
from brat_assist.formats.markup.whitespace import collapse_whitespace
from brat_assist.formats.readers.locations import get_file_stem
from brat_assist.formats.records import TEXT, ReadResult, RecordSection, SourceRecord, read_within_limit

_MAX_WRAPPED_LINE_LENGTH = 150
_BLANK_LINE = re.compile(r"\n\s*\n")
# Does not match a suspended hyphen, as in "pre- and post-war".
_HYPHENATED_LINE_BREAK = re.compile(r"-(?<=\S-)[ \t]*\n[ \t]*+(?!(?:and|or|to) )")


def split_paragraphs(text: str) -> Iterator[str]:
    """Split a text into paragraphs: at blank lines, before numbered claims, and after lines too long to be wrapped."""
    for block in _BLANK_LINE.split("\n".join(text.replace("\ufeff", "").splitlines())):
        lines = block.split("\n")
        is_wrapped = max(map(len, map(str.strip, lines))) <= _MAX_WRAPPED_LINE_LENGTH
        yield from filter(None, map(unwrap_lines, split_numbered_claims(block) if is_wrapped else lines))


def unwrap_lines(text: str, preserved_character: str = "") -> str:
    """Join the wrapped lines of `text`, with no space after a hyphen at the end of a line."""
    return collapse_whitespace(_HYPHENATED_LINE_BREAK.sub("-", text), preserved_character)


def read_plain_text(stream: TextIO, location: str) -> Iterator[ReadResult]:
    text = read_within_limit(stream, "one text; split it")
    encode_validated_text(text)
    if not (section := RecordSection.from_paragraphs(TEXT, split_paragraphs(text))).text:
        raise UnsupportedInputError("it is empty")
    yield SourceRecord(get_file_stem(location), (section,))
