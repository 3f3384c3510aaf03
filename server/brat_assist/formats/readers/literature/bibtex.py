"""BibTeX. An entry is named by its key."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import TextIO

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.latex import decode_latex, unescape_markup
from brat_assist.formats.readers.fields import build_abstract_record
from brat_assist.formats.readers.lines import RecordChunk
from brat_assist.formats.readers.literature.bibtex_blocks import BibtexBlock, read_blocks
from brat_assist.formats.readers.locations import format_location
from brat_assist.formats.records import ReadResult, SkippedInput, add_alternative_text

_INVALID_BIBTEX_MESSAGE = "it is not valid BibTeX; check its braces and commas"
_VALUE_DELIMITER = re.compile(r'[{}"](?<!\\.)')
_BARE_WORD = re.compile(r'[^\s{}"#%=,]*')
_FIELD_NAME = re.compile(r"[\w .:+-]+")
_CONCATENATION = re.compile(r"\s*+#\s*+")
_TEXT_FIELD = re.compile(r"""(?im)(?:^|[,}"\d])[ \t]*+(?:abstract|title)\s*+=\s*+[{"]""")
_ABSTRACT_FIELD = re.compile(r"""(?im)^(?![ \t]*+%).*?\babstract\s*+=\s*+[{"]""")
# Text up to a closing brace or quote, on the line where an entry ends or on one that directly follows.
_VALUE_REMAINDER = re.compile(r"""[\s,}]{0,3}+[^\s,%{}][^{}=]*+(?:\{[^{}]*+\}[^{}=]*+)*+\}""")
# Hides an @ in a value from bibtexparser. `read_chunks` removes this character from the input.
_AT_MASK = "\ufeff"

# It logs a warning for each invalid entry, which `read_bibtex` already reports.
logging.getLogger("bibtexparser").setLevel(logging.ERROR)


def read_bibtex(stream: TextIO, location: str) -> Iterator[ReadResult]:
    macros: dict[str, str] = {}
    for block, next_block in pairwise(chain(read_blocks(stream), [BibtexBlock("", RecordChunk(0, ""))])):
        line_number = block.chunk.line_number
        try:
            if block.type in ("", "comment", "preamble"):
                is_commented_out = block.type and block.is_balanced
                if not is_commented_out and (field := _ABSTRACT_FIELD.search(block.chunk.content or "")):
                    line_number = block.chunk.slice_from(field.start()).line_number
                    raise UnsupportedInputError("its abstract is outside any entry; check the entry's @ and braces")
            elif not block.is_balanced or _is_closed_early(next_block):
                raise UnsupportedInputError(_INVALID_BIBTEX_MESSAGE)
            else:
                yield from _parse_block(block.chunk, location, macros)
        except UnsupportedInputError as error:
            key = re.match(r"@\w+.\s*([^\s,={}]{1,100})\s*,", block.chunk.content or "")
            key_suffix = f" ({key[1]})" if key else ""
            yield SkippedInput(format_location(location, line_number) + key_suffix, str(error))


def _is_closed_early(next_block: BibtexBlock) -> bool:
    """Return whether `next_block`, which follows an entry, is the rest of a value that has a surplus closing brace."""
    return not next_block.type and bool(_VALUE_REMAINDER.match(next_block.chunk.content or ""))


def _parse_block(chunk: RecordChunk, location: str, macros: dict[str, str]) -> Iterator[ReadResult]:
    """Yield the record of an entry, or add the definition in a @string to `macros`."""
    # Imported here, since it loads all of LaTeX's tables.
    from bibtexparser import model
    from bibtexparser.splitter import Splitter

    for block in Splitter("@" + chunk.get_text()[1:].replace("@", _AT_MASK)).split().blocks:
        if isinstance(block, model.ParsingFailedBlock):
            # A duplicate field, such as keywords, must not invalidate the entry.
            if block.ignore_error_block is None:
                raise UnsupportedInputError(_INVALID_BIBTEX_MESSAGE)
            block = block.ignore_error_block
        if isinstance(block, model.String):
            macros[block.key.lower()] = _parse_value(block.value, macros)[0][:1000]
        elif isinstance(block, model.Entry):
            fields = [(field.key.lower(), field.value) for field in block.fields]
            yield _build_record(block.key.replace(_AT_MASK, "@"), fields, macros, location, chunk.line_number)
        else:
            raise UnsupportedInputError(_INVALID_BIBTEX_MESSAGE)


def _build_record(
    key: str, fields: list[tuple[str, str]], macros: Mapping[str, str], location: str, line_number: int
) -> ReadResult:
    values: dict[str, str] = {}
    for name, source in fields:
        is_text = name in ("abstract", "title")
        if name.endswith(("abstract", "title")) and not _FIELD_NAME.fullmatch(name):
            raise UnsupportedInputError(f"{name[:40]!r} is not a field name; check its commas")
        if is_text or name in ("year", "date", "doi") or "=" in source:
            value, rest = _parse_value(source, macros)
            if rest and (is_text or _TEXT_FIELD.search(rest)):
                raise UnsupportedInputError(f"{rest.strip()[:40]!r} follows its {name}; check its braces and commas")
            values[name] = values.get(name) or value
    abstract, title = values.get("abstract", ""), values.get("title", "")
    date = decode_latex(values.get("year") or values.get("date", ""))
    dois = [decode_latex(values["doi"])] if values.get("doi") else []

    def convert_text(abstract: str, title: str) -> ReadResult:
        return build_abstract_record(
            location, line_number, decode_latex(abstract), decode_latex(title), key, date, dois
        )

    record, unescaped = convert_text(abstract, title), (unescape_markup(abstract), unescape_markup(title))
    return record if unescaped == (abstract, title) else add_alternative_text(convert_text(*unescaped), record)


def _parse_value(source: str, macros: Mapping[str, str]) -> tuple[str, str]:
    """Return the value that `source` starts with, and the rest of `source`, which is empty in valid BibTeX.

    A value is strings in braces or quotes, numbers and macros, joined by #.
    """
    operands, index = [], 0
    while True:
        if source.startswith(("{", '"'), index):
            end = _find_string_end(source, index)
            operands.append(source[index + 1 : end - 1])
        else:
            word = _BARE_WORD.match(source, index)
            assert word
            end = word.end()
            operands.append(macros.get(word[0].lower(), word[0]))
        if not (operator := _CONCATENATION.match(source, end)):
            return "".join(operands).replace(_AT_MASK, "@"), source[end:]
        index = operator.end()


def _find_string_end(source: str, start: int) -> int:
    """Return the index after the brace or quote that closes the one at `start`."""
    closer, depth = "}" if source[start] == "{" else '"', 0
    for match in _VALUE_DELIMITER.finditer(source, start + 1):
        if match[0] == closer and not depth:
            return match.end()
        depth += (match[0] == "{") - (match[0] == "}")
    raise UnsupportedInputError(_INVALID_BIBTEX_MESSAGE)
