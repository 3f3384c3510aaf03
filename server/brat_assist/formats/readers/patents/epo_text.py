"""The EPO's full text for text analytics: a tab-separated line for each section, with ST.36 markup inside."""

from collections.abc import Iterator
from itertools import groupby
from typing import TextIO

from lxml import etree

from brat_assist.errors import UnsupportedInputError
from brat_assist.formats.markup.xml_parsing import XmlRecordParser
from brat_assist.formats.readers.lines import OversizedLine, read_lines
from brat_assist.formats.readers.locations import format_location
from brat_assist.formats.readers.patents.st36 import read_epo
from brat_assist.formats.records import MAX_RECORD_LENGTH, RECORD_TOO_LONG_MESSAGE, ReadResult, parse_or_skip

LINE_START_PATTERN = r"EP\t\d+\t[A-Z]\d?\t[^\t\n]*\t\w*\t[A-Z]{5}\t"
SPREADSHEET_LINE_PATTERN = r'"?EP\W+\d+\W+[A-Z]\d?\W.{0,40}\W(?:TITLE|ABSTR|DESCR|CLAIM)\W'
# Amended claims are claims too. The other lines hold the search report and the address of the PDF.
_TAG_BY_TEXT_TYPE = {"ABSTR": "abstract", "DESCR": "description", "CLAIM": "claims", "AMEND": "claims"}


def read_epo_text(stream: TextIO, location: str) -> Iterator[ReadResult]:
    parser = XmlRecordParser()

    def parse_rows(publication: list[str], rows: list[list[str]], length: int, record_location: str) -> ReadResult:
        if length > MAX_RECORD_LENGTH:
            raise UnsupportedInputError(RECORD_TOO_LONG_MESSAGE)
        if not publication:
            raise UnsupportedInputError("it does not have the seven columns of the EPO's text")
        return read_epo(_build_st36_tree(publication, rows, parser), record_location)

    for publication, lines in groupby(_read_rows(stream), key=lambda row: row[1]):
        rows, length, record_location = [], 0, ""
        for line_number, _, cells in lines:
            record_location = record_location or format_location(location, line_number)
            length += len(cells[-1]) if cells else MAX_RECORD_LENGTH + 1
            if length <= MAX_RECORD_LENGTH:
                rows.append(cells)
        yield parse_or_skip(record_location, parse_rows, publication, rows, length, record_location)


def _read_rows(stream: TextIO) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield each line's number, publication cells, and language, text type and text ([] if it is oversized)."""
    publication: list[str] = []
    for line_number, line in enumerate(read_lines(stream), 1):
        if isinstance(line, OversizedLine):
            yield line_number, publication, []
        elif not line.isspace():
            cells = line.lstrip("\ufeff").split("\t", 6)
            publication = cells[:4] if len(cells) == 7 and "".join(cells[:6]).isprintable() else []
            yield line_number, publication, cells[4:] or cells


def _build_st36_tree(publication: list[str], rows: list[list[str]], parser: XmlRecordParser) -> etree._Element:
    attribute_names = ("country", "doc-number", "kind", "date-publ")
    root = etree.Element("ep-patent-document", dict(zip(attribute_names, publication, strict=True)))
    for language, text_type, text in rows:
        text, text_type = text.strip(), text_type.strip().upper()
        if text.startswith('"<') and text.endswith('>"'):  # as pandas and spreadsheets quote it
            text = text[1:-1].replace('""', '"')
        if text_type == "TITLE":
            etree.SubElement(root, "B541").text = language
            root.append(parser.parse_record(f"<B542>{text}</B542>"))
        elif tag := _TAG_BY_TEXT_TYPE.get(text_type):
            root.append(parser.parse_record(f"<{tag}>{text}</{tag}>"))
            if tag != "claims":
                root.set("lang", language)
    return root
