"""Web of Science's two exports, plain text and tab-delimited. Both name a field by two letters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TextIO

import rispy

from brat_assist.csv_header import CsvHeader
from brat_assist.formats.readers.fields import ReadOptions
from brat_assist.formats.readers.literature.ris import TaggedDialect, read_tagged_records
from brat_assist.formats.readers.table import read_table
from brat_assist.formats.records import ReadResult

_TAGS_BY_FIELD = {"abstract": ("AB",), "title": ("TI",), "id": ("DI", "UT"), "date": ("PY",)}
# The ID column holds keywords, not an id.
_FIELD_NAME_BY_TAG = {"AB": "abstract", "TI": "title", "DI": "doi", "UT": "ut", "PY": "year", "ID": "keywords plus"}


def read_wos_text(stream: TextIO, location: str) -> Iterator[ReadResult]:
    return read_tagged_records(
        stream, location, TaggedDialect(rispy.WokParser, " ", "", r"ER[ \t\xa0]*(?:\n|\Z)", _TAGS_BY_FIELD)
    )


def is_wos_tag(name: str) -> bool:
    return name.upper() in ("TI", "AB")


def is_wos_header(header: CsvHeader) -> bool:
    names = set(map(str.upper, header.column_names))
    return {"TI", "AB"} <= names or {"PT", "TI"} <= names


def read_wos_table(stream: TextIO, location: str, header: CsvHeader, options: ReadOptions) -> Iterator[ReadResult]:
    names = [
        name if name in (options.text_field, options.id_field) else _FIELD_NAME_BY_TAG.get(name.upper(), name)
        for name in header.column_names
    ]
    return read_table(
        stream, location, replace(header, column_names=names), options, original_names=header.column_names
    )
