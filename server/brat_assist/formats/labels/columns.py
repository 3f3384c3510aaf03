"""Formats with a token on each line: BIO, as in CoNLL-2003, and CoNLL-2012. The text is rebuilt from the tokens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TextIO

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.labels.builder import LabelBuilder, RawSpan
from brat_assist.formats.readers.lines import RecordChunk, parse_chunks, read_chunks
from brat_assist.formats.readers.locations import format_location, make_default_name
from brat_assist.formats.records import ReadResult, SkippedInput
from brat_assist.standoff.layers import COREFERENCE, MENTION
from brat_assist.standoff.lines import CJK_CHARACTER_RANGES

CONLL_2012_START_PATTERN = r"#begin document"
_DOCUMENT_MARKER = "-DOCSTART-"
_TAG = re.compile(r"[OBI]|[BIESLU][-_]\S.*")
_DEFAULT_TYPE = "Entity"  # for bare B and I tags
_UNSPACED_CHARACTER = re.compile(f"[{CJK_CHARACTER_RANGES}\u3000-\u303f\uff00-\uffef]")
_SAMPLE_LINE_COUNT = 200
_MIN_ROW_COUNT_WITHOUT_SPANS = 20  # with fewer, lines that all end in O may be prose
_WORD_COLUMN, _ENTITY_COLUMN = 3, 10  # in CoNLL-2012


class _TextBuilder:
    """Joins tokens with spaces, and sentences with line breaks."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length, self._starts_sentence = 0, True

    def add_token(self, token: str) -> tuple[int, int]:
        """Append `token`, and return its start and end offsets."""
        if not self._pieces:
            separator = ""
        elif self._starts_sentence:
            separator = "\n"
        elif _UNSPACED_CHARACTER.match(self._pieces[-1][-1]) and _UNSPACED_CHARACTER.match(token):
            separator = ""
        else:
            separator = " "
        self._pieces.append(separator + token)
        self._length += len(separator) + len(token)
        self._starts_sentence = False
        return self._length - len(token), self._length

    def end_sentence(self) -> None:
        self._starts_sentence = True

    def __str__(self) -> str:
        return "".join(self._pieces) + "\n"


def is_bio(head: str) -> bool:
    """Return whether nearly all of the first lines of `head` have a token, a tag and the same column count."""
    lines = head.split("\n", _SAMPLE_LINE_COUNT)[:_SAMPLE_LINE_COUNT]
    rows = [row for row in map(_split_columns, lines) if row and not row[0].startswith(("#", _DOCUMENT_MARKER))]
    tagged_rows = [row for row in rows if _is_tagged(row) and not any(" " in cell for cell in row[:-1])]
    tagged_count = max(Counter(map(len, tagged_rows)).values(), default=0)
    tags = {tag[0] for row in tagged_rows for tag in filter(_TAG.fullmatch, row[1:][-2:])}
    is_plausible = not tags.isdisjoint("BO") and (tags != {"O"} or tagged_count >= _MIN_ROW_COUNT_WITHOUT_SPANS)
    return is_plausible and tagged_count > 1 and tagged_count >= 0.9 * (len(rows) - 1)


def _is_tagged(row: list[str]) -> bool:
    return len(row) > 1 and bool(_TAG.fullmatch(row[-1]))


def read_bio(stream: TextIO, location: str) -> Iterator[ReadResult]:
    """Read tags of the schemes IOB1, BIO, BIOES and BILOU."""
    record_count = 0
    for chunk in read_chunks(stream, _DOCUMENT_MARKER, include_preamble=True):
        try:
            if builder := _parse_bio(chunk):
                record_count += 1
                yield builder.build_record(make_default_name(location, record_count))
        except UnsupportedInputError as error:
            yield SkippedInput(format_location(location, chunk.line_number), str(error))


def _parse_bio(chunk: RecordChunk) -> LabelBuilder | None:
    rows = dict(enumerate(map(_split_columns, chunk.get_text().split("\n")), chunk.line_number))
    tagged_rows = [row for row in rows.values() if _is_tagged(row) and row[0] != _DOCUMENT_MARKER]
    has_index_column = all(len(row) > 2 and row[0].isdecimal() for row in tagged_rows)
    word_column = 1 if has_index_column else 0
    # Further columns of tags hold nested spans, unless they follow another kind of column, as chunk tags do.
    has_only_tags = all(_TAG.fullmatch(cell) for row in tagged_rows for cell in row[word_column + 1 :])
    text, spans, untagged_line_numbers = _TextBuilder(), list[RawSpan](), []
    open_spans: dict[int, int] = {}  # by column, the index of the span that the next token can continue
    for line_number, row in rows.items():
        is_comment = row and not _is_tagged(row) and (row[0].startswith("#") or line_number == 1)  # or a header
        if not row or row[0] == _DOCUMENT_MARKER or is_comment:
            text.end_sentence()
            open_spans = {}
            continue
        start, end = text.add_token(row[min(word_column, len(row) - 1)])
        if _is_tagged(row):
            tags = row[word_column + 1 :] if has_only_tags else row[-1:]
        else:
            tags = []
            untagged_line_numbers.append(line_number)
        previous_spans, open_spans = open_spans, {}
        for column, tag in ((column, tag) for column, tag in enumerate(tags) if tag != "O"):
            type, index = tag[2:] or _DEFAULT_TYPE, previous_spans.get(column)
            if index is not None and spans[index].type == type and tag[0] in "IEL":
                spans[index] = RawSpan(index, type, ((spans[index].fragments[0][0], end),))
            else:
                index = len(spans)
                spans.append(RawSpan(index, type, ((start, end),)))
            if tag[0] in "BI":
                open_spans[column] = index
    if not str(text).strip():
        return None
    builder = LabelBuilder(str(text))
    builder.add_spans(spans, counts_code_points=True)
    for line_number in untagged_line_numbers:
        builder.skip_label(f"on line {line_number}", "is no BIO tag")
    return builder


def _split_columns(line: str) -> list[str]:
    # Label Studio writes "-X- _" between a token and its tag, which may hold spaces.
    cells = line.split("\t") if "\t" in line else line.split(maxsplit=3 if " -X- _ " in line else -1)
    return [cell.strip() for cell in cells if cell.strip()]


def read_conll_2012(stream: TextIO, location: str) -> Iterator[ReadResult]:
    """Read the named entities and the coreference chains. Each part of a document is a record."""
    return parse_chunks(stream, location, CONLL_2012_START_PATTERN, _parse_conll_2012)


def _parse_conll_2012(content: str, _location: str, default_name: str) -> ReadResult:
    heading, *lines = content.split("\n")
    text, spans = _TextBuilder(), list[RawSpan]()
    open_mention_starts, span_keys_by_chain = (defaultdict[str, list[int]](list), defaultdict[str, list[int]](list))
    open_entities: list[tuple[str, int]] = []
    unopened = []
    for row in (line.split() for line in lines if not line.startswith("#end")):
        if len(row) <= _WORD_COLUMN + 1:
            if row:
                raise UnsupportedInputError(f"the line {' '.join(row)[:60]!r} has too few columns for CoNLL-2012")
            text.end_sentence()
            continue
        start, end = text.add_token(row[_WORD_COLUMN])
        for opens, chain_id, closes in re.findall(r"(\(?)(\d+)(\)?)", row[-1]):
            if opens:
                open_mention_starts[chain_id].append(start)
            if closes and open_mention_starts[chain_id]:
                span_keys_by_chain[chain_id].append(len(spans))
                spans.append(RawSpan(len(spans), MENTION, ((open_mention_starts[chain_id].pop(), end),)))
            elif closes:
                unopened.append(chain_id)
        entity = row[_ENTITY_COLUMN] if len(row) > _ENTITY_COLUMN + 1 else ""
        open_entities += ((type, start) for type in re.findall(r"\(([^(*)]+)", entity))
        for _ in range(min(entity.count(")"), len(open_entities))):
            type, entity_start = open_entities.pop()
            spans.append(RawSpan(len(spans), type, ((entity_start, end),)))
    builder = LabelBuilder(str(text))
    builder.add_spans(spans, counts_code_points=True)
    for keys in span_keys_by_chain.values():
        builder.add_chain(COREFERENCE, keys)
    unclosed = [chain_id for chain_id in open_mention_starts for _ in open_mention_starts[chain_id]] + [
        type for type, _ in open_entities
    ]
    for label in unopened + unclosed:
        builder.skip_label(label, "has an unpaired bracket")
    name_match = re.search(r"\((.+)\)(?:; *part 0*(\d*))?", heading)
    name = "-".join(filter(None, name_match.groups())) if name_match else default_name
    return builder.build_record(name, has_builtin_names=True)
