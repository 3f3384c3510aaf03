"""Splitting BibTeX into its blocks by their braces.

bibtexparser aborts a block at any line that starts with @name{, even inside a value, and has no % comments.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from brat_assist.formats.readers.lines import RecordChunk, read_chunks
from brat_assist.formats.records import MAX_RECORD_LENGTH

_BLOCK_START_PATTERN = r"[ \t]{0,20}@[A-Za-z]{3,30}[ \t]{0,20}[{(]"
# An entry's type and key, any comments, and the name of its first field.
ENTRY_START_PATTERN = rf"{_BLOCK_START_PATTERN}(?:[^\n,]*+,)?\s*+(?:%.*+\s*+)*+[\w -]++="
_UNAMBIGUOUS_START = re.compile(rf"{ENTRY_START_PATTERN}|\s*@(?i:comment|preamble)\b")
_BLOCK_START_OR_COMMENT = re.compile(r"%.*|@(\w+)\s*+([{(])")
_DELIMITER = re.compile(r"""[{}")%](?<!\\.)""")
_COMMENT_PREFIX = re.compile(r"[,\n][ \t]*+\Z")
_BRACE = re.compile(r"[{}](?<!\\.)")


@dataclass(frozen=True)
class BibtexBlock:
    """A block such as @article{…} without its comments, or the text outside blocks, whose `type` is empty."""

    type: str
    chunk: RecordChunk
    is_balanced: bool = True


def read_blocks(stream: TextIO) -> Iterator[BibtexBlock]:
    """Yield the blocks of `stream` and the text between them. An unclosed block ends where an entry starts."""
    for chunk in _join_chunks(read_chunks(stream, _BLOCK_START_PATTERN, include_preamble=True)):
        if chunk.content is None:
            yield BibtexBlock("unknown", chunk)
        else:
            yield from _split_blocks(chunk.content, chunk.line_number)


def _join_chunks(chunks: Iterable[RecordChunk]) -> Iterator[RecordChunk]:
    """Join to its predecessor each chunk that may be the rest of a value, as "@k{} for two rankers" is."""
    contents: list[str] = []
    line_number = length = 0
    for chunk in chunks:
        content = chunk.content
        if contents and (
            content is None or length + len(content) > MAX_RECORD_LENGTH or _UNAMBIGUOUS_START.match(content)
        ):
            yield RecordChunk(line_number, "".join(contents))
            contents, length = [], 0
        if content is None:
            yield chunk
        else:
            if not contents:
                line_number = chunk.line_number
            length += len(content)
            contents.append(content)
    if contents:
        yield RecordChunk(line_number, "".join(contents))


def _split_blocks(text: str, line_number: int) -> Iterator[BibtexBlock]:
    index = 0
    while index < len(text):
        matches = _BLOCK_START_OR_COMMENT.finditer(text, index)
        start = next((match for match in matches if match[1]), None)
        outside_text = text[index : start.start() if start else None]
        if outside_text.strip():
            yield BibtexBlock("", RecordChunk(line_number, outside_text))
        if not start:
            return
        line_number += outside_text.count("\n")
        type = start[1].lower()
        body, end = _scan_body(text, start.end(), start[2], is_free_text=type == "comment")
        yield BibtexBlock(type, RecordChunk(line_number, f"@{type}{start[2]}{body}"), is_balanced=end is not None)
        index = len(text) if end is None else end
        line_number += text.count("\n", start.start(), index)


def _scan_body(text: str, index: int, opening_delimiter: str, *, is_free_text: bool) -> tuple[str, int | None]:
    """Return the block's text from `index` on without comments, and its end, which is None if it is unclosed.

    A comment starts a line or follows a comma. A % directly after a value may be the rest of that value, and is kept.
    """
    closer = "}" if opening_delimiter == "{" else ")"
    pieces: list[str] = []
    piece_start, depth, is_quoted = index, 0, False
    while match := (_BRACE if depth else _DELIMITER).search(text, index):
        character, gap, index = match[0], text[index : match.start()], match.end()
        if character == "{" or depth:
            depth += 1 if character == "{" else -1
        elif character == closer and not is_quoted:
            return "".join([*pieces, text[piece_start:index]]), index
        elif is_free_text:
            continue
        elif character == '"':
            is_quoted = not is_quoted
        elif character == "%" and not is_quoted and _COMMENT_PREFIX.search(gap):
            pieces.append(text[piece_start : match.start()])
            line_end = text.find("\n", index)
            piece_start = index = len(text) if line_end < 0 else line_end
    return "".join([*pieces, text[piece_start:]]), None
